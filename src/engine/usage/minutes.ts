import { HOUR, MINUTE, minuteOf } from '../../util/time.js';
import type { Allocation, Cause, DeviceState, Interval, Peaks, Run } from '../jobs/run.js';
import { type Activity, IDLE_LEVEL } from '../telemetry/activity.js';
import { activityOf } from '../telemetry/activity-cache.js';
import { COLUMN_STARTS } from '../telemetry/activity-columns.js';
import { signalId } from '../telemetry/signals.js';
import { emptyTotals, type Totals, type Use } from './totals.js';

// This file applies the waste metric to one device's minutes, splitting them into useful, idle and hollow time.

const MEMORY_PEAK = signalId('memoryPeakBytes');
const POWER = signalId('powerWatts');
const LONG_IDLE_MINUTES = 60;

/** A stretch of one device's time with the same labels, within one clock hour. */
export interface Stretch {
  hour: number;
  use: Use;
  allocation: Allocation | undefined;
  cause: string | undefined;
  during: Interval;
  totals: Totals;
}

// These run for every device in every minute, so they use loops: a closure would cost more than the search.

function covers(intervals: readonly Interval[], time: number): boolean {
  for (const { from, to } of intervals) if (from <= time && time < to) return true;
  return false;
}

/** The first start or end of an interval after `time`, or `latest` if that is earlier. */
function nextEdge(intervals: readonly Interval[], time: number, latest: number): number {
  for (const { from, to } of intervals) if (to > time) latest = Math.min(latest, from > time ? from : to);
  return latest;
}

/** Who has the device at `time`, and until when that stays so, but no later than `end`. */
function useAt(
  deviceState: DeviceState,
  time: number,
  end: number,
): Pick<Stretch, 'use' | 'allocation'> & { until: number } {
  const { allocations, free, doubts, reserved } = deviceState;
  let until = nextEdge(allocations, time, nextEdge(free, time, nextEdge(doubts, time, end)));
  if (reserved) until = nextEdge(reserved, time, until);
  if (covers(doubts, time)) return { use: 'unattributed', allocation: undefined, until };
  if (reserved && covers(reserved, time)) return { use: 'shared', allocation: undefined, until };
  let allocation: Allocation | undefined;
  for (const other of allocations) {
    if (other.from > time || other.to <= time) continue;
    allocation ??= other;
    if (other.shared || other.run !== allocation.run) return { use: 'shared', allocation: undefined, until };
  }
  return { use: allocation ? 'held' : covers(free, time) ? 'free' : 'unattributed', allocation, until };
}

/** The work in a job's first or last minute is the job's, also in the seconds before its start and after its end. */
const isPartlyHeld = ({ allocations }: DeviceState, minute: number): boolean =>
  allocations.some(({ from, to }) => from < (minute + 1) * MINUTE && to > minute * MINUTE);

function addMeasured(totals: Totals, hours: number, { busy, efficiency, sm, tensor, dram }: Activity): void {
  totals.useful += efficiency * hours;
  totals.idle += (1 - busy) * hours;
  totals.hollow += (busy - efficiency) * hours;
  totals.busySum += busy * hours;
  if (!Number.isNaN(sm)) {
    totals.smBasis += hours;
    totals.smBasisIdle += (1 - busy) * hours;
    totals.smSum += sm * hours;
  }
  if (!Number.isNaN(tensor)) {
    totals.tensorBasis += hours;
    totals.tensorSum += tensor * hours;
  }
  if (!Number.isNaN(dram)) {
    totals.dramBasis += hours;
    totals.dramSum += dram * hours;
  }
}

function leadingAt(causes: readonly Cause[], time: number): Cause | undefined {
  for (let at = causes.length - 1; at >= 0; at--) {
    const cause = causes[at] as Cause;
    if (cause.from <= time && (cause.to === undefined || time < cause.to)) return cause;
  }
  return undefined;
}

function staysIdleForAnHour(allocation: Allocation, minute: number): boolean {
  if (allocation.to < (minute + LONG_IDLE_MINUTES) * MINUTE) return false;
  for (let ahead = 1; ahead < LONG_IDLE_MINUTES; ahead++) {
    if (!(activityOf(allocation.deviceState.device).at(COLUMN_STARTS.work, minute + ahead) < IDLE_LEVEL)) return false;
  }
  return true;
}

type IdleStreak = Pick<Allocation, 'idleMinutes' | 'longIdle'>;

