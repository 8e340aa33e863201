import { describe, expect, it } from 'vitest';
import { MemoryRecords } from '../../src/store/memory-records.js';
import {
  betweenCheckpoints,
  readPointer,
  readPosition,
  readSnapshot,
  writeSnapshot,
} from '../../src/store/snapshot.js';
import { newSite, remove, rowsOf, STORE_KINDS } from './stores.js';

const lease = { token: 'held' };
const partsOf = (count: number, mark: number) =>
  Array.from({ length: count }, (_, index) => ({ index, cells: new Uint32Array(10_000).fill(mark) }));
const write = (records, parts, position = undefined) => writeSnapshot(records, lease, { parts, position, at: 0 });

async function read(records) {
  const marks = [];
  for await (const { cells } of readSnapshot(records, await readPointer(records))) marks.push(cells[9999]);
  return marks;
}

describe('snapshots', () => {
  it('stay as they were until the next one is committed, whatever a crash left behind', async () => {
    const records = new MemoryRecords();
    await records.commit(await write(records, partsOf(40, 1), 'first'));
    await write(records, partsOf(100, 2), 'never committed');
    expect(await read(records)).toEqual(Array(40).fill(1));
    expect(await readPosition(records)).toBe('first');

    await records.commit(await write(records, partsOf(4, 3), 'second'));
    expect(await read(records)).toEqual([3, 3, 3, 3]);
    expect(await readPosition(records)).toBe('second');
    expect(await rowsOf(records, 'snapshot')).toHaveLength((await readPointer(records)).chunks);
  });

  it.each(STORE_KINDS)('keep every byte in the %s store, though their parts share one buffer', async (kind) => {
    const store = await (await newSite(kind)).open();
    const lengths = [10, 70_000, 3e6, ...Array(100).fill(30_000), 600_000, 10];
    const parts = lengths.map((length, at) => String.fromCharCode(33 + (at % 90)).repeat(length));
    const held = await store.lease(600_000);
    await store.commit(await writeSnapshot(store, held, { parts, position: undefined, at: 0 }), held);
    const isWhole = [];
    for await (const part of readSnapshot(store, await readPointer(store)))
      isWhole.push(part === parts[isWhole.length]);
    expect(isWhole).toEqual(parts.map(() => true));
  });

  describe.each(STORE_KINDS)('in the %s store', (kind) => {
    /** Small parts of changing sizes, and then a large part for each mark. */
    const partsWith = (small: number, marks: number[]) => [
      ...Array.from({ length: small }, (_, index) => ({ cells: [index] })),
      ...[0, ...marks].map((mark) => ({ cells: new Uint16Array(10_000).fill(mark) })),
    ];
    async function site() {
      const store = await (await newSite(kind)).open();
      const held = await store.lease(600_000);
      const stage = (parts) => writeSnapshot(store, held, { parts, position: undefined, at: 0 });
      return {
        store,
        stage,
        save: async (parts) => store.commit(await stage(parts), held),
        marks: async () => (await read(store)).filter(Boolean),
        generations: async () => (await rowsOf(store, 'snapshot')).map(([key]) => Number.parseInt(key, 10)),
      };
    }

    it('write only the large parts that have changed, and delete those that are no longer needed', async () => {
      const { save, marks, generations } = await site();
      await save(partsWith(1, [1, 2, 3, 4]));
      await save(partsWith(900, [1, 5, 3, 4]));
      await save(partsWith(7, [1, 5, 6, 6, 4]));
      expect(await marks()).toEqual([1, 5, 6, 6, 4]);
      expect(await generations()).toEqual([1, 1, 2, 3, 3, 3]);
    });

    it('keep the chunks that a crashed attempt would have replaced', async () => {
      const { stage, save, marks, generations } = await site();
      await save(partsWith(1, [1, 2]));
      await stage(partsWith(1, [1, ...Array.from({ length: 40 }, (_, index) => 10 + index)]));
      expect(await marks()).toEqual([1, 2]);
      await save(partsWith(1, [3, 2]));
      expect(await marks()).toEqual([3, 2]);
      expect(await generations()).toEqual([1, 1, 2]);
    });

    it('are written whole after the store has lost their chunks', async () => {
      const { store, save, marks } = await site();
      await save(partsWith(1, [1, 2]));
      await store.commit((await rowsOf(store, 'snapshot')).map(([key]) => remove('snapshot', key)));
      await save(partsWith(1, [1, 2]));
      expect(await marks()).toEqual([1, 2]);
    });
  });

  it('are refused when a part is missing', async () => {
    const records = new MemoryRecords();
    await records.commit(await write(records, partsOf(6, 1)));
    await records.commit([remove('snapshot', (await rowsOf(records, 'snapshot'))[1][0])]);
    await expect(read(records)).rejects.toThrow('restore a backup');
  });

  it('make a query run again when one lands in the middle of it', async () => {
    const records = new MemoryRecords();
    let runs = 0;
    const answer = await betweenCheckpoints(records, async () => {
      if (++runs === 1) await records.commit(await write(records, []));
      return runs;
    });
    expect(answer).toBe(2);
  });
});
