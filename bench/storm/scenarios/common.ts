import type { Column, Handler, Target } from '../case.js';

export const percent = (key: string, title: string, atLeast?: number): Column => ({
  key,
  title,
  unit: '%',
  digits: 1,
  target: atLeast === undefined ? undefined : { atLeast },
});

const upTo = (atMost: number | undefined): Target | undefined => (atMost === undefined ? undefined : { atMost });

const cost =
  (unit: Column['unit'], digits: number) =>
  (key: string, title: string, atMost?: number): Column => ({ key, title, unit, digits, target: upTo(atMost) });

export const count = cost('', 0);
export const quotient = cost('', 2);
export const multiple = cost('x', 2);
export const milliseconds = cost('ms', 0);
export const seconds = cost('s', 1);

/** What patience costs: the median time that a failed call took to fail. */
export const PRICE = milliseconds('failMs', 'time to fail');

/** A server with no limit to how much it can do at once. */
export const healthy: Handler = ({ workMs, answer }) => void setTimeout(answer, workMs);

/** The work of a request whose length is beside the point. */
export const LIGHT_WORK_MS = 5;
