import { describe, expect, it } from 'vitest';
import { backUp, restore } from '../../src/store/backup/backup.js';
import { formatChange } from '../../src/store/format.js';
import { FencedError } from '../../src/store/store.js';
import { describeError } from '../../src/util/errors.js';
import { lacksPrograms } from '../support/availability.js';
import { selfSigned } from '../support/certificates.js';
import { freePort, tempFolder } from '../support/program.js';
import { lacksRedis, startRedis, startSentinel } from '../support/redis.js';
import { eventually } from '../support/service.js';
import { bytes, logOf, put, remove, rowsOf, siteAt } from './stores.js';

// The line that docs/operating.md gives.
const ACL = '~gpu-waste:* +@read +@write +@scripting +@connection -@dangerous +info +config|get';

const open = (url: string, config = {}, env = {}) => siteAt({ REDIS_URL: url, ...env }, config).open();
const refusalOf = (opening) => opening.then(() => 'opened', describeError);

describe.skipIf(lacksRedis())('Redis', () => {
  it('passes a lease that has run out to another replica, and fences the first', async () => {
    const { url } = await startRedis();
    const [first, second] = [await open(url), await open(url)];
    const stale = await first.lease(50);
    await eventually(() => second.lease(600_000));
    await expect(first.commit([put('t', 'a', '1')], stale)).rejects.toThrow(FencedError);
  });

  it('keeps sites with different prefixes apart, and writes no other key', async () => {
    const redis = await startRedis();
    const [one, two] = [await open(redis.url, { prefix: 'one:' }), await open(redis.url, { prefix: 'two:' })];
    await Promise.all([one.commit([put('t', 'a', '1')], await one.lease(600_000)), one.append(bytes('a'))]);
    expect([await rowsOf(two, 't'), await logOf(two)]).toEqual([[], []]);
    expect(new Set(await redis.call('KEYS', '*'))).toEqual(new Set(await redis.call('KEYS', 'one:*')));
    expect(await two.lease(600_000)).toBeDefined();
  });

  it('fails while Redis is down, then reconnects and has all that was acknowledged', async () => {
    const redis = await startRedis();
    const store = await open(redis.url);
    await store.append(bytes('before'));
    await redis.kill();
    await expect(store.append(bytes('refused'))).rejects.toThrow(`Redis at 127.0.0.1:${redis.port}`);
    await redis.start();
    await eventually(() => store.append(bytes('after')));
    expect(await logOf(store)).toEqual(['before', 'after']);
  });

  it('commits none of a batch when its memory is full', async () => {
    const redis = await startRedis();
    const store = await open(redis.url);
    await store.commit([put('t', 'a', '1')]);
    await redis.call('CONFIG', 'SET', 'maxmemory', '1');
    expect(await refusalOf(store.commit([remove('t', 'a'), put('t', 'b', '2')]))).toContain('OOM');
    expect(await rowsOf(store, 't')).toEqual([['a', '1']]);
  });

  it('warns of each setting that can lose data', async () => {
    const redis = await startRedis();
    const store = await open(redis.url);
    expect(await store.warnings()).toEqual([]);
    await redis.call('CONFIG', 'SET', 'appendfsync', 'everysec');
    await redis.call('CONFIG', 'SET', 'maxmemory-policy', 'allkeys-lru');
    expect(await store.warnings()).toEqual([
      expect.stringContaining('set appendfsync always'),
      expect.stringContaining('set maxmemory-policy noeviction'),
    ]);
    await redis.call('ACL', 'SETUSER', 'default', '-config');
    expect(await store.warnings()).toEqual([
      expect.stringContaining('has maxmemory-policy allkeys-lru'),
      expect.stringMatching(/durability is unchecked; make sure that it has appendfsync always$/),
    ]);
  });

  it('backs up one point in time of a store that is being written, and leaves no copy behind', async () => {
    const redis = await startRedis();
    const site = siteAt({ REDIS_URL: redis.url });
    const store = await site.open();
    await store.commit([put('t', 'a', 'before')]);
    const frozen = await site.freeze();
    await Promise.all([store.commit([put('t', 'a', 'after')]), store.append(bytes('after'))]);
    expect([await rowsOf(frozen, 't'), await logOf(frozen)]).toEqual([[['a', 'before']], []]);
    await frozen.close();
    expect(await redis.call('KEYS', '*backup*')).toEqual([]);
  });

  it('does everything as a user with the documented ACL, and never repeats a wrong password', async () => {
    const { port } = await startRedis(['user default off', `user waste on >p@ss/word ${ACL}`]);
    const site = siteAt({ REDIS_URL: `redis://waste:p%40ss%2Fword@127.0.0.1:${port}/2` });
    const [store, file] = [await site.open(), `${tempFolder()}/backup`];
    await Promise.all([store.commit([formatChange(1), put('t', 'a', '1')]), store.append(bytes('a'))]);
    const frozen = await site.freeze();
    await backUp(frozen, file).finally(() => frozen.close());
    await restore(store, file, true);
    expect([await rowsOf(store, 't'), await logOf(store), await store.warnings()]).toEqual([[['a', '1']], ['a'], []]);

    let announcements = 0;
    store.onWrite('t', () => announcements++);
    await eventually(() => announcements === 1);
    await store.commit([put('t', 'b', '2')]);
    await eventually(() => announcements === 2);
    expect(await store.redis.xrange('gpu-waste:written:t', '-', '+')).toHaveLength(1);

    const refusal = await refusalOf(open(`redis://waste:mistyped@127.0.0.1:${port}`));
    expect(refusal).toContain('WRONGPASS');
    expect(refusal).not.toContain('mistyped');
  });

  it.skipIf(lacksPrograms('openssl'))('speaks TLS with a client certificate, to a server that it trusts', async () => {
    const [server, client, port] = [selfSigned(), selfSigned(), await freePort()];
    await startRedis([
      `tls-port ${port}`,
      `tls-cert-file ${server.certFile}`,
      `tls-key-file ${server.keyFile}`,
      `tls-ca-cert-file ${client.certFile}`,
    ]);
    const url = `rediss://127.0.0.1:${port}`;
    const store = await open(url, { caFile: server.certFile, ...client });
    await store.append(bytes('a'));
    expect(await logOf(store)).toEqual(['a']);
    expect(await refusalOf(open(url, client))).toContain('self-signed certificate');
    expect(await refusalOf(open(url, { caFile: server.certFile }))).toContain('cannot use Redis');
    expect(await refusalOf(open(`redis://127.0.0.1:${port}`, client))).toContain('use rediss://');
  });

  it('follows a Sentinel to the new master', async () => {
    const master = await startRedis(['repl-diskless-sync-delay 0']);
    const replica = await startRedis([`replicaof 127.0.0.1 ${master.port}`]);
    await eventually(async () => (await replica.call('INFO', 'replication')).includes('master_link_status:up'));
    const sentinel = await startSentinel('Main', master);
    const store = await open('redis://Main', { sentinels: [`127.0.0.1:${sentinel.port}`] });
    await store.append(bytes('before'));
    await eventually(() => replica.call('XLEN', 'gpu-waste:log'));
    await eventually(async () => (await sentinel.call('SENTINEL', 'REPLICAS', 'Main')).flat().includes('ok'));

    await master.kill();
    await eventually(() => store.append(bytes('after')));
    expect(await logOf(store)).toEqual(['before', 'after']);
    expect(await replica.call('XLEN', 'gpu-waste:log')).toBe(2);
    const unknown = await refusalOf(open('redis://other', { sentinels: [`127.0.0.1:${sentinel.port}`] }));
    expect(unknown).toContain('cannot use Redis master other');
  });

  it('says what is wrong with its address', async () => {
    expect(await refusalOf(open(`redis://127.0.0.1:${await freePort()}`))).toMatch(/ECONNREFUSED.*check REDIS_URL/);
    const refusal = await refusalOf(open('redis://user:pass/word@127.0.0.1'));
    expect(refusal).toContain('percent-encoded');
    expect(refusal).not.toContain('pass/word');
  });
});
