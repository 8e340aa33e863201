import { sum } from '../../../util/statistics.js';
import { MINUTE } from '../../../util/time.js';
import { gpusHeld } from '../../jobs/run.js';
import { IDLE_LEVEL } from '../../telemetry/activity.js';
import { activityOf } from '../../telemetry/activity-cache.js';
import { COLUMN_STARTS } from '../../telemetry/activity-columns.js';
import { peakOf } from '../../usage/minutes.js';
import { COSTS, costing, type FactGroup } from '../fact.js';
import type { GridRow } from '../grid.js';
import { TRACE } from './gaps.js';
import { lifePeak } from './history.js';
import { jobFact as fact, factFrom, gpuNames, type JobView } from './job-view.js';
import { lastHour } from './last-hour.js';

/** A little above idle, so that GPUs which hover around that level are not called idle and working at once. */
const WORKING_LEVEL = 0.05;
/** A mean cannot be above this unless most of its minutes are at the working level. */
const SURELY_WORKING = 0.5 + WORKING_LEVEL;

export interface Idleness {
  idle: GridRow[];
  working: GridRow[];
  workingActivity: number;
  unmeasured: number;
}

/** Whether the median of the cells is at the working level. Counting is quicker than sorting them. */
function isMostlyWorking(cells: readonly number[]): boolean {
  let lead = 0;
  for (let at = 0; at < cells.length; at++) {
    if ((cells[at] as number) >= WORKING_LEVEL) lead++;
    else if (!Number.isNaN(cells[at])) lead--;
  }
  return lead > 0;
}

export function idleness({ grid, run, independent }: JobView): Idleness {
  const { rows } = grid;
  const { byRow } = grid.of('activity');
  const [idle, working]: [GridRow[], GridRow[]] = [[], []];
  let total = 0;
  let unmeasured = independent ? 0 : Math.max(0, Math.floor(gpusHeld(run)) - rows.length);
  for (let position = 0; position < rows.length; position++) {
    const activity = byRow[position] as number;
    if (Number.isNaN(activity)) unmeasured++;
    else if (activity < IDLE_LEVEL) idle.push(rows[position] as GridRow);
    else if (
      activity > SURELY_WORKING ||
      (activity >= WORKING_LEVEL && isMostlyWorking(grid.row('activity', position)))
    ) {
      working.push(rows[position] as GridRow);
      total += activity;
    }
  }
  return { idle, working, workingActivity: total / working.length, unmeasured };
}

/** Counts only minutes that were seen to be idle; a minute without data neither counts nor ends the stretch. */
function idleMinutes({ device, allocation, from }: GridRow, { grid, context }: JobView): number {
  const open = context.state.firstOpenMinuteOf(device);
  const first = Math.max(Math.floor((allocation?.from ?? from * MINUTE) / MINUTE), open);
  const activity = activityOf(device);
  let minutes = 0;
  for (let minute = grid.to - 1; minute >= first; minute--) {
    const work = activity.at(COLUMN_STARTS.work, minute);
    if (work >= IDLE_LEVEL) return minutes;
    if (!Number.isNaN(work)) minutes++;
  }
  return minutes + (allocation?.idleMinutes ?? 0);
}

function idleFor(view: JobView): number {
  const { idle } = view.once(idleness);
  if (idle.length === 0) return 0;
  let least = Number.POSITIVE_INFINITY;
  for (const row of idle) least = Math.min(least, idleMinutes(row, view));
  // A log of a few seconds is judged as one minute.
  const held = idle[0]?.allocation ? idle[0].allocation.to - idle[0].allocation.from : MINUTE;
  return held < MINUTE ? held : Math.max(least, view.grid.minutes) * MINUTE;
}

export function idleWithinRole(view: JobView): number {
  const { idle, working } = view.once(idleness);
  const workingRoles = new Set(working.map(({ allocation }) => allocation?.role));
  return idle.filter(({ allocation }) => allocation?.role !== undefined && workingRoles.has(allocation.role)).length;
}

/** Loading a model shows as a few percent of activity, so only more than this proves that a GPU did real work. */
const REAL_WORK = 0.25;

/** The idle GPUs that did real work earlier in the job. */
function stoppedGpus(view: JobView): number {
  const { idle } = view.once(idleness);
  const worked = ({ allocation }: GridRow): boolean => {
    if (!allocation) return false;
    const peak = peakOf(allocation, 'work', view.context.state.firstOpenMinute, view.grid.to);
    // Sealed minutes keep only a total. Idle GPUs can gather 2% of their time, and no more.
    const sealedWork = allocation.busyHours - IDLE_LEVEL * allocation.measuredHours;
    return peak >= REAL_WORK || sealedWork >= allocation.deviceState.device.share / 60;
  };
  return idle.filter(worked).length;
}

