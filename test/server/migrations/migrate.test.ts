import { describe, expect, it, vi } from 'vitest';
import { migrate } from '../../../src/server/migrations/migrate.js';
import { put } from '../../../src/server/migrations/step.js';
import { CURRENT_FORMAT, checkFormat, formatChange } from '../../../src/store/format.js';
import { readPointer, readSnapshot, writeSnapshot } from '../../../src/store/snapshot.js';
import { FencedError } from '../../../src/store/store.js';
import { pack, Table } from '../../../src/store/table.js';
import { silentLog } from '../../../src/util/log.js';
import { newSite, rowsOf, STORE_KINDS } from '../../store/stores.js';

describe.each(STORE_KINDS)('migrating the %s store', (kind) => {
  async function storeWith(changes) {
    const store = await (await newSite(kind)).open();
    await store.commit(changes);
    const lease = await store.lease(600_000);
    return { store, lease, run: () => migrate(store, lease, silentLog) };
  }

  it('marks a new store with the current format', async () => {
    const { store, run } = await storeWith([]);
    await run();
    expect(await rowsOf(store, 'meta')).toEqual([['format', String(CURRENT_FORMAT)]]);
  });

  it('refuses a newer format, and leaves it untouched', async () => {
    const { store, run } = await storeWith([formatChange(99)]);
    await expect(run()).rejects.toThrow(`format 99, and this version reads up to ${CURRENT_FORMAT}; upgrade`);
    expect(await rowsOf(store, 'meta')).toEqual([['format', '99']]);
  });

  it('changes nothing once the lease is lost', async () => {
    const { store, lease, run } = await storeWith([formatChange(1)]);
    await store.release(lease);
    await expect(run()).rejects.toThrow(FencedError);
    expect(await checkFormat(store, 'it')).toBe(1);
  });

  it.each([1, 2, 3])(
    "leaves none of format 1's chunks after the snapshot that follows generation %i",
    async (generation) => {
      const [live, crashed] = [generation % 2, (generation + 1) % 2];
      const { store, lease, run } = await storeWith([
        formatChange(1),
        put('meta', 'snapshot', { generation, chunks: 1, at: 0 }),
        put('snapshot', `${live}/00000000`, [pack({ kind: 'cluster' })]),
        put('snapshot', `${crashed}/00000000`, [pack({ kind: 'half-written' })]),
      ]);
      await run();
      const parts = [];
      for await (const part of readSnapshot(store, await readPointer(store))) parts.push(part);
      expect(parts).toEqual([{ kind: 'cluster' }]);

      await store.commit(await writeSnapshot(store, lease, { parts, position: undefined, at: 1 }), lease);
      expect((await rowsOf(store, 'snapshot')).map(([key]) => key)).toEqual([`${generation + 1}/00000000`]);
    },
  );

  it('converts many ended jobs in bounded batches, and both baselines', async () => {
    const tally = { idle: 2 };
    const jobs = Array.from({ length: 3000 }, (_, id) => put('ledger-jobs', `job${id}`, { id, tally }));
    const state = put('ledger-state', 'state', { revision: 3, firstWeek: { tally }, imported: { tally } });
    const { store, run } = await storeWith([
      formatChange(1),
      ...jobs,
      put('ledger-jobs', 'running', { id: 'r' }),
      state,
    ]);
    const commit = vi.spyOn(store, 'commit');
    await run();

    expect(Math.max(...commit.mock.calls.map(([changes]) => changes.length))).toBeLessThan(1000);
    const converted = jobs.map(({ key }, id) => [key, { id, totals: tally }]);
    expect(Object.fromEntries(await new Table('ledger-jobs').all(store))).toEqual(
      Object.fromEntries([...converted, ['running', { id: 'r' }]]),
    );
    expect(await new Table('ledger-state').get(store, 'state')).toEqual({
      revision: 3,
      firstWeek: { totals: tally },
      imported: { totals: tally },
    });
  });
});
