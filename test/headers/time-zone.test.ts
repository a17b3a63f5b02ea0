import { execFileSync } from 'node:child_process';

// A process takes its zone as it starts, and jest's `process.env` is only a copy. So this runs the built parser.
const parser = new URL('../../dist/headers/wait-value.js', import.meta.url);

// New York has no 02:30 on this day.
const NOW_MS = Date.parse('2027-03-14T02:29:00Z');
const IN_A_MINUTE = [
  'Sun, 14 Mar 2027 02:30:00 GMT',
  'Sunday, 14-Mar-27 02:30:00 GMT',
  'Sun Mar 14 02:30:00 2027',
  '2027-03-14T02:30:00Z',
  '2027-03-14 02:30:00z',
  '2027-03-14T08:00+05:30',
  String(NOW_MS / 1000 + 60),
];

test.each([
  ['America/New_York', 300],
  ['Pacific/Kiritimati', -840],
])('every form of an instant means the same in %s', (zone, offsetMinutes) => {
  const program = `
    import { parseWait } from ${JSON.stringify(parser)};
    const waits = ${JSON.stringify(IN_A_MINUTE)}.map((value) => parseWait(value, 1000, ${NOW_MS})?.ms);
    console.log(JSON.stringify({ offsetMinutes: new Date(${NOW_MS}).getTimezoneOffset(), waits }));`;
  const output = execFileSync(process.execPath, ['--input-type=module', '--eval', program], { env: { TZ: zone } });
  expect(JSON.parse(String(output))).toEqual({ offsetMinutes, waits: IN_A_MINUTE.map(() => 60_000) });
});
