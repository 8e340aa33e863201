import type { Subject } from '../totals/day-totals.js';
import { type Measure, type Place, SortedTotals } from '../totals/sorted-totals.js';
import type { PeriodJobs } from './period-jobs.js';

/** A job or a workload that may belong in a ranking. */
export interface Candidate {
  id: number;
  /** Its hours cannot be more than this, whichever of its accounts the ranking counts. */
  bound: number;
  places: Place[];
}

export interface Shortlist {
  /** The highest bound comes first. */
  candidates: Candidate[];
  /** A bound on the hours of everything else. */
  rest: number;
}

/** Far more than single precision can lose in a total, however many days were added to make it. */
const boundOf = (hours: number): number => hours * 1.0001;

/** Keeps the ids with the most hours that it is offered. */
class Leaders {
  private kept: { id: number; hours: number; places?: Place[] }[] = [];
  /** The most hours of an id that was turned away. */
  private least = 0;

  constructor(private readonly size: number) {}

  offer(totals: SortedTotals, by: Measure): void {
    const { ids, [by]: hoursOf } = totals;
    for (let at = 0; at < ids.length; ) {
      const id = ids[at] as number;
      let hours = 0;
      while (at < ids.length && ids[at] === id) hours += hoursOf[at++] as number;
      if (hours > this.least && this.kept.push({ id, hours }) === 2 * this.size) this.trim();
    }
    for (const leader of this.kept) leader.places ??= totals.placesOf(leader.id);
  }

  /** Notes that ids with up to so many hours are not offered. */
  turnAway(hours: number): void {
    this.least = Math.max(this.least, hours);
  }

  shortlist(): Shortlist {
    this.trim();
    const candidates = this.kept.map(({ id, hours, places = [] }) => ({ id, bound: boundOf(hours), places }));
    return { candidates, rest: boundOf(this.least) };
  }

  private trim(): void {
    this.kept.sort((a, b) => b.hours - a.hours);
    this.turnAway(this.kept.splice(this.size)[0]?.hours ?? 0);
  }
}

/** The `size` jobs or workloads with the most hours in the period's totals, or undefined if totals are missing. */
export async function shortlist(
  jobs: PeriodJobs,
  of: Subject,
  by: Measure,
  size: number,
): Promise<Shortlist | undefined> {
  const leaders = new Leaders(size);
  for await (const range of jobs.totals(of)) {
    if (!range) return undefined;
    leaders.turnAway(range.rest[by]);
    leaders.offer(SortedTotals.sum(range.parts), by);
  }
  return leaders.shortlist();
}
