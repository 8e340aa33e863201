import { PAGE_COLUMN, PAGE_WIDTH } from './job-shards.js';

/** Where rows are stored: in one shard of the days from `first` to `last`, which are counted from 1970. */
export interface Place {
  shard: number;
  first: number;
  last: number;
}

/** The place of rows that are in no shard. */
export const NOWHERE: Place = { shard: 0, first: 0xffff, last: 0 };

export const MEASURES = ['wasted', 'recoverable'] as const;
export type Measure = (typeof MEASURES)[number];

const COLUMNS = ['ids', ...MEASURES, 'firsts', 'lasts', 'shards'] as const;
const ENTRY_BYTES = 21;

/** Single precision would round the smallest hours to 0, which must mean that there are none. */
const single = (hours: number): number => (hours > 0 ? Math.max(hours, 1e-30) : 0);

/**
 * The hours of each job, or of each workload, and the place of its rows. The entries are sorted by fingerprint, so the
 * totals of two spans are added in one pass. A fingerprint has one entry for each shard that has rows of it.
 * The hours have single precision, because they only choose whose rows are read, and no answer shows them.
 */
export class SortedTotals {
  readonly ids: Float64Array;
  readonly wasted: Float32Array;
  readonly recoverable: Float32Array;
  readonly firsts: Uint16Array;
  readonly lasts: Uint16Array;
  readonly shards: Uint8Array;

  /** `cells` is the stored form: the number of entries, and then each column. */
  constructor(readonly cells: Float64Array) {
    const { buffer, byteOffset } = cells;
    const length = cells[0] as number;
    const after = (bytesOfEntry: number): number => byteOffset + 8 + bytesOfEntry * length;
    this.ids = new Float64Array(buffer, after(0), length);
    this.wasted = new Float32Array(buffer, after(8), length);
    this.recoverable = new Float32Array(buffer, after(12), length);
    this.firsts = new Uint16Array(buffer, after(16), length);
    this.lasts = new Uint16Array(buffer, after(18), length);
    this.shards = new Uint8Array(buffer, after(20), length);
  }

  static ofLength(length: number): SortedTotals {
    const cells = new Float64Array(1 + Math.ceil((length * ENTRY_BYTES) / 8));
    cells[0] = length;
    return new SortedTotals(cells);
  }

  /** Sums a page's rows by one of its columns. Like a ranking, it counts no hours below 0. */
  static ofPage(page: Float64Array, column: number, { shard, first, last }: Place): SortedTotals {
    const ids = distinctIds(page, column);
    const totals = SortedTotals.ofLength(ids.length);
    const { wasted, recoverable } = totals;
    totals.ids.set(ids);
    totals.shards.fill(shard);
    totals.firsts.fill(first);
    totals.lasts.fill(last);
    // Thousands of small rows would be lost to rounding if they were added in single precision.
    const sums = new Float64Array(2 * ids.length);
    for (let at = 0; at < page.length; at += PAGE_WIDTH) {
      const entry = firstFrom(ids, page[at + column] as number);
      sums[2 * entry] = (sums[2 * entry] as number) + Math.max(0, page[at + PAGE_COLUMN.wasted] as number);
      sums[2 * entry + 1] = (sums[2 * entry + 1] as number) + Math.max(0, page[at + PAGE_COLUMN.recoverable] as number);
    }
    for (let entry = 0; entry < ids.length; entry++) {
      wasted[entry] = single(sums[2 * entry] as number);
      recoverable[entry] = single(sums[2 * entry + 1] as number);
    }
    return totals;
  }

  /** Adds them in pairs, so that an entry is copied only once each time that the number of parts is halved. */
  static sum(parts: readonly SortedTotals[]): SortedTotals {
    if (parts.length <= 1) return parts[0] ?? SortedTotals.ofLength(0);
    const half = parts.length >> 1;
    return added(SortedTotals.sum(parts.slice(0, half)), SortedTotals.sum(parts.slice(half)));
  }

  /** The entries whose fingerprints are at least `low` and below `high`. */
  between({ low, high }: { low: number; high: number }): SortedTotals {
    return this.slice(firstFrom(this.ids, low), firstFrom(this.ids, high));
  }

  slice(from: number, to: number): SortedTotals {
    if (to - from === this.ids.length) return this;
    const part = SortedTotals.ofLength(to - from);
    for (const column of COLUMNS) part[column].set(this[column].subarray(from, to));
    return part;
  }

  /** `isKept` is given each entry's position, in order. */
  filter(isKept: (at: number) => boolean): SortedTotals {
    const kept: number[] = [];
    for (let at = 0; at < this.ids.length; at++) if (isKept(at)) kept.push(at);
    const part = SortedTotals.ofLength(kept.length);
    for (const column of COLUMNS) part[column].set(kept.map((at) => this[column][at] as number));
    return part;
  }

  placesOf(id: number): Place[] {
    const places: Place[] = [];
    for (let at = firstFrom(this.ids, id); this.ids[at] === id; at++)
      places.push({ shard: this.shards[at] ?? 0, first: this.firsts[at] ?? 0, last: this.lasts[at] ?? 0 });
    return places;
  }
}

/** The position of the first of the sorted `ids` that is not below `id`. */
function firstFrom(ids: Float64Array, id: number): number {
  let low = 0;
  // Fingerprints are random, so a branch on the comparison would be mispredicted every other time.
  for (let left = ids.length; left > 0; left >>= 1)
    low += Number((ids[low + (left >> 1)] as number) < id) * (left - (left >> 1));
  return low;
}

function distinctIds(page: Float64Array, column: number): Float64Array {
  const ids = new Float64Array(page.length / PAGE_WIDTH);
  for (let row = 0; row < ids.length; row++) ids[row] = page[row * PAGE_WIDTH + column] as number;
  ids.sort();
  let length = 0;
  for (let at = 0; at < ids.length; at++)
    if (at === 0 || ids[at] !== ids[length - 1]) ids[length++] = ids[at] as number;
  return ids.subarray(0, length);
}

function added(a: SortedTotals, b: SortedTotals): SortedTotals {
  if (a.ids.length === 0 || b.ids.length === 0) return a.ids.length === 0 ? b : a;
  const sum = SortedTotals.ofLength(a.ids.length + b.ids.length);
  const { ids, wasted, recoverable, firsts, lasts, shards } = sum;
  firsts.fill(NOWHERE.first);
  const [idsOfA, idsOfB, shardsOfA, shardsOfB] = [a.ids, b.ids, a.shards, b.shards];
  let length = 0;
  const add = (from: SortedTotals, at: number): void => {
    ids[length] = from.ids[at] as number;
    shards[length] = from.shards[at] as number;
    wasted[length] = (wasted[length] as number) + (from.wasted[at] as number);
    recoverable[length] = (recoverable[length] as number) + (from.recoverable[at] as number);
    firsts[length] = Math.min(firsts[length] as number, from.firsts[at] as number);
    lasts[length] = Math.max(lasts[length] as number, from.lasts[at] as number);
  };
  for (let inA = 0, inB = 0; inA < idsOfA.length || inB < idsOfB.length; length++) {
    let order = inA === idsOfA.length ? 1 : -1;
    if (inA < idsOfA.length && inB < idsOfB.length)
      order =
        (idsOfA[inA] as number) - (idsOfB[inB] as number) || (shardsOfA[inA] as number) - (shardsOfB[inB] as number);
    if (order <= 0) add(a, inA++);
    if (order >= 0) add(b, inB++);
  }
  return sum.slice(0, length);
}
