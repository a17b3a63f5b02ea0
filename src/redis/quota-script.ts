import { SLICES } from '../policy/quota-window.js';
import { script } from './script.js';

/**
 * policy/quota-bucket.ts and policy/quota-window.ts, step for step. The one argument is
 * "take ALGORITHM WINDOW COST LIMIT" or "give ALGORITHM WINDOW COST TICKET". A key is read and written once a batch.
 */
export const QUOTA_SCRIPT = script(`
local max, floor, ceil = math.max, math.floor, math.ceil

-- A bucket is {owed, at, rate}.
local bucket = {}

function bucket.take(state, window, cost, limit)
  local since, rate = state[2] or now, state[3] or 1
  local at = max(since, now)
  local owed = max(0, (state[1] or 0) - (at - since) * rate)
  local price = cost * window
  local allowed = owed + price <= limit * window
  if allowed then
    owed, rate = owed + price, limit
    state[1], state[2], state[3] = owed, at, rate
  end
  local balance = limit * window - owed
  local remaining = max(0, floor(balance / window))
  local missing = (allowed and remaining > 0) and owed or (allowed and window or price) - balance
  return allowed, {allowed and 1 or 0, remaining, ceil(missing / rate), 0}
end

function bucket.give(state, window, cost)
  if not state[1] then return false, {} end
  state[1] = max(0, state[1] - cost * window)
  return true, {}
end

function bucket.idleAt(state) return state[2] + ceil(state[1] / state[3]) end

-- A window is {openedAt, used, expiresAt} for each booking, in one list, oldest first.
local windows = {}

function windows.take(state, window, cost, limit, sliding)
  local changed = false
  while state[3] and state[3] <= now do
    for _ = 1, 3 do table.remove(state, 1) end
    changed = true
  end
  local used, last, ticket = 0, #state - 2, 0
  for at = 2, #state, 3 do used = used + state[at] end
  local allowed = used + cost <= limit
  if allowed then
    used = used + cost
    if last > 0 and (not sliding or now - state[last] < window / ${SLICES}) then
      state[last + 1] = state[last + 1] + cost
      if sliding then state[last + 2] = max(state[last + 2], now + window) end
    else
      last = last + 3
      state[last], state[last + 1], state[last + 2] = now, cost, now + window
    end
    ticket = state[last]
  end
  local wanted, freesAt = allowed and 1 or used + cost - limit, now
  for at = 2, #state, 3 do
    wanted, freesAt = wanted - state[at], state[at + 1]
    if wanted <= 0 then break end
  end
  return allowed or changed, {allowed and 1 or 0, max(0, limit - used), ceil(freesAt - now), ticket}
end

function windows.give(state, _, cost, ticket)
  for at = 1, #state, 3 do
    if state[at] == ticket then
      state[at + 1] = max(0, state[at + 1] - cost)
      return true, {}
    end
  end
  return false, {}
end

function windows.idleAt(state) return state[#state] end

local states, changedBy, parsed = {}, {}, {}
for index, key in ipairs(KEYS) do
  local operation = parsed[ARGV[index]]
  if not operation then
    local verb, algorithm, window, cost, last = string.match(ARGV[index], '(%S+) (%S+) (%S+) (%S+) (%S+)')
    local shape = algorithm == 'token-bucket' and bucket or windows
    operation = {shape, shape[verb], tonumber(window), tonumber(cost), tonumber(last), algorithm == 'sliding-window'}
    parsed[ARGV[index]] = operation
  end
  if not states[key] then
    local packed = redis.call('GET', key)
    states[key] = packed and cmsgpack.unpack(packed) or {}
  end
  local changed, reply = operation[2](states[key], operation[3], operation[4], operation[5], operation[6])
  if changed then changedBy[key] = operation[1] end
  replies[index] = reply
end
for key, shape in pairs(changedBy) do
  redis.call('SET', key, cmsgpack.pack(states[key]), 'PX', whole(max(0, shape.idleAt(states[key]) - now) + 1000))
end
`);
