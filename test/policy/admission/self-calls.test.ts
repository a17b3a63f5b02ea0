import { World } from './world.js';

// A limit can tie a healthy service in a knot: the requests that run wait for those that it holds.
test.each([
  ['of mixed depth', (index) => index % 7, 15],
  ['of mixed depth, arriving more slowly', (index) => index % 7, 25],
  ['all six deep', () => 6, 20],
  ['up to three deep', (index) => index % 4, 15],
])('a service that calls itself serves calls %s', (_name, depthOf, gapMs) => {
  const world = new World(1);
  const tookMs = [];
  const send = (depth, done) => {
    const handler = (answer) => world.at(world.nowMs + 100, () => (depth ? send(depth - 1, () => answer()) : answer()));
    world.send({ route: 'GET /', group: '', stock: true, handler }, { retry: false, waitMs: 30_000 }, done);
  };
  for (let index = 0; index < 20; index++) world.at(index * 110, () => send(0, () => {}));
  for (let index = 0; index < 400; index++) {
    const atMs = 2500 + index * gapMs;
    world.at(atMs, () => send(depthOf(index), () => tookMs.push(world.nowMs - atMs)));
  }
  world.run();
  expect(world.attempts.filter((attempt) => attempt.dropped)).toHaveLength(0);
  expect(Math.max(...tookMs)).toBeLessThan(4000);
});
