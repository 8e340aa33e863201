// A table is a hash of its values and a sorted set of its keys. Each script is one atomic step.

const FENCE = `if ARGV[1] ~= '' and redis.call('GET', KEYS[1]) ~= ARGV[1] then return redis.error_reply('FENCED lease lost') end`;

export const SCRIPTS = {
  // KEYS: lease, table names, then each table's hash, set and announcements.
  // ARGV: token or '', each table's name, then for each change its table's place in KEYS (negative to delete), key, value.
  commitChanges: `${FENCE}
    local tables, written = (#KEYS - 2) / 3, {}
    for i = 1, tables do redis.call('SADD', KEYS[2], ARGV[1 + i]) end
    for i = 2 + tables, #ARGV, 3 do
      local place = tonumber(ARGV[i])
      if place > 0 then
        written[place] = true
        if redis.call('HSET', KEYS[place], ARGV[i + 1], ARGV[i + 2]) == 1 then
          redis.call('ZADD', KEYS[place + 1], 0, ARGV[i + 1])
        end
      elseif redis.call('HDEL', KEYS[-place], ARGV[i + 1]) == 1 then
        redis.call('ZREM', KEYS[1 - place], ARGV[i + 1])
      end
    end
    for place in pairs(written) do redis.pcall('XADD', KEYS[place + 2], 'NOMKSTREAM', 'MAXLEN', 1, '*', 'set', '') end
    return 1`,

  // KEYS: hash, set. ARGV: command, start, stop, most entries, most bytes. Returns whether more follow, then keys and values.
  scanPage: `
    local keys = redis.call(ARGV[1], KEYS[2], ARGV[2], ARGV[3], 'LIMIT', 0, ARGV[4])
    local page, bytes = { #keys == tonumber(ARGV[4]) and 1 or 0 }, 0
    for _, key in ipairs(keys) do
      local value = redis.call('HGET', KEYS[1], key)
      if not value then return redis.error_reply('MISSING value') end
      page[#page + 1] = key
      page[#page + 1] = value
      bytes = bytes + #value
      if bytes >= tonumber(ARGV[5]) then page[1] = 1 break end
    end
    return page`,

  // KEYS: log. ARGV: values. Returns the id that was the last before them, or '', and then theirs.
  appendEntries: `
    local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
    local ids = { last and last[1] or '' }
    for i = 1, #ARGV do ids[1 + i] = redis.call('XADD', KEYS[1], '*', 'v', ARGV[i]) end
    return ids`,

  // KEYS: lease, log. ARGV: token, the first id to keep.
  trimEntries: `${FENCE}
    return redis.call('XTRIM', KEYS[2], 'MINID', ARGV[2])`,

  // KEYS: lease. ARGV: token, milliseconds (0 gives it up). Returns 1 if the token held it.
  extendLease: `
    if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
    return redis.call('PEXPIRE', KEYS[1], ARGV[2])`,

  // KEYS: each table's hash and set. Returns the number, from 1, of the first table whose two keys disagree, or else 0.
  findBrokenTable: `
    for i = 1, #KEYS, 2 do
      local values = redis.pcall('HLEN', KEYS[i])
      if type(values) ~= 'number' or values ~= redis.pcall('ZCARD', KEYS[i + 1]) then return (i + 1) / 2 end
    end
    return 0`,

  // KEYS: the list of copies, then each source and its copy, the table names first. ARGV: tables expected, when the
  // copies may be deleted. Returns how many keys were copied, or -1 if a table has been added since the caller listed them.
  copyKeys: `
    if redis.call('SCARD', KEYS[2]) ~= tonumber(ARGV[1]) then return -1 end
    local copied = 0
    for i = 2, #KEYS, 2 do
      redis.call('ZADD', KEYS[1], ARGV[2], KEYS[i + 1])
      copied = copied + redis.call('COPY', KEYS[i], KEYS[i + 1])
    end
    return copied`,
};

export type ScriptName = keyof typeof SCRIPTS;
export type Argument = string | number | Buffer;
export type RunScript = <T>(script: ScriptName, keys: string[], values: Argument[]) => Promise<T>;
