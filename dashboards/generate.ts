// Run by `npm run dashboards`, from build/dashboards/.
import { writeFileSync } from 'node:fs';
import { renderDashboard } from './dashboard.js';

writeFileSync(new URL('../../dashboards/stormbrake.json', import.meta.url), renderDashboard());
