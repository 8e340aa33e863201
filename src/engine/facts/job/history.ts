import { sum } from '../../../util/statistics.js';
import { DAY, HOUR } from '../../../util/time.js';
import type { Peaks, Run } from '../../jobs/run.js';
import { peakThrough } from '../../usage/minutes.js';
import type { EvaluationContext } from '../evaluation-context.js';
import type { FactGroup } from '../fact.js';
import { jobFact as fact, factFrom, type JobView } from './job-view.js';

const HOURS_FOR_A_DAY = 20;
/** A server is sized to be this busy in its busiest hour, which leaves room for bursts. */
const SERVING_LOAD = 0.7;

/** A run's highest one-minute value since it started, including the current minute. */
export function lifePeak(run: Run, name: keyof Peaks, { state, endMinute }: EvaluationContext): number | undefined {
  return peakThrough(run, name, state.firstOpenMinute, endMinute + 2);
}

function lastDay({ run, context }: JobView): { busy: number; busiestHour: number; busiestGpus: number } | undefined {
  const hours = run.hours.filter((row) => row.measuredHours > 0 && row.hour > context.now - DAY - 2 * HOUR);
  if (hours.length < HOURS_FOR_A_DAY) return undefined;
  return {
    busy: sum(hours.map((row) => row.busyHours)) / sum(hours.map((row) => row.measuredHours)),
    busiestHour: Math.max(...hours.map((row) => row.busyHours / row.measuredHours)),
    busiestGpus: Math.max(...hours.map((row) => row.busyHours)),
  };
}

function gpusNeeded(view: JobView): number | undefined {
  const day = view.once(lastDay);
  return day && Math.max(1, Math.ceil(day.busiestGpus / view.device.share / SERVING_LOAD));
}

function replicas(view: JobView): { now: number; needed: number } | undefined {
  const now = view.independent ? view.run.scheduled?.places.length : undefined;
  const gpus = gpusNeeded(view);
  if (!now || gpus === undefined) return undefined;
  return { now, needed: Math.min(now, Math.ceil(gpus / (view.run.scheduled?.places[0]?.gpus || 1))) };
}

const day = factFrom(lastDay);
const replica = factFrom(replicas);

export const HISTORY_FACTS: FactGroup<JobView> = {
  'life.peakBusy': fact('ratio', 'highest one-minute duty of any GPU since the job started', (view) =>
    lifePeak(view.run, 'busy', view.context),
  ),
  'life.peakActivity': fact('ratio', 'highest one-minute activity of any GPU since the job started', (view) =>
    lifePeak(view.run, 'work', view.context),
  ),
  'life.peakTensor': fact('ratio', 'highest one-minute tensor activity of any GPU since the job started', (view) =>
    lifePeak(view.run, 'tensor', view.context),
  ),
  'life.peakPowerShare': fact('ratio', 'highest one-minute power of any GPU so far, as a share of its limit', (view) =>
    lifePeak(view.run, 'powerShare', view.context),
  ),
  'day.busy': day('ratio', 'mean duty over the last day; unknown with under 20 hours of readings', (it) => it.busy),
  'day.busiestHour': day('ratio', 'mean duty in the busiest hour of the last day', (it) => it.busiestHour),
  'day.gpusNeeded': fact('number', 'GPUs needed to be at most 70% busy in the busiest hour of the day', gpusNeeded),
  'day.replicas': replica('number', 'replicas that the job has now; unknown in its first 20 hours', (it) => it.now),
  'day.replicasNeeded': replica('number', 'replicas that would provide `day.gpusNeeded`', (it) => it.needed),
};
