/** The largest integer of a structured field (RFC 9651, 3.3.1). It also keeps a number out of exponent notation. */
const LARGEST = 999_999_999_999_999;

// Rounded up and never 0: a caller who waits as long as it was told must not come back too early.
export const wholeMilliseconds = (waitMs: number): number => Math.min(LARGEST, Math.max(1, Math.ceil(waitMs)));
export const wholeSeconds = (waitMs: number): number => wholeMilliseconds(waitMs / 1000);
