import { withPeriodReader } from '../ledger/reading/period-reader.js';
import { readState } from '../ledger/state.js';
import { USUAL_PERIODS } from '../ledger/totals/closed-spans.js';
import { SUBJECTS } from '../ledger/totals/day-totals.js';
import type { QueryContext } from './context.js';
import { periodUntilNow } from './period.js';

/** A ledger with fewer is summed too quickly for anyone to notice. */
export const LEAST_JOBS_TO_PREPARE = 100_000;

/**
 * Sums the periods that are asked for most, so that the first to ask waits no longer than the next. It is of use only
 * while the pending usage stays the same, as a large fleet's does from one checkpoint to the next.
 */
export async function prepareRankings(context: QueryContext): Promise<void> {
  if ((await readState(context.records)).endedJobs < LEAST_JOBS_TO_PREPARE) return;
  for (const length of USUAL_PERIODS)
    await withPeriodReader(context, periodUntilNow(length, context.now), async (ledger) => {
      for (const of of SUBJECTS) await ledger.rank({ of, by: 'wasted', count: 1 });
    });
}
