import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { program, ROOT, run } from './programs.js';

test.each(readdirSync(join(ROOT, 'ops/rule-tests')))(
  'promtool passes %s',
  async (file) => {
    expect(await run(program('promtool'), ['test', 'rules', `ops/rule-tests/${file}`])).toContain('SUCCESS');
  },
  120_000,
);
