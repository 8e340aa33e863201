import { highest, lowest, mean, sorted } from '../../../util/statistics.js';
import { MINUTE } from '../../../util/time.js';
import type { FactGroup } from '../fact.js';
import { seriesPercentile } from '../series-facts.js';
import { roleCount } from './about.js';
import { idleness, idleWithinRole } from './idleness.js';
import { jobFact as fact, factFrom, type JobView } from './job-view.js';
import { lifeMean } from './last-hour.js';
import { type Slump, slumpOf } from './slump.js';

/** The longest phase that a job with roles or rollouts is given before it is judged. */
const LONGEST_PHASE_MINUTES = 40;
const USUAL_PAUSE_MARGIN = 1.5;
/** A shorter lull leaves a window enough good minutes for its percentiles to show that the job is healthy. */
const SHORTEST_LULL = 7;
/** This allows five minutes for a checkpoint or an evaluation, and one for the partial minutes at its edges. */
const ORDINARY_PAUSE_MINUTES = 6;
/** A minute counts as paused below this share of the job's usual efficiency. */
const PAUSED_BELOW = 0.6;

/** The slump of the idle GPUs if there are any, since roles that alternate keep the job's mean level. */
function slump(view: JobView): Slump | undefined {
  const { idle } = view.once(idleness);
  if (view.independent) return undefined;
  if (idle.length > 0) return slumpOf(idle, 0, view.context);
  return slumpOf(view.grid.rows, view.grid.of('efficiency').mean, view.context);
}

/** A report that covers minutes spreads a short, full pause over them as a long, shallow one. */
function mayBeOnePause(view: JobView, { minutes, before }: Slump): boolean {
  const reportMinutes = (view.device.info.reportSeconds ?? 0) / MINUTE;
  if (reportMinutes <= 1 || minutes > ORDINARY_PAUSE_MINUTES + reportMinutes) return false;
  const depth = 1 - mean(view.grid.of('efficiency').byMinute.slice(-minutes)) / before;
  return minutes * depth <= ORDINARY_PAUSE_MINUTES;
}

function isMidCycle(view: JobView): boolean {
  const { run, context, traits } = view;
  const low = view.once(slump);
  if (low && low.minutes >= SHORTEST_LULL && low.minutes <= USUAL_PAUSE_MARGIN * low.longestEarlier) return true;
  if (low && mayBeOnePause(view, low)) return true;
  const hasPhases = (roleCount(view) > 1 || traits.hints.includes('rl')) && idleWithinRole(view) === 0;
  if (!hasPhases) return false;
  const minutesPastGrace = (context.now - run.identity.startedAt - view.grace) / MINUTE;
  return (low?.minutes ?? minutesPastGrace) < LONGEST_PHASE_MINUTES;
}

interface Pauses {
  count: number;
  length: number;
  period: number;
  regularity: number;
  writeRate: number;
  writeContrast: number;
}

const NO_PAUSES: Pauses = {
  count: 0,
  length: Number.NaN,
  period: Number.NaN,
  regularity: Number.NaN,
  writeRate: Number.NaN,
  writeContrast: Number.NaN,
};

/** Stretches of low efficiency that begin and end within the window. */
function pauses(view: JobView): Pauses | undefined {
  const { byMinute, covered } = view.grid.of('efficiency');
  if (!covered || view.independent) return undefined;
  if (lowest(byMinute) >= PAUSED_BELOW * highest(byMinute)) return NO_PAUSES;
  const usual = seriesPercentile(view, 'efficiency', 0.9);
  const isPaused = (minute: number): boolean => (byMinute[minute] as number) < PAUSED_BELOW * usual;
  const lost = (minute: number): number => Math.max(0, 1 - (byMinute[minute] as number) / usual) || 0;

  const starts: number[] = [];
  const lengths: number[] = [];
  const ends: number[] = [];
  for (let minute = 1; minute < byMinute.length; minute++) {
    if (!isPaused(minute) || isPaused(minute - 1)) continue;
    const start = minute;
    starts.push(start);
    let length = lost(start - 1);
    for (; isPaused(minute); minute++) length += lost(minute);
    if (minute === byMinute.length) break;
    lengths.push(length + lost(minute));
    ends.push(minute);
  }
  const intervals = starts.slice(1).map((start, at) => start - (starts[at] as number));
  const writes = intervals.length > 0 ? view.grid.of('writeBytesPerSecond').byMinute : [];
  // The quietest pause is used so that a checkpoint and an evaluation do not look like a series of checkpoints.
  const writeRate = sorted(ends.map((end, at) => mean(writes.slice(starts[at], end))))[0] ?? Number.NaN;
  // Two pauses close together in an otherwise unbroken window must not count as regular.
  const unbrokenEdge = Math.max(
    byMinute.findIndex((_, minute) => isPaused(minute)),
    byMinute.length - (starts.at(-1) ?? 0),
  );
  return {
    count: lengths.length,
    length: mean(lengths) * MINUTE,
    period: mean(intervals) * MINUTE,
    regularity: intervals.length > 0 ? Math.min(...intervals) / Math.max(...intervals, unbrokenEdge) : Number.NaN,
    writeRate: writeRate * view.grid.rows.length,
    writeContrast: writeRate / Math.max(1, mean(writes.filter((_, minute) => !isPaused(minute)))),
  };
}

const pauseShare = ({ length, period }: Pauses): number => Math.min(1, length / period) || 0;
/** A gain is promised for the job, so pauses that began only lately do not raise it above its life's waste. */
const gainShare = (it: Pauses, view: JobView): number => Math.min(pauseShare(it), 1 - lifeMean(view, 'efficiency'));
const pause = factFrom(pauses);

export const RHYTHM_FACTS: FactGroup<JobView> = {
  'job.isMidCycle': fact(
    'flag',
    'the window may be one phase of a cycle: the job recovered from a lull about as long in the last hour, or it has ' +
      'roles or rollouts and has been like this for under 40 minutes, or its reports are too coarse to rule out one short pause',
    isMidCycle,
  ),
  'slump.for': fact('seconds', 'how long efficiency has been far below its best of the last hour; else 0', (view) => {
    return (view.once(slump)?.minutes ?? 0) * MINUTE;
  }),
  'slump.efficiencyBefore': fact('ratio', "the job's efficiency before its slump", (view) => view.once(slump)?.before),
  'pauses.count': pause(
    'number',
    'pauses (minutes under 60% of usual efficiency) that began and ended in the window',
    (it) => it.count,
  ),
  'pauses.length': pause('seconds', 'mean length of a pause', (it) => it.length),
  'pauses.every': pause('seconds', 'mean time from the start of one pause to the start of the next', (it) => it.period),
  'pauses.share': pause('ratio', "share of the job's time spent in pauses; 0 unless they repeat", pauseShare),
  'pauses.gpus': pause('number', 'GPU-hours spent in pauses each hour', (it, view) => view.cards * gainShare(it, view)),
  'pauses.lifeShare': pause('ratio', "`pauses.share`, but at most the wasted share of the job's life", gainShare),
  'pauses.regularity': pause(
    'ratio',
    'the shortest time between the starts of two pauses divided by the longest stretch in which no pause began',
    (it) => it.regularity,
  ),
  'pauses.writeRate': pause('bytesPerSecond', "the job's write rate in its quietest pause", (it) => it.writeRate),
  'pauses.writeContrast': pause(
    'number',
    '`pauses.writeRate` divided by the rate between pauses',
    (it) => it.writeContrast,
  ),
  'pauses.writtenBytes': pause('bytes', 'estimate of the bytes written in one pause', (it) => it.writeRate * it.length),
};
