import { type BudgetRules, TRICKLE_CEILING, TRICKLE_PER_MS } from '../policy/budget.js';
import { MEMBER_TIMEOUT_MS, PROBE_GAP_MS, type Report, type Standing, SWEEP_GAP_MS } from '../policy/fleet-ledger.js';
import type { Link } from './link.js';
import { script } from './script.js';

const IDLE_TTL_MS = 60 * 60_000;

// policy/fleet-ledger.ts, step for step, but with running totals, so that a report costs the same in any fleet. The
// hash has a field "books", and one for each member with retries or attempts in flight. The arguments are the member
// and a JSON list of numbers.
const LEDGER_SCRIPT = script(`
local min, max = math.min, math.max

local function sync(key, member, initial, cap, perSuccess, successes, failedRetries, lent, inFlight, wantsProbe)
  local stored = redis.call('HMGET', key, 'books', member)
  local books = stored[1] and cmsgpack.unpack(stored[1])
    or {balance = initial, at = now, lent = 0, inFlight = 0, sweptAt = 0, probes = 0, wantedAt = 0, probedAt = 0}

  local ceiling = min(${TRICKLE_CEILING}, cap)
  if books.balance < ceiling then
    books.balance = min(ceiling, books.balance + max(0, now - books.at) * ${TRICKLE_PER_MS})
  end
  books.balance = max(0, min(cap, books.balance + successes * perSuccess - failedRetries))
  books.at = now

  local function forget(name, entry)
    redis.call('HDEL', key, name)
    books.lent, books.inFlight = books.lent - entry[1], books.inFlight - entry[2]
  end
  if stored[2] then forget(member, cmsgpack.unpack(stored[2])) end
  if now - books.sweptAt >= ${SWEEP_GAP_MS} then
    books.sweptAt = now
    local fields = redis.call('HGETALL', key)
    for at = 1, #fields, 2 do
      local entry = cmsgpack.unpack(fields[at + 1])
      if fields[at] ~= 'books' and entry[3] <= now then forget(fields[at], entry) end
    end
  end
  local reply = {string.format('%.17g', books.balance), books.lent, books.inFlight, 0}
  if lent + inFlight > 0 then
    redis.call('HSET', key, member, cmsgpack.pack({lent, inFlight, now + ${MEMBER_TIMEOUT_MS}}))
    books.lent, books.inFlight = books.lent + lent, books.inFlight + inFlight
  end

  books.probes = now - books.wantedAt < ${PROBE_GAP_MS} and min(cap, books.probes + successes) or 0
  if wantsProbe then
    books.wantedAt = now
    if books.probes >= 1 or now - books.probedAt >= ${PROBE_GAP_MS} then
      if books.probes >= 1 then books.probes = books.probes - 1 end
      books.probedAt, reply[4] = now, 1
    end
  end

  redis.call('HSET', key, 'books', cmsgpack.pack(books))
  redis.call('PEXPIRE', key, ${IDLE_TTL_MS})
  return reply
end

for index, key in ipairs(KEYS) do
  replies[index] = sync(key, ARGV[index * 2 - 1], unpack(cjson.decode(ARGV[index * 2])))
end
`);

export async function syncLedger(link: Link, key: string, rules: BudgetRules, report: Report): Promise<Standing> {
  const { member, successes, failedRetries, lent, inFlight, wantsProbe } = report;
  const values = [rules.initial, rules.cap, rules.perSuccess, successes, failedRetries, lent, inFlight, wantsProbe];
  const reply = await link.run(LEDGER_SCRIPT, key, [member, JSON.stringify(values)]);
  return {
    balance: Number(reply[0]),
    othersLent: Number(reply[1]),
    othersInFlight: Number(reply[2]),
    mayProbe: Number(reply[3]) === 1,
  };
}
