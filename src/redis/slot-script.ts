import { script } from './script.js';

/**
 * Slots are a sorted set of "COST:TOKEN", scored by the end of their lease, so a dead process's come back. The member
 * "held" has minus their sum for a score. The one argument is "VERB LEASE LIMIT COST:TOKEN", and each verb can be
 * repeated safely. `renew` takes whatever the limit, since the request is running even if the store has forgotten it.
 */
export const SLOT_SCRIPT = script(`
local function costOf(slot) return tonumber(string.match(slot, '^%d+')) end

for index, key in ipairs(KEYS) do
  local verb, lease, limit, slot = string.match(ARGV[index], '(%S+) (%S+) (%S+) (%S+)')
  local held = 0 - tonumber(redis.call('ZSCORE', key, 'held') or 0)
  for _, lapsed in ipairs(redis.call('ZRANGEBYSCORE', key, '(0', whole(now))) do
    redis.call('ZREM', key, lapsed)
    held = held - costOf(lapsed)
  end

  local cost, allowed = costOf(slot), false
  if verb == 'give' then
    held = held - cost * redis.call('ZREM', key, slot)
  elseif verb == 'renew' or held + cost <= tonumber(limit) or redis.call('ZSCORE', key, slot) then
    held = held + cost * redis.call('ZADD', key, whole(now + lease), slot)
    if redis.call('PTTL', key) < tonumber(lease) then redis.call('PEXPIRE', key, lease) end
    allowed = true
  end
  if held > 0 then redis.call('ZADD', key, whole(-held), 'held') else redis.call('DEL', key) end
  replies[index] = {allowed and 1 or 0, math.max(0, limit - held)}
end
`);
