import { expect, it, onTestFinished, vi } from 'vitest';
import { watchTable } from '../../src/store/watch-table.js';
import { eventually } from '../support/service.js';
import { newSite, put, remove, rowsOf, STORE_KINDS } from './stores.js';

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
