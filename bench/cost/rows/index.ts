import type { Row } from '../row.js';
import { CALL_ROWS } from './calls.js';
import { GROWTH_ROWS } from './growth.js';
import { MAIN_ROWS } from './main.js';
import { REQUEST_ROWS } from './requests.js';

export const GROUPS: Readonly<Record<string, readonly Row[]>> = {
  main: MAIN_ROWS,
  wide: [...CALL_ROWS, ...REQUEST_ROWS, ...GROWTH_ROWS],
};

export const ROWS: readonly Row[] = Object.values(GROUPS).flat();
