import { knownOf, mean, sorted } from '../../../util/statistics.js';
import { MINUTE } from '../../../util/time.js';
import { IDLE_LEVEL } from '../../telemetry/activity.js';
import { RECENT_SLOTS, SLOT_SECONDS } from '../../telemetry/recent-duty.js';
import type { FactGroup } from '../fact.js';
import { NEEDED_COVERAGE } from '../grid.js';
import { jobFact as fact, type JobView } from './job-view.js';
import { lastHour, lifeMean } from './last-hour.js';

/** A minute with less activity than this had about a tenth of a second of work, or none. */
export const TRACE = 0.002;
/** Work that lasts this many minutes at this level is a phase of its own, and no burst. */
const SUSTAINED = { minutes: 5, level: 0.1 };
/** A job that stops for this long is idle, whatever comes after. */
const LONGEST_GAP_MINUTES = 10;
const FEWEST_BURSTS = 3;
const BURSTY_BELOW = 0.4;
const DESKTOP_BYTES = 8e8;
/** The driver averages duty over about a sixth of a second, so the agent cannot time gaps much shorter than this. */
const SHORT_GAP = 0.25;

/** The minutes since the last sustained work, less the one in which that work ended. */
function sinceSustainedWork(minutes: readonly number[]): number[] {
  let [start, streak] = [0, 0];
  for (const [at, activity] of minutes.entries()) {
    streak = activity >= SUSTAINED.level ? streak + 1 : 0;
    if (streak >= SUSTAINED.minutes) start = at + 2;
  }
  return minutes.slice(start);
}

/** The minutes in which work came back in the job's usual rhythm, up to now. There are none if it is overdue. */
function recurringWork(minutes: readonly number[]): number[] {
  const worked = minutes.flatMap((activity, at) => (activity >= TRACE ? at : []));
  const gaps = worked.map((at, place) => (worked[place + 1] ?? minutes.length) - at - 1);
  // One long gap may be a start-up or a pause, so the second longest stands for the rhythm.
  const usualGap = sorted(gaps.slice(0, -1)).at(-2);
  if (usualGap === undefined) return [];
  const tooLong = Math.min(LONGEST_GAP_MINUTES, 2 * usualGap + 4);
  const since = worked.slice(gaps.findLastIndex((gap) => gap >= tooLong) + 1);
  return since.length >= FEWEST_BURSTS ? minutes.slice(since[0]) : [];
}

/** Monitoring and heartbeats stay under the idle level, and a desktop that draws on the GPU holds little memory. */
function isRealWork({ grid }: JobView, minutes: readonly number[]): boolean {
  if (mean(minutes) < IDLE_LEVEL && grid.of('memoryUsedBytes').mean < DESKTOP_BYTES) return false;
  const reaches = (activity: number): boolean => activity >= IDLE_LEVEL;
  const seconds = Math.min(minutes.length * MINUTE, RECENT_SLOTS * SLOT_SECONDS);
  return (
    minutes.some(reaches) ||
    grid.rows.some(({ device }) => device.recentDuty.before(grid.to * MINUTE, seconds).some(reaches))
  );
}

/** Work that keeps coming back is a job that waits between its steps, however rare they are. */
function burstsRecur(view: JobView): boolean {
  if (view.independent || !(view.grid.of('activity').mean < 0.5)) return false;
  const minutes = recurringWork(sinceSustainedWork(knownOf(view.once(lastHour).of('activity').byMinute)));
  const level = mean(minutes);
  const fillsWindow = minutes.length >= NEEDED_COVERAGE * view.grid.minutes;
  return fillsWindow && level >= TRACE && level < BURSTY_BELOW && isRealWork(view, minutes);
}

/** The window's mean duty, leaving out the minutes before the job's work began or after it stopped. */
function busyWhileWorking(view: JobView): number {
  const busy = view.grid.of('busy');
  const minutes = knownOf(busy.byMinute);
  const works = (value: number): boolean => value >= TRACE;
  const [first, end] = [minutes.findIndex(works), minutes.findLastIndex(works) + 1];
  if (!busy.covered || end - first === minutes.length || view.once(burstsRecur)) return busy.mean;
  // The minute in which work began or stopped is only partly working.
  const working = minutes.slice(first > 0 ? first + 1 : 0, end < minutes.length ? end - 1 : end);
  return working.length >= 3 && working.every(works) ? mean(working) : busy.mean;
}

/** A gain is promised for the job, so a window that is worse than the job's life does not raise it. */
const busyForGain = (view: JobView): number => Math.max(view.once(busyWhileWorking), lifeMean(view, 'busy'));

/** The agent takes a sample of 5% or less for a gap. If most of the work is in those, the true gaps are shorter than one. */
const worksInItsGaps = ({ grid }: JobView): boolean => 1 - grid.of('idleShare').mean < grid.of('busy').mean / 2;

function gapSeconds(view: JobView): number {
  const { grid } = view;
  if (worksInItsGaps(view)) return Number.NaN;
  return (grid.of('idleShare').mean * MINUTE) / grid.of('gapsPerMinute').mean;
}

const gapShare = (view: JobView): number => 1 - view.once(busyWhileWorking);

function areShort(view: JobView): boolean | undefined {
  const timed = view.grid.of('idleShare').mean;
  if (Number.isNaN(timed)) return undefined;
  return timed < gapShare(view) / 2 || worksInItsGaps(view) || gapSeconds(view) < SHORT_GAP;
}

/** Duty also counts the time of copies between host and GPU, in which no SM works. Engine activity does not. */
function smBetween({ grid }: JobView): number {
  const engine = grid.of('engineActive');
  return Math.min(1, grid.of('smActive').mean / (engine.covered && engine.mean > 0 ? engine : grid.of('busy')).mean);
}

function quietFor({ grid }: JobView): number {
  const rows = grid.rows.map((_, position) => grid.row('activity', position));
  const lastWork = Math.max(...rows.map((row) => row.findLastIndex((activity) => activity >= IDLE_LEVEL)));
  return (grid.minutes - 1 - lastWork) * MINUTE;
}

export const GAP_FACTS: FactGroup<JobView> = {
  'gaps.seconds': fact('seconds', 'mean length of the short gaps between bursts of work, from the agent', gapSeconds),
  'gaps.areShort': fact(
    'flag',
    'the gaps are under a quarter of a second, or too short for the agent to time',
    areShort,
  ),
  'gaps.smBetween': fact('ratio', 'SM activity while a kernel is running', smBetween),
  'gaps.share': fact('ratio', 'share of time without a kernel running, apart from a start or a stop', gapShare),
  'gaps.gpus': fact(
    'number',
    "GPU-hours spent without a kernel running each hour; at most the mean of the job's life",
    (view) => view.cards * (1 - view.once(busyForGain)),
  ),
  'gaps.speedUp': fact(
    'number',
    "how many times faster the job could run without gaps; at most 10, and at most what its life's duty allows",
    (view) => Math.min(10, 1 / view.once(busyForGain)),
  ),
  'bursts.recur': fact(
    'flag',
    'the job works in bursts that keep coming less than 10 minutes apart, and take 0.2% to 40% of its time',
    (view) => view.once(burstsRecur),
  ),
  'job.quietFor': fact('seconds', 'time since any of its GPUs showed 2% activity; at most the window', quietFor),
};
