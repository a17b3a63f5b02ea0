import fc from 'fast-check';

/** What `Runtime.random` may return. */
export const draw = fc.integer({ min: 0, max: 2 ** 32 - 1 }).map((bits) => bits / 2 ** 32);

/** Lengths of time of every size, so that two of them are often close and often far apart. */
export const milliseconds = (min = 0) => fc.oneof(...[100, 10_000, 2 ** 31].map((max) => fc.integer({ min, max })));
