// Run by `npm run schema`, from build/schema/.
import { writeFileSync } from 'node:fs';
import { renderPolicySchema } from './policy-schema.js';

writeFileSync(new URL('../../policy.schema.json', import.meta.url), renderPolicySchema());
