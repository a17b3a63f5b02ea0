import parse from 'parse-duration';

/** A length of time, or the end of the sentence "It must be ..." that says how to write this one. */
export type ParsedDuration = { readonly ms: number } | { readonly mustBe: string };

const MAX_LENGTH = 64;
const UNITS = /^(ms|millisec(ond)?s?|s|sec(ond)?s?|min(ute)?s?|h|hrs?|hours?|d|days?|w|wks?|weeks?)$/i;
const PARTS = /(\d+(?:\.\d+)?|\.\d+)(\s*)([a-z]+)\s*/giy;
const A_DURATION = "a duration with its unit, such as '500ms', '30s', '2 min' or '1h 30min'";

function doubtAbout(text: string): string | undefined {
  if (text.length > MAX_LENGTH) return A_DURATION;
  if (/\d,\d/.test(text)) return "written without a comma, which may mark decimals or thousands: '1.5s' or '1500ms'";
  const parts = [...text.matchAll(PARTS)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== text) return A_DURATION;

  let largerMs = Infinity;
  for (const [, , space, unit = ''] of parts) {
    // "15m" is minutes in Go, Prometheus and Kubernetes. "15M" and "15 m" follow no such convention.
    if (/^m$/i.test(unit) && (space || unit === 'M')) return "written with 'min' or 'ms', since this 'm' may be either";
    if (/^(mo|mth|month|y|yr|year)s?$/i.test(unit)) return 'given in days, since months and years differ in length';
    const unitMs = unit === 'm' || UNITS.test(unit) ? parse(`1${unit}`) : null;
    if (unitMs === null || unitMs >= largerMs) return A_DURATION;
    largerMs = unitMs;
  }
  return undefined;
}

/** The library alone finds a number in any text: to it "5" is 5 ms, "1,5s" is 15 s and "1h 5 mnis" is an hour. */
export function parseDuration(text: string): ParsedDuration {
  const mustBe = doubtAbout(text.trim());
  // Rounded to microseconds, or "1.1s" would be 1100.0000000000002.
  return mustBe ? { mustBe } : { ms: Math.round((parse(text) as number) * 1000) / 1000 };
}

const LARGEST_FIRST = ['d', 'h', 'min', 's'].map((unit) => [unit, parse(`1${unit}`) as number] as const);

/** In the largest unit that gives a whole number. */
export function formatDuration(ms: number): string {
  const [unit, unitMs] = LARGEST_FIRST.find(([, unitMs]) => ms > 0 && ms % unitMs === 0) ?? ['ms', 1];
  return `${ms / unitMs}${unit}`;
}
