import { knownOf, mean, median, sum } from '../../../util/statistics.js';
import { MINUTE } from '../../../util/time.js';
import { measuredHours } from '../../usage/totals.js';
import type { FactGroup } from '../fact.js';
import { Grid, startingAt } from '../grid.js';
import { jobFact as fact, type JobView } from './job-view.js';

const LOOK_BACK_MINUTES = 60;
/** Chance takes a mean this many standard errors from the truth in fewer than one window of a hundred. */
const STANDARD_ERRORS = 2.5;

function gridSince({ grid, run }: JobView, first: number): Grid {
  // A sweep's rows are only the trials that its window meets, so it has no earlier minutes to offer.
  if (run.trials) return grid;
  const rows = grid.rows.map((row) => {
    const heldFrom = Math.ceil(Math.max(run.identity.startedAt, row.allocation?.from ?? 0) / MINUTE);
    return startingAt(row, Math.min(row.from, Math.max(first, heldFrom)));
  });
  const from = rows.reduce((earliest, row) => Math.min(earliest, row.from), grid.from);
  return new Grid(rows, from, grid.to);
}

/** The job's readings over the last hour, or since it started. A window is too short to show a cycle. */
export const lastHour = (view: JobView): Grid => gridSince(view, view.grid.to - LOOK_BACK_MINUTES);

const openMinutes = (view: JobView): Grid => gridSince(view, view.context.state.firstOpenMinute);

/** The mean over the job's life: its sealed minutes and those that are still open. */
export function lifeMean(view: JobView, name: 'busy' | 'efficiency'): number {
  const { totals } = view.run;
  const cells = knownOf(view.once(openMinutes).cellsOf(name));
  const hoursInCell = view.device.share / 60;
  const sealed = name === 'busy' ? totals.busySum : totals.useful;
  return (sealed + sum(cells) * hoursInCell) / (measuredHours(totals) + cells.length * hoursInCell);
}

/**
 * Noisy spot readings and a mix of good and bad phases both widen the error. One deep lull lowers the mean, so the
 * median minute before the window counts too.
 */
function busyAtMost(view: JobView): number {
  const { run, grid } = view;
  const hour = view.once(lastHour);
  const settled = Math.min(grid.from, Math.ceil((run.identity.startedAt + view.grace) / MINUTE));
  const { byMinute } = hour.of('busy');
  const values = knownOf(byMinute.slice(Math.max(0, settled - hour.from)));
  const level = mean(values);
  const error = Math.sqrt(mean(values.map((value) => (value - level) ** 2)) / values.length);
  const earlier = values.length >= 2 * grid.minutes ? median(values.slice(0, -grid.minutes)) : 0;
  return Math.min(1, Math.max(level + STANDARD_ERRORS * error, earlier));
}

export const LAST_HOUR_FACTS: FactGroup<JobView> = {
  'life.busy': fact('ratio', 'mean duty since the job started', (view) => lifeMean(view, 'busy')),
  'hour.busyAtMost': fact(
    'ratio',
    'the highest usual duty that the last hour allows, after the grace: its mean plus 2.5 standard errors, or its ' +
      'median minute before the window',
    busyAtMost,
  ),
};