/** Whether the idle GPUs show no trace of work in the time that they have been idle, or in the last hour of it. */
function isUntouched(view: JobView): boolean {
  const { rows, from, to } = view.once(lastHour);
  const since = Math.max(from, to - Math.ceil(view.once(idleFor) / MINUTE));
  const { idle } = view.once(idleness);
  for (const [position, row] of rows.entries()) {
    if (!idle.includes(view.grid.rows[position] as GridRow)) continue;
    const work = activityOf(row.device).highest(COLUMN_STARTS.work, Math.max(since, row.from), Math.min(to, row.to));
    if (work >= TRACE) return false;
  }
  return true;
}

function idleMemory(it: Idleness, { grid }: JobView): number {
  const { byRow } = grid.of('memoryUsedBytes');
  return Math.max(...byRow.filter((_, position) => it.idle.includes(grid.rows[position] as GridRow)));
}

/** An undeclared start is just the job's first report, so it counts only if the device was reporting before it. */
function isSeenFromStart({ run, grid }: JobView): boolean {
  const { startedAt } = run.identity;
  return grid.rows.every(({ allocation, device: { info } }) => {
    const isGuessed = run.declaredStart === undefined && !allocation?.startedAt;
    const seenAt = Math.max(allocation?.from ?? 0, info.firstSeenAt);
    return seenAt <= startedAt + 2 * MINUTE && (!isGuessed || info.firstSeenAt < startedAt);
  });
}

const cardsOf = (rows: readonly GridRow[]): number => sum(rows.map(({ device }) => device.share));
const nodesOf = (rows: readonly GridRow[]): Set<string> => new Set(rows.map(({ device }) => device.info.node));
const wasteShare = ({ grid }: JobView): number => 1 - grid.of('efficiency').mean;
const gpus = factFrom(idleness);

const COUNTS: FactGroup<JobView> = {
  'gpus.idle': gpus('number', "the job's GPUs whose mean activity is under 2%", (it) => it.idle.length),
  'gpus.working': gpus(
    'number',
    "the job's GPUs with mean and median activity of 5% or more",
    (it) => it.working.length,
  ),
  'gpus.unmeasured': gpus('number', "the job's GPUs with too few readings to be judged", (it) => it.unmeasured),
};

export const IDLENESS_FACTS: FactGroup<JobView> = {
  ...costing(COSTS.series, COUNTS),
  'gpus.idleNames': gpus('text', 'names of the idle GPUs, such as "GPUs 1–3 on gpu01"', (it) => gpuNames(it.idle)),
  'gpus.workingNames': gpus('text', 'names of the working GPUs, grouped by node', (it) => gpuNames(it.working)),
  'gpus.workingActivity': gpus('ratio', "mean activity of the job's working GPUs", (it) => it.workingActivity),
  'gpus.idleFor': fact(
    'seconds',
    'how long all the idle GPUs have been idle, counting time before the window',
    (view) => view.once(idleFor),
  ),
  'gpus.idleActivity': fact('text', '"no", or "next to no" if the idle GPUs show a trace of work', (view) =>
    view.once(isUntouched) ? 'no' : 'next to no',
  ),
  'gpus.idleAmount': fact('text', '"none", or "next to none" if the idle GPUs show a trace of work', (view) =>
    view.once(isUntouched) ? 'none' : 'next to none',
  ),
  'gpus.stopped': fact('number', 'idle GPUs that did real work earlier in the job', stoppedGpus),
  'gpus.idleMemoryBytes': gpus('bytes', 'most memory in use on any one idle GPU', idleMemory),
  'gpus.idleWithinRole': fact('number', 'idle GPUs that share their declared role with a working GPU', idleWithinRole),
  'gpus.workingNodes': gpus('number', 'nodes on which the job has a working GPU', (it) => nodesOf(it.working).size),
  'gpus.idleNodes': gpus('number', 'nodes on which the job has an idle GPU and no working one', ({ idle, working }) => {
    return nodesOf([...idle, ...working]).size - nodesOf(working).size;
  }),
  'job.hasWorked': fact('flag', 'some GPU has shown 5% activity for a minute since the job started', (view) => {
    const peak = lifePeak(view.run, 'work', view.context);
    return peak === undefined ? undefined : peak >= WORKING_LEVEL;
  }),
  'job.seenFromStart': fact('flag', "the job's GPUs have been measured since it started", isSeenFromStart),
  'waste.idleGpus': gpus('number', 'GPU-hours that the job spends on idle GPUs each hour', (it) => cardsOf(it.idle)),
  'waste.share': fact('ratio', "share of the job's GPU time that is wasted", wasteShare),
  'waste.gpus': fact('number', 'GPU-hours that the job wastes each hour', (view) => view.cards * wasteShare(view)),
};
