import { destinationSettings } from '../../../src/config/destination-settings.js';
import { retryAfterMs } from '../../../src/policy/admission/admission.js';
import { Call } from '../../../src/policy/call.js';
import { Destination } from '../../../src/policy/destination.js';

const SETTINGS = destinationSettings({});
const SILENT = { waited() {}, wouldStop() {} };
const DEADLINE_TIMEOUTS = 5;

/** got's defaults: two retries, after 1 s and 2 s or as long as `Retry-After` says. A rogue does not retry. */
export function stockCaller(world, call, number = 1) {
  world.send(
    call,
    { retry: false, waitMs: call.timeoutMs, sentAtMs: number === 1 ? call.atMs : world.nowMs },
    (result) => {
      const hintMs = 1000 * Math.ceil(retryAfterMs(world.random()) / 1000);
      const againAtMs = world.nowMs + (result === 'refused' ? hintMs : 1000 * number + 100 * world.random());
      if (result === 'served' || call.rogue || number === 3) return;
      if (againAtMs < call.atMs + (DEADLINE_TIMEOUTS - 1) * call.timeoutMs) {
        world.at(againAtMs, () => stockCaller(world, call, number + 1));
      }
    },
  );
}

export function ourCaller(world, call) {
  world.destination ??= new Destination('server', SETTINGS, world);
  const target = { destination: world.destination, route: call.route, partition: '' };
  const deadlineMs = DEADLINE_TIMEOUTS * call.timeoutMs;
  const rules = { ...SETTINGS, attemptTimeoutMs: call.timeoutMs, deadlineMs, priority: call.priority, shadow: false };
  const policy = new Call(rules, undefined, world, SILENT);
  const later = (next) => (reason) => world.at(world.nowMs, () => (reason ? policy.close() : next()));

  function send() {
    policy.begin(target);
    const waitMs = Math.min(call.timeoutMs, call.atMs + deadlineMs - world.nowMs);
    world.send(call, { retry: policy.attempts > 1, waitMs }, (result) => {
      const refusal = { class: 'overloaded', refused: true, hintMs: retryAfterMs(world.random()) };
      const decision = policy.end(
        { served: { class: 'success' }, timeout: { class: 'timeout' }, refused: refusal }[result],
      );
      if (decision.kind === 'retry') policy.pause(decision, later(admit));
      else policy.close();
    });
  }
  function admit() {
    const clearance = policy.admit(target, later(send));
    if (clearance === 'go') send();
    else if (clearance !== 'wait') policy.close();
  }
  admit();
}
