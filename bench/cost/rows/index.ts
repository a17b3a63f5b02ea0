import type { Row } from '../row.js';
import { MAIN_ROWS } from './main.js';

export const GROUPS: Readonly<Record<string, readonly Row[]>> = { main: MAIN_ROWS };

export const ROWS: readonly Row[] = Object.values(GROUPS).flat();
