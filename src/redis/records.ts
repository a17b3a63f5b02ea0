import type { Claim, ClaimResult, RecordRules, Records } from '../stores/store.js';
import type { Link, StoreUnavailable } from './link.js';
import { type Reply, script } from './script.js';

/** In the record and not in its key: a release that could not see another's records would run their writes again. */
const FORMAT = 1;

/** How long an answer waits in this process for a store that is away. */
const DELIVERY_MS = 10 * 60_000;

// stores/memory-records.ts, step for step. The arguments are "VERB TTL LEASE FINGERPRINT TOKEN STATUS" and the answer.
// Each verb can be repeated safely, since clients send again what was unanswered when a connection broke.
const RECORD_SCRIPT = script(`
local function apply(key, request, answer)
  local verb, ttl, lease, fingerprint, token, status = string.match(request, '(%S+) (%S+) (%S+) (%S+) (%S+) (%S+)')
  local record = redis.call('HMGET', key, 'format', 'fingerprint', 'token', 'runs', 'leaseUntil', 'status')
  local exists, mine, runs, done = record[1], record[3] == token, tonumber(record[4] or 1), record[6]
  if exists and exists ~= '${FORMAT}' then return {'foreign', exists} end

  local function write(...)
    redis.call('HSET', key, 'format', ${FORMAT}, 'fingerprint', fingerprint, 'token', token, 'runs', runs,
      'leaseUntil', whole(now + lease), ...)
    redis.call('PEXPIRE', key, ttl)
  end

  if verb == 'finish' then
    if exists and not mine then return {'superseded'} end
    if answer == '' then write('status', status) else write('status', status, 'answer', answer) end
    return {'stored'}
  elseif verb == 'renew' then
    if not exists or (mine and not done) then write() end
    return {}
  elseif verb == 'release' then
    if mine and not done then
      if runs > 1 then redis.call('HSET', key, 'leaseUntil', 0) else redis.call('DEL', key) end
    end
    return {}
  end

  if exists and record[2] ~= fingerprint then return {'mismatch'} end
  if done then return {'done', done, redis.call('HGET', key, 'answer') or ''} end
  if exists and not mine then
    if now < tonumber(record[5]) then return {'running'} end
    if verb ~= 'take-over' then return {'lapsed'} end
    runs = runs + 1
  end
  write()
  return {runs > 1 and 'taken-over' or 'claimed'}
end

for index, key in ipairs(KEYS) do replies[index] = apply(key, ARGV[index * 2 - 1], ARGV[index * 2]) end
`);

function toResult([word, status, answer]: Reply): ClaimResult {
  const kind = String(word) as ClaimResult['kind'] | 'foreign';
  if (kind === 'foreign') throw new Error(`The record has format ${status}, and this release reads format ${FORMAT}.`);
  return kind === 'done' ? { kind, status: Number(status), answer: String(answer) || undefined } : { kind };
}

export function redisRecords(link: Link, prefix: string, { ttlMs, leaseMs, takeOver }: RecordRules): Records {
  const keyOf = ({ id }: Claim): string => `${prefix}idempotency:${id}`;
  const times = `${Math.ceil(ttlMs)} ${Math.ceil(leaseMs)}`;
  const args = (verb: string, { fingerprint, token }: Claim, status = 0, answer = ''): string[] => [
    `${verb} ${times} ${fingerprint} ${token} ${status}`,
    answer,
  ];

  /** At once: `server.close(() => redis.quit())` closes the client before the turn of the last answer has ended. */
  function conclude(claim: Claim, values: string[]): Promise<Reply | undefined> {
    const delivered = link.deliver(RECORD_SCRIPT, keyOf(claim), values, DELIVERY_MS);
    link.flush();
    return delivered;
  }

  function release(claim: Claim): void {
    conclude(claim, args('release', claim));
  }

  return {
    claim: (claim) =>
      link.run(RECORD_SCRIPT, keyOf(claim), args(takeOver ? 'take-over' : 'claim', claim)).then(toResult, (error) => {
        // It may have reached the store all the same, and would then pass for a run that died.
        (error as StoreUnavailable).settled?.then(() => release(claim));
        throw error;
      }),
    renew(claim) {
      link.run(RECORD_SCRIPT, keyOf(claim), args('renew', claim)).catch(() => {});
    },
    async finish(claim, status, answer) {
      const reply = await conclude(claim, args('finish', claim, status, answer));
      if (!reply) return 'store-failed';
      return String(reply[0]) === 'stored' ? 'stored' : 'superseded';
    },
    release,
  };
}
