import { isDay, type Span } from '../spans.js';
import type { LedgerWrite } from '../transaction.js';
import { dropAccountTotals, makeAccountTotals } from './account-totals.js';
import { closedDays, closedWeeks, closedWindows, daysIn, hasSpan } from './closed-spans.js';
import { dropRankingTotals, rankDay } from './day-totals.js';
import { rankWindow } from './window-totals.js';

/** After an upgrade or an import many totals are missing. A checkpoint starts on no more once it has done this many rows. */
const ROWS_IN_CHECKPOINT = 200_000;

function spansToSum({ state, retention }: LedgerWrite, now: number): Span[] {
  return [...closedWindows(state, now), ...closedWeeks(state, now)].filter(({ from }) => from >= retention.day);
}

/** The work that is left, what is asked for most first. Each step returns how many rows it did. */
function* missingTotals(write: LedgerWrite, now: number): Iterable<() => Promise<number>> {
  const { state, retention } = write;
  const summed = spansToSum(write, now);
  const hasJobs = ({ from }: Span): boolean => from >= Math.max(state.jobsFrom, retention.day);
  function* rankDays(days: readonly Span[]): Iterable<() => Promise<number>> {
    for (const day of days) if (!hasSpan(state.ranked, day)) yield () => rankDay(write, day);
  }

  for (const window of closedWindows(state, now)) {
    if (hasSpan(summed, window) && !hasSpan(state.summed, window)) yield () => makeAccountTotals(write, window);
    const days = daysIn(state, window).filter(hasJobs);
    yield* rankDays(days);
    if (!hasSpan(state.ranked, window)) yield () => rankWindow(write, window, days);
  }
  yield* rankDays(closedDays(state, now).filter(hasJobs));
  for (const span of summed) if (!hasSpan(state.summed, span)) yield () => makeAccountTotals(write, span);
}

/** Call it after the write's usage has been added. */
export async function makeMissingTotals(write: LedgerWrite, now: number): Promise<void> {
  let rows = 0;
  for (const make of missingTotals(write, now)) {
    rows += await make();
    if (rows >= ROWS_IN_CHECKPOINT) return;
  }
}

/** Drops the windows of past days, and the account totals that retention has cut into. */
export function dropUnwantedTotals(write: LedgerWrite, now: number): void {
  const { state } = write;
  const [summed, windows] = [spansToSum(write, now), closedWindows(state, now)];
  for (const span of state.summed) if (!hasSpan(summed, span)) dropAccountTotals(write, span);
  for (const span of state.ranked) if (!isDay(span) && !hasSpan(windows, span)) dropRankingTotals(write, span);
}