function extendStreak(streak: IdleStreak, allocation: Allocation, minute: number, idle: boolean): void {
  if (!idle || streak.idleMinutes === 0) streak.longIdle = idle && staysIdleForAnHour(allocation, minute);
  streak.idleMinutes = idle ? streak.idleMinutes + 1 : 0;
}

/** Splits a device's minutes `from` to `to` into stretches. When `sealing`, its allocations keep their idle streaks. */
export function stretchesOf(deviceState: DeviceState, from: number, to: number, sealing: boolean): Stretch[] {
  const { device } = deviceState;
  const stretches: Stretch[] = [];
  const end = to * MINUTE;
  const activities = activityOf(device).prepare(from, to);
  for (let time = from * MINUTE; time < end; ) {
    const { use: baseUse, allocation, until } = useAt(deviceState, time, end);
    const streak =
      allocation && (sealing ? allocation : { idleMinutes: allocation.idleMinutes, longIdle: allocation.longIdle });
    const causes = allocation?.run.causes.length ? allocation.run.causes : undefined;
    let stretch: Stretch | undefined;
    while (time < until) {
      const minute = minuteOf(time);
      const start = time;
      time = Math.min(until, (minute + 1) * MINUTE);
      const seen = device.secondsSeen(minute, start - minute * MINUTE, time - minute * MINUTE);
      // Time that is neither allocated nor measured is not counted as capacity.
      const seconds = baseUse === 'unattributed' && !covers(deviceState.doubts, start) ? seen : time - start;
      if (seconds === 0) continue;

      const activity = activities.read(minute);
      const { work, busy } = activity;
      const use = baseUse === 'free' && work >= IDLE_LEVEL && !isPartlyHeld(deviceState, minute) ? 'unowned' : baseUse;
      const hour = Math.floor(start / HOUR) * HOUR;
      const leading = causes && leadingAt(causes, start);
      const cause = leading?.rule;
      if (stretch?.hour !== hour || stretch.use !== use || stretch.cause !== cause) {
        stretch = { hour, use, allocation, cause, during: { from: start, to: time }, totals: emptyTotals() };
        stretches.push(stretch);
      }
      stretch.during.to = time;
      const measured = Number.isNaN(busy) ? 0 : seen;
      const hours = (measured * device.share) / HOUR;
      stretch.totals.unmeasured += ((seconds - measured) * device.share) / HOUR;
      if (measured > 0) addMeasured(stretch.totals, hours, activity);
      if (leading) stretch.totals.recoverable += leading.recoverableShare * hours;
      if (allocation && streak) extendStreak(streak, allocation, minute, work < IDLE_LEVEL);
      if (streak?.longIdle) stretch.totals.longIdle += (1 - busy) * hours;
    }
  }
  return stretches;
}

function hasNeighbourIn({ deviceState, run }: Allocation, minute: number): boolean {
  for (const other of deviceState.allocations)
    if (other.run !== run && other.from < (minute + 1) * MINUTE && other.to > minute * MINUTE) return true;
  return false;
}

/** The minutes of an allocation within `from` to `to`, less any that it shares with the job before or after. */
export function ownMinutes(allocation: Allocation, from: number, to: number): Interval {
  const first = minuteOf(allocation.from);
  const last = Math.ceil(allocation.to / MINUTE) - 1;
  return {
    from: first < from ? from : hasNeighbourIn(allocation, first) ? first + 1 : first,
    to: last >= to ? to : hasNeighbourIn(allocation, last) ? last : last + 1,
  };
}

/** An allocation's highest one-minute value in the minutes `from` to `to`, or NaN. */
export function peakOf(allocation: Allocation, name: keyof Peaks, from: number, to: number): number {
  const { device } = allocation.deviceState;
  const own = ownMinutes(allocation, from, to);
  if (name === 'memoryBytes') return device.highest(MEMORY_PEAK, own.from, own.to);
  if (name === 'powerShare') return device.highest(POWER, own.from, own.to) / device.powerLimitWatts;
  return activityOf(device).highest(COLUMN_STARTS[name], own.from, own.to);
}

/** A run's peak, raised by its allocations' minutes `from` to `to`. */
export function peakThrough(run: Run, name: keyof Peaks, from: number, to: number): number | undefined {
  let peak = run.peaks[name] ?? -1;
  for (const allocation of run.allocations) {
    const own = peakOf(allocation, name, from, to);
    if (own > peak) peak = own;
  }
  return peak < 0 ? undefined : peak;
}
