import fc from 'fast-check';
import { parseHttpDate } from '../../src/headers/http-date.js';

const NOW_MS = Date.parse('2027-03-09T12:00:00Z');

test.each([
  ['IMF-fixdate', 'Tue, 09 Mar 2027 12:00:30 GMT', '2027-03-09T12:00:30Z'],
  ['a day without its zero, as Java writes it', 'Tue, 9 Mar 2027 12:00:30 GMT', '2027-03-09T12:00:30Z'],
  ['UTC, as Go writes it', 'Tue, 09 Mar 2027 12:00:30 UTC', '2027-03-09T12:00:30Z'],
  ['-0000, as Python writes it', 'Tue, 09 Mar 2027 12:00:30 -0000', '2027-03-09T12:00:30Z'],
  ['RFC 850', 'Wednesday, 10-Mar-27 00:00:00 GMT', '2027-03-10T00:00:00Z'],
  ['a two-digit year 50 years ahead', 'Friday, 01-Jan-77 00:00:00 GMT', '2077-01-01T00:00:00Z'],
  ['one further ahead as the past', 'Sunday, 01-Jan-78 00:00:00 GMT', '1978-01-01T00:00:00Z'],
  ['asctime with a padded day', 'Tue Mar  9 12:00:30 2027', '2027-03-09T12:00:30Z'],
  ['a leap day', 'Tue, 29 Feb 2028 00:00:00 GMT', '2028-02-29T00:00:00Z'],
  ['a leap second', 'Sat, 31 Dec 2016 23:59:60 GMT', '2017-01-01T00:00:00Z'],
  ['the zero time of Go and .NET', 'Mon, 01 Jan 0001 00:00:00 GMT', '0001-01-01T00:00:00Z'],
])('reads %s', (_form, value, expected) => {
  expect(parseHttpDate(value, NOW_MS)).toBe(Date.parse(expected));
});

test.each([
  '',
  '-5',
  '2027',
  'Mon, 29 Feb 2027 12:00:00 GMT',
  'Tue, 00 Mar 2027 12:00:00 GMT',
  'Tue, 09 Mar 2027 24:00:00 GMT',
  'Tue, 09 Mar 2027 12:60:00 GMT',
  'Tue, 09 Mar 2027 12:00:61 GMT',
  'Tue, 09 Mar 2027 12:00:00',
  'Tue, 09 Mar 2027 12:00:00 PST',
  'Tue, 09 Mar 2027 12:00:00 GMT and more',
  'Tue, 09 Mar 2027 12:00:00 GMT\n',
])('%j is not a date', (value) => {
  expect(parseHttpDate(value, NOW_MS)).toBeUndefined();
});

test('reads any second within 49 years back from all three forms', () => {
  const seconds = fc.integer({ min: -49 * 365 * 86_400, max: 49 * 365 * 86_400 });
  const property = fc.property(seconds, (offset) => {
    const date = new Date(NOW_MS + offset * 1000);
    const [weekday, day, month, year, time] = date.toUTCString().split(/,? /);
    const longWeekday = ['Sun', 'Mon', 'Tues', 'Wednes', 'Thurs', 'Fri', 'Satur'][date.getUTCDay()];
    const forms = [
      date.toUTCString(),
      `${longWeekday}day, ${day}-${month}-${year.slice(2)} ${time} GMT`,
      `${weekday} ${month} ${day.replace(/^0/, ' ')} ${time} ${year}`,
    ];
    expect(forms.map((form) => parseHttpDate(form, NOW_MS))).toEqual(Array(3).fill(date.getTime()));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
