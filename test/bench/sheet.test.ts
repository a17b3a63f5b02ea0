import { parseFlags } from '../../bench/storm/flags.js';
import { sheetOf } from '../../bench/storm/report/sheet.js';

const [outage] = parseFlags(['--scenario', 'outage']).cases;
const run = (contender, seed, rest) => ({ caseId: 'outage/503', contender, seed, ...rest });
const measured = (load, after = 100) => ({ figures: { load, after, rescued: 50, peak: 40, failMs: null } });

test('a cell is the median of the clean runs, and a discarded run is named', () => {
  const runs = [run('got', 1, measured(2)), run('got', 2, measured(3)), run('got', 3, { discarded: 'late' })];
  const { cells, notes } = sheetOf(outage, runs);
  expect(cells).toEqual([['got', '2.50', '50.0%', '100.0%', '40', '-']]);
  expect(notes).toEqual(['Discarded: got, seed 3: late']);
});

test('a target is judged before rounding, and no result meets none', () => {
  expect(sheetOf(outage, [run('stormbrake', 1, measured(1.051))]).misses).toHaveLength(1);
  expect(sheetOf(outage, [run('stormbrake', 1, measured(1.05))]).misses).toEqual([]);
  expect(sheetOf(outage, [run('stormbrake', 1, { failed: 'crash' })]).misses).toHaveLength(3);
});

test('a peer that wins by giving up is not the best peer', () => {
  const runs = [run('stormbrake', 1, measured(1)), run('got', 1, measured(2.5)), run('cockatiel', 1, measured(0.1, 0))];
  expect(sheetOf(outage, runs).notes).toEqual([expect.stringContaining('got, 2.50; stormbrake 1.00')]);
});

test.each([
  [['--scenario', 'outrage'], 'There is no scenario "outrage"'],
  [['--contender', 'axios'], 'There is no contender "axios"'],
  [['--rate', '0'], '--rate must be a number from 0.05 to 20'],
  [['--seed', ''], '--seed must be a number'],
])('%j is refused', (args, message) => {
  expect(() => parseFlags(args)).toThrow(message);
});

test('a shortlist leaves out peers alone, and gives way to the flags', () => {
  const contenders = (...args) => {
    const { cases, contendersIn } = parseFlags(['--scenario', 'partial/route-60', ...args]);
    return contendersIn(cases[0]);
  };
  expect(contenders()).toEqual(['stormbrake', 'got', 'cockatiel', 'stormbrake-both-ends']);
  expect(contenders('--all-peers')).toContain('ky');
  expect(contenders('--contender', 'ky')).toEqual(['ky']);
});
