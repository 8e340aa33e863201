import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Records } from '../../../store/store.js';
import { DAY } from '../../../util/time.js';
import type { Span } from '../spans.js';
import type { LedgerWrite } from '../transaction.js';
import { RANGES, type Range, rankingTotals, readDayTotals, SUBJECTS, type Subject, totalsKeyOf } from './day-totals.js';
import { MEASURES, type Measure, SortedTotals } from './sorted-totals.js';

// A month has too many jobs to read all their totals for each ranking. A window's totals keep those that a ranking can
// need: the leaders, and the jobs of its last day, which may run on. Of the others it keeps only a short id, by which
// one that comes back after a pause is noticed and looked up in the days' totals.

/** For each range of fingerprints. */
const KEEPS = { allUpTo: 4096, leaders: 256 };

/** The part of a period's totals that is in one range of fingerprints. */
export interface RangeTotals {
  parts: SortedTotals[];
  /** No job or workload that is in none of the parts has more hours than this. */
  rest: Record<Measure, number>;
}

interface WindowTotals {
  kept: SortedTotals;
  rest: RangeTotals['rest'];
  /** Sorted. */
  omitted: Uint32Array;
}

const HEADER_CELLS = 4;

function cellsOf({ kept, rest, omitted }: WindowTotals): Float64Array {
  const start = HEADER_CELLS + kept.cells.length;
  const cells = new Float64Array(start + Math.ceil(omitted.length / 2));
  cells.set([rest.wasted, rest.recoverable, start, omitted.length]);
  cells.set(kept.cells, HEADER_CELLS);
  new Uint32Array(cells.buffer, 8 * start, omitted.length).set(omitted);
  return cells;
}

function fromCells(cells: Float64Array): WindowTotals {
  const [wasted = 0, recoverable = 0, start = 0, length = 0] = cells;
  return {
    kept: new SortedTotals(cells.subarray(HEADER_CELLS, start)),
    rest: { wasted, recoverable },
    omitted: new Uint32Array(cells.buffer, cells.byteOffset + 8 * start, length),
  };
}

/** The first 32 bits in which the fingerprints of one range differ. It keeps their order. */
const shortId = (id: number, { low, high }: Range): number => Math.floor(((id - low) / (high - low)) * 2 ** 32);

function trimmed(all: SortedTotals, window: Span, range: Range): WindowTotals {
  const rest = { wasted: 0, recoverable: 0 };
  const { ids, wasted, recoverable, lasts } = all;
  if (ids.length <= KEEPS.allUpTo) return { kept: all, rest, omitted: new Uint32Array(0) };
  for (const by of MEASURES)
    rest[by] =
      all[by]
        .slice()
        .sort()
        .at(-1 - KEEPS.leaders) ?? 0;
  const omitted: number[] = [];
  const kept = all.filter((at) => {
    const id = ids[at] as number;
    const leads = (wasted[at] as number) > rest.wasted || (recoverable[at] as number) > rest.recoverable;
    // An id in several shards has several entries, which may lead together.
    const isKept = leads || lasts[at] === window.to / DAY - 1 || id === ids[at - 1] || id === ids[at + 1];
    if (!isKept) omitted.push(shortId(id, range));
    return isKept;
  });
  return { kept, rest, omitted: new Uint32Array(omitted) };
}

/** Stores a window's totals from those of its `days`. Returns how many entries it read. */
export async function rankWindow(
  { transaction, state }: LedgerWrite,
  window: Span,
  days: readonly Span[],
): Promise<number> {
  let entries = 0;
  for (const of of SUBJECTS) {
    for (const range of RANGES) {
      const parts = await readDayTotals(transaction, days, of, range);
      // A sum of what is left would be too low. Without one, rankings read every row.
      if (!parts) continue;
      const all = SortedTotals.sum(parts);
      await yieldToEventLoop();
      transaction.write(rankingTotals.put(totalsKeyOf(window, of, range), cellsOf(trimmed(all, window, range))));
      entries += all.ids.length;
      await yieldToEventLoop();
    }
  }
  state.ranked.push(window);
  return entries;
}

/** The sorted `ids` that may be among the omitted. Now and then one only shares its short id with another. */
function possiblyOmitted(ids: Float64Array, omitted: Uint32Array, range: Range): Set<number> {
  const found = new Set<number>();
  for (let at = 0, next = 0; at < ids.length && next < omitted.length; at++) {
    const short = shortId(ids[at] as number, range);
    while (next < omitted.length - 1 && (omitted[next] as number) < short) next++;
    if (omitted[next] === short) found.add(ids[at] as number);
  }
  return found;
}

/**
 * The totals of a window with those of the time after it, `later`. Each id of `later` has all its hours in the parts.
 * Undefined if a write has outdated the window since the state was read.
 */
export async function readWindowTotals(
  records: Records,
  { window, days }: { window: Span; days: readonly Span[] },
  of: Subject,
  range: Range,
  later: SortedTotals,
): Promise<RangeTotals | undefined> {
  const cells = await rankingTotals.get(records, totalsKeyOf(window, of, range));
  if (cells.length === 0) return undefined;
  const { kept, rest, omitted } = fromCells(cells);
  const returned = possiblyOmitted(later.ids, omitted, range);
  const earlier = returned.size > 0 ? await readDayTotals(records, days, of, range) : [];
  const found = earlier?.map((day) => day.filter((at) => returned.has(day.ids[at] as number)));
  return found && { parts: [kept, later, ...found], rest };
}
