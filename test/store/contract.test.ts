import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MemoryRecords } from '../../src/store/memory-records.js';
import { FencedError } from '../../src/store/store.js';
import { bytes, logOf, newSite, put, remove, rowsOf, STORE_KINDS, text } from './stores.js';

const LONG = 600_000;

describe.each(STORE_KINDS)('the %s store', (kind) => {
  const open = async () => (await newSite(kind)).open();

  describe('records', () => {
    it('sets, replaces and deletes them, the last change to a key winning', async () => {
      const store = await open();
      await store.commit([put('t', 'a', '1'), put('t', 'b', '2'), put('t', 'c', '3'), remove('t', 'never')]);
      await store.commit([put('t', 'a', '4'), remove('t', 'b'), remove('t', 'c'), put('t', 'c', '5')]);
      expect(await rowsOf(store, 't')).toEqual([
        ['a', '4'],
        ['c', '5'],
      ]);
      expect(await store.get('t', 'b')).toBeUndefined();
    });

    it('keeps apart tables whose names begin alike', async () => {
      const store = await open();
      await store.commit([put('job', 's', '1'), put('jobs', '', '2'), put('job-s', 'x', '3')]);
      expect(await rowsOf(store, 'job')).toEqual([['s', '1']]);
      expect(await rowsOf(store, 'jobs', { reverse: true })).toEqual([['', '2']]);
      expect((await store.tables()).sort()).toEqual(['job', 'job-s', 'jobs']);
    });

    it('holds empty and binary values', async () => {
      const store = await open();
      const binary = Uint8Array.from({ length: 256 }, (_, byte) => byte).subarray(3);
      await store.commit([put('t', 'empty', ''), { table: 't', key: 'binary', value: binary }]);
      expect(text(await store.get('t', 'empty'))).toBe('');
      expect([...(await store.get('t', 'binary'))]).toEqual([...binary]);
    });

    it('takes keys of any length', async () => {
      const store = await open();
      const keys = [1897, 1898, 1899, 1900, 5000].flatMap((length) =>
        ['a', 'b'].map((end) => 'k'.repeat(length) + end),
      );
      await store.commit(keys.map((key, index) => put('t', key, String(index))));
      for (const [index, key] of keys.entries()) expect(text(await store.get('t', key))).toBe(String(index));
      expect((await rowsOf(store, 't')).map(([key]) => key).sort()).toEqual(keys.toSorted());
      expect(await rowsOf(store, 't', { prefix: keys[9] })).toEqual([[keys[9], '9']]);
    });

    it('scans across pages, by count and by size, in both directions', async () => {
      const store = await open();
      const keys = Array.from({ length: 1300 }, (_, index) => String(index).padStart(4, '0'));
      await store.commit(keys.map((key, index) => put('t', key, index < 5 ? 'x'.repeat(600_000) : key)));
      const scanned = async (range) => (await rowsOf(store, 't', range)).map(([key]) => key);
      expect(await scanned({})).toEqual(keys);
      expect(await scanned({ reverse: true })).toEqual(keys.toReversed());
      expect(await scanned({ from: '0002', limit: 700 })).toEqual(keys.slice(2, 702));
    });

    it('scans as a sorted map does, for any changes and range', async () => {
      const store = await open();
      const key = fc.string({ unit: fc.constantFrom('a', 'b', '/', '\0', 'é', '\uffff', '😀'), maxLength: 3 });
      const changes = fc.array(fc.tuple(key, fc.option(fc.string())), { maxLength: 40, size: 'max' });
      const range = fc.record(
        { prefix: key, from: key, to: key, reverse: fc.boolean(), limit: fc.nat(6) },
        { requiredKeys: [] },
      );
      let tables = 0;
      const property = fc.asyncProperty(changes, fc.array(range, { minLength: 8 }), async (pairs, ranges) => {
        const [table, model] = [`t${tables++}`, new MemoryRecords()];
        const batch = pairs.map(([key, value]) => (value === null ? remove(table, key) : put(table, key, value)));
        await Promise.all([store.commit(batch), model.commit(batch)]);
        for (const each of ranges) expect(await rowsOf(store, table, each)).toEqual(await rowsOf(model, table, each));
      });
      await fc.assert(property, { seed: 9, numRuns: 60 });
    });
  });

  describe('the log', () => {
    it('gives concurrent appends rising positions, and reads them back in that order', async () => {
      const store = await open();
      const values = Array.from({ length: 300 }, (_, index) => `entry ${index}`);
      const positions = await Promise.all(values.map((value) => store.append(bytes(value))));
      expect([...new Set(positions)].sort()).toEqual(positions);
      expect(await logOf(store)).toEqual(values);
      expect((await store.readLog(positions[9], 2)).map(({ position }) => position)).toEqual(positions.slice(10, 12));
    });

    it('trims through a position, and never uses a position twice', async () => {
      const site = await newSite(kind);
      const store = await site.open();
      const lease = await store.lease(LONG);
      const positions = [];
      for (const value of ['a', 'b', 'c']) positions.push(await store.append(bytes(value)));
      await store.trimLog(positions[1], lease);
      expect(await logOf(store)).toEqual(['c']);
      await store.trimLog(positions[2], lease);
      await store.close();

      const again = await site.open();
      expect(await logOf(again)).toEqual([]);
      await again.append(bytes('d'));
      expect(await logOf(again, positions[2])).toEqual(['d']);
    });

    it('loses no later entry when it is read or trimmed from within a shared flush', async () => {
      const store = await open();
      const lease = await store.lease(LONG);
      const values = Array.from({ length: 2500 }, (_, index) => `${index}`.repeat(index % 250 === 0 ? 100_000 : 1));
      const positions = await Promise.all(values.map((value) => store.append(bytes(value))));
      expect([...new Set(positions)].sort()).toEqual(positions);
      for (const through of [0, 1, 249, 250, 1234, 2498, 2499]) {
        await store.trimLog(positions[through], lease);
        const page = await store.readLog(positions[through], 1500);
        expect(page.map(({ position }) => position)).toEqual(positions.slice(through + 1, through + 1501));
        const lengths = values.slice(through + 1, through + 1501).map(({ length }) => length);
        expect(page.map(({ value }) => value.length)).toEqual(lengths);
      }
      expect(await logOf(store)).toEqual([]);
    });

    it('finishes the appends under way when it is closed', async () => {
      const site = await newSite(kind);
      const store = await site.open();
      await store.commit([put('t', 'a', '1')]);
      await Promise.all([store.append(bytes('a')), store.append(bytes('b')), store.close()]);
      const again = await site.open();
      expect(await logOf(again)).toEqual(['a', 'b']);
      expect(await rowsOf(again, 't')).toEqual([['a', '1']]);
    });
  });

  describe('the lease', () => {
    it('has one holder at a time, who can extend it', async () => {
      const store = await open();
      const leases = (await Promise.all([1, 2, 3].map(() => store.lease(LONG)))).filter(Boolean);
      expect(leases).toHaveLength(1);
      expect(await store.lease(LONG, leases[0])).toEqual(leases[0]);
      expect(await store.lease(LONG, { token: 'another' })).toBeUndefined();
    });

    it('fences every write of an earlier holder', async () => {
      const store = await open();
      const earlier = await store.lease(LONG);
      const position = await store.append(bytes('a'));
      await store.release(earlier);
      const present = await store.lease(LONG);

      await expect(store.commit([put('t', 'a', 'stale')], earlier)).rejects.toThrow(FencedError);
      await expect(store.commit([], earlier)).rejects.toThrow(FencedError);
      await expect(store.trimLog(position, earlier)).rejects.toThrow(FencedError);
      expect(await store.lease(LONG, earlier)).toBeUndefined();
      await store.release(earlier);

      await store.commit([put('t', 'b', 'fresh')], present);
      expect(await rowsOf(store, 't')).toEqual([['b', 'fresh']]);
      expect(await logOf(store)).toEqual(['a']);
    });
  });
});
