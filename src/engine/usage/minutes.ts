import { HOUR, MINUTE, minuteOf } from '../../util/time.js';
import type { Allocation, Cause, DeviceState, Interval, Peaks } from '../jobs/run.js';
import { type Activity, IDLE_LEVEL, larger } from '../telemetry/activity.js';
import { activityOf, COLUMN_STARTS } from '../telemetry/activity-cache.js';
import type { Device } from '../telemetry/device.js';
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

const covers = (intervals: readonly Interval[], time: number): boolean =>
  intervals.some(({ from, to }) => from <= time && time < to);

/** Who has the device at `time`, and until when that stays so. */
function useAt(deviceState: DeviceState, time: number): Pick<Stretch, 'use' | 'allocation'> & { until: number } {
  let until = Number.POSITIVE_INFINITY;
  const { reserved = [] } = deviceState;
  for (const intervals of [deviceState.allocations, deviceState.free, deviceState.doubts, reserved]) {
    for (const { from, to } of intervals) if (to > time) until = Math.min(until, from > time ? from : to);
  }
  if (covers(deviceState.doubts, time)) return { use: 'unattributed', allocation: undefined, until };
  if (covers(reserved, time)) return { use: 'shared', allocation: undefined, until };
  const allocations = deviceState.allocations.filter(({ from, to }) => from <= time && time < to);
  const [allocation] = allocations;
  if (!allocation) return { use: covers(deviceState.free, time) ? 'free' : 'unattributed', allocation, until };
  const shared = allocations.some((other) => other.shared || other.run !== allocation.run);
  return shared ? { use: 'shared', allocation: undefined, until } : { use: 'held', allocation, until };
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

// This runs for every device and minute, so it uses a loop: a closure would cost more than the search.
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
    if (!(activityOf(allocation.deviceState.device).read(minute + ahead).work < IDLE_LEVEL)) return false;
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
  for (let time = from * MINUTE; time < end; ) {
    const { use: baseUse, allocation, until } = useAt(deviceState, time);
    const streak =
      allocation && (sealing ? allocation : { idleMinutes: allocation.idleMinutes, longIdle: allocation.longIdle });
    const causes = allocation?.run.causes.length ? allocation.run.causes : undefined;
    let stretch: Stretch | undefined;
    while (time < Math.min(until, end)) {
      const minute = minuteOf(time);
      const start = time;
      time = Math.min(until, (minute + 1) * MINUTE);
      const seen = device.secondsSeen(minute, start - minute * MINUTE, time - minute * MINUTE);
      // Time that is neither allocated nor measured is not counted as capacity.
      const seconds = baseUse === 'unattributed' && !covers(deviceState.doubts, start) ? seen : time - start;
      if (seconds === 0) continue;

      const activity = activityOf(device).read(minute);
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

/** The minutes of an allocation within `from` to `to`, less any that it shares with the job before or after. */
export function ownMinutes(allocation: Allocation, from: number, to: number): Interval {
  const neighbourIn = (minute: number): boolean =>
    allocation.deviceState.allocations.some(
      (other) => other.run !== allocation.run && other.from < (minute + 1) * MINUTE && other.to > minute * MINUTE,
    );
  const first = minuteOf(allocation.from);
  const last = Math.ceil(allocation.to / MINUTE) - 1;
  return {
    from: Math.max(from, neighbourIn(first) ? first + 1 : first),
    to: Math.min(to, neighbourIn(last) ? last : last + 1),
  };
}

/** A device's highest one-minute value in the minutes `from` to `to`, or NaN. */
function peakOf(device: Device, name: keyof Peaks, from: number, to: number): number {
  if (name !== 'memoryBytes' && name !== 'powerShare') return activityOf(device).highest(COLUMN_STARTS[name], from, to);
  const signal = name === 'memoryBytes' ? MEMORY_PEAK : POWER;
  let peak = Number.NaN;
  for (let minute = from; minute < to; minute++) peak = larger(peak, device.read(signal, minute));
  return name === 'memoryBytes' ? peak : peak / device.powerLimitWatts;
}

export function raisePeak(peaks: Peaks, name: keyof Peaks, allocation: Allocation, from: number, to: number): void {
  const minutes = ownMinutes(allocation, from, to);
  const peak = peakOf(allocation.deviceState.device, name, minutes.from, minutes.to);
  if (peak > (peaks[name] ?? -1)) peaks[name] = peak;
}
