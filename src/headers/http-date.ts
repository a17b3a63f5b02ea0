// Date.parse cannot do this job: it reads asctime in the local zone, rolls 31 Feb into March, and takes "-5" for a day.

const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
const MONTH = `(?<month>${MONTHS.join('|')})`;
const TIME = '(?<hour>\\d\\d):(?<minute>\\d\\d):(?<second>\\d\\d)';

/** RFC 9110 section 5.6.7: IMF-fixdate, RFC 850 and asctime. */
const FORMS = [
  `[A-Z][a-z]{2}, (?<day>\\d\\d?) ${MONTH} (?<year>\\d{4}) ${TIME} (?:GMT|UTC|[+-]0000)`,
  `[A-Z][a-z]{2,5}day, (?<day>\\d\\d)-${MONTH}-(?<year>\\d\\d) ${TIME} GMT`,
  `[A-Z][a-z]{2} ${MONTH} {1,2}(?<day>\\d\\d?) ${TIME} (?<year>\\d{4})`,
].map((form) => new RegExp(`^${form}$`));

/** Unix milliseconds, or undefined if `value` is not an HTTP date. `nowMs` settles a two-digit year. */
export function parseHttpDate(value: string, nowMs: number): number | undefined {
  for (const form of FORMS) {
    const parts = form.exec(value)?.groups;
    if (!parts) continue;
    const [day = 0, hour = 0, minute = 0, second = 0] = [parts.day, parts.hour, parts.minute, parts.second].map(Number);
    const year = fullYear(parts.year as string, nowMs);
    // Not Date.UTC, which takes the year 0001 for 1901.
    const dayMs = new Date(0).setUTCFullYear(year, MONTHS.indexOf(parts.month as string), day);
    if (new Date(dayMs).getUTCDate() !== day || hour > 23 || minute > 59 || second > 60) return undefined;
    return dayMs + ((hour * 60 + minute) * 60 + second) * 1000;
  }
  return undefined;
}

/** Two digits mean the latest such year that is at most 50 years ahead. */
function fullYear(digits: string, nowMs: number): number {
  if (digits.length === 4) return Number(digits);
  const latest = new Date(nowMs).getUTCFullYear() + 50;
  return latest - ((latest - Number(digits)) % 100);
}
