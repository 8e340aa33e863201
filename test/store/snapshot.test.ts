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
