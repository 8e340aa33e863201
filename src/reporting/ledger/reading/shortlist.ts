import { type Measure, SortedTotals } from '../totals/sorted-totals.js';
import type { RangeTotals } from '../totals/window-totals.js';

/** A job or a workload that may belong in a ranking. */
export interface Candidate {
  id: number;
  /** Its hours cannot be more than this, whichever of its accounts the ranking counts. */
  bound: number;
  /** They know where its rows are. */
  totals: SortedTotals;
}

export interface Shortlist {
  /** The highest bound comes first. */
  candidates: Candidate[];
  /** A bound on the hours of everything else. */
  rest: number;
}

/** Far more than single precision can lose in a total, however many days were added to make it. */
export const ROUNDING = 1.0001;

/** Twice the longest ranking, for ties and for what a narrowed ranking leaves out. */
const SIZE = 2000;

/** Keeps the ids with the most hours that it is offered. */
class Leaders {
  private kept: Candidate[] = [];
  /** The highest bound of an id that was turned away. */
  private least = 0;

  offer(totals: SortedTotals, by: Measure): void {
    const { ids, [by]: hoursOf } = totals;
    for (let at = 0; at < ids.length; ) {
      const id = ids[at] as number;
      let hours = 0;
      while (at < ids.length && ids[at] === id) hours += hoursOf[at++] as number;
      const bound = hours * ROUNDING;
      if (bound > this.least && this.kept.push({ id, bound, totals }) === 2 * SIZE) this.trim();
    }
  }

  /** Notes that ids with bounds up to this are not offered. */
  turnAway(bound: number): void {
    this.least = Math.max(this.least, bound);
  }

  shortlist(): Shortlist {
    this.trim();
    return { candidates: this.kept, rest: this.least };
  }

  private trim(): void {
    this.kept.sort((a, b) => b.bound - a.bound);
    this.turnAway(this.kept.splice(SIZE)[0]?.bound ?? 0);
  }
}

/** The jobs or workloads with the most hours in a period's totals, or undefined if totals are missing. */
export async function shortlist(
  ranges: AsyncIterable<RangeTotals | undefined>,
  by: Measure,
): Promise<Shortlist | undefined> {
  const leaders = new Leaders();
  for await (const range of ranges) {
    if (!range) return undefined;
    leaders.turnAway(range.rest[by] * ROUNDING);
    leaders.offer(SortedTotals.sum(range.parts), by);
  }
  return leaders.shortlist();
}
