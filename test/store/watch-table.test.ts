import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { watchTable } from '../../src/store/watch-table.js';
import { lacksRedis, startRedis } from '../support/redis.js';
import { eventually } from '../support/service.js';
import { newSite, put, remove, rowsOf, STORE_KINDS, siteAt } from './stores.js';

it('the embedded store announces the commits that set a record of the table, and no others', async () => {
  const store = await (await newSite('embedded')).open();
  const listener = vi.fn();
  const stop = store.onWrite('t', listener);
  await store.commit([put('other', 'a', '1'), remove('t', 'a')]);
  expect(listener).not.toHaveBeenCalled();
  await store.commit([put('t', 'a', '1'), put('t', 'b', '2')]);
  stop();
  await store.commit([put('t', 'c', '3')]);
  expect(listener).toHaveBeenCalledTimes(1);
});

describe.skipIf(lacksRedis())('Redis', () => {
  /** Resolves once the listener is in place, which it shows by a first call. */
  async function listenTo(store, table) {
    const listener = vi.fn();
    store.onWrite(table, listener);
    await eventually(() => listener.mock.calls.length > 0);
    listener.mockClear();
    return listener;
  }

  it("announces another replica's commits to the listeners of the tables that got a record", async () => {
    const site = await newSite('redis');
    const [leader, follower] = [await site.open(), await site.open()];
    const [written, emptied] = [await listenTo(leader, 't'), await listenTo(leader, 'u')];
    for (const calls of [1, 2, 3]) {
      await follower.commit([remove('u', 'a'), put('t', 'a', '1'), put('t', 'b', '2')]);
      await eventually(() => written.mock.calls.length === calls);
    }
    expect(emptied).not.toHaveBeenCalled();
    expect(await leader.tables()).toHaveLength(2);
  });

  it('announces again once a listener has lost its connection and its stream', async () => {
    const redis = await startRedis();
    const store = await siteAt({ REDIS_URL: redis.url }).open();
    const listener = await listenTo(store, 't');
    await eventually(async () => /cmd=xread/.test(await redis.call('CLIENT', 'LIST')));
    const [, id] = /^id=(\d+) .*cmd=xread/m.exec(await redis.call('CLIENT', 'LIST'));
    await redis.call('FLUSHALL');
    await redis.call('CLIENT', 'KILL', 'ID', id);
    await eventually(async () => /cmd=xread/.test(await redis.call('CLIENT', 'LIST')));
    listener.mockClear();
    await store.commit([put('t', 'a', '1')]);
    await eventually(() => listener.mock.calls.length > 0);
    expect(listener).toHaveBeenCalledTimes(1);
  });

  it('keeps no stream for a table without listeners, and no connection once the store is closed', async () => {
    const redis = await startRedis();
    const store = await siteAt({ REDIS_URL: redis.url }).open();
    await listenTo(store, 't');
    await store.commit([put('t', 'a', '1'), put('u', 'a', '1')]);
    expect(await redis.call('KEYS', '*written*')).toEqual(['gpu-waste:written:t']);
    await store.close();
    await eventually(async () => (await redis.call('CLIENT', 'LIST')).trim().split('\n').length === 1);
  });
});

it.each(STORE_KINDS)('a new record is noticed in the %s store', async (kind) => {
  const store = await (await newSite(kind)).open();
  let seen;
  const check = async () => {
    seen = await rowsOf(store, 't').catch(() => []);
    return false;
  };
  onTestFinished(watchTable(store, 't', check));
  await eventually(() => seen);
  await store.commit([put('t', 'a', '1')]);
  await eventually(() => seen.length > 0);
  expect(seen).toEqual([['a', '1']]);
});
