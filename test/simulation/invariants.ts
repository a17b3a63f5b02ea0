/** What must hold of any world that has run to its end. */
export function expectSound({ calls, destinations, clock }) {
  expect(calls.filter((call) => !(call.endedAtMs <= call.deadlineAtMs + 1e-6))).toEqual([]);
  const allowedAtMs = ({ answeredAtMs, outcome }) => answeredAtMs + (outcome.hintMs ?? 0);
  const hasEarly = ({ requests }) =>
    requests.slice(1).some((next, index) => next.sentAtMs < allowedAtMs(requests[index]));
  expect(calls.filter(hasEarly)).toEqual([]);

  clock.advance(3_600_000);
  for (const { gates, inFlight, parked, budget } of destinations) {
    expect([gates.queued, inFlight, parked]).toEqual([0, 0, 0]);
    // A gate is forgotten only once every pass has come back, and the budget trickles to 3 only if no loan is open.
    expect(gates.find({ partition: '' })).toBeUndefined();
    expect(budget.remaining(clock.now())).toBeGreaterThanOrEqual(3);
  }
}
