import { DAY, MINUTE } from '../util/time.js';
import { JobViews } from './job-views.js';
import { type Allocation, type DeviceState, dropAllocation, ENDING_SPREAD, lastHeldAt, type Run } from './jobs/run.js';
import { RECONNECT_TIME, State } from './state.js';
import { hostUseThrough } from './usage/host-use.js';
import { peakThrough, type Stretch } from './usage/minutes.js';
import { addTotals, measuredHours } from './usage/totals.js';
import { firstOpenMinuteAt, unseenTime } from './usage/usage-records.js';
import { atOnce, type Steps } from './yielder.js';

/** A pass over the fleet costs nearly as much for one minute as for three. The tracks have no room for more. */
const MOST_MINUTES_AT_ONCE = 3;
/** Steps are counted in the work of judging a device. */
const DEVICES_SEALED_FOR_ONE_JUDGED = 4;

const PEAKS = ['busy', 'work', 'tensor', 'powerShare', 'memoryBytes'] as const;

function credit(allocation: Allocation, { hour, totals }: Stretch): void {
  const { run } = allocation;
  const measured = measuredHours(totals);
  addTotals(run.totals, totals);
  allocation.busyHours += totals.busySum;
  allocation.measuredHours += measured;
  let row = run.hours.findLast((other) => other.hour === hour);
  if (!row) {
    row = { hour, busyHours: 0, measuredHours: 0 };
    run.hours = run.hours.filter((other) => other.hour > hour - DAY).concat(row);
  }
  row.busyHours += totals.busySum;
  row.measuredHours += measured;
}

function dropIntervalsUpTo(deviceState: DeviceState, end: number): void {
  const { free, doubts, reserved = [] } = deviceState;
  if (doubts.length > 0 && doubts.every((doubt) => doubt.to <= end)) deviceState.doubt = undefined;
  for (const intervals of [free, doubts, reserved]) while (intervals[0] && intervals[0].to <= end) intervals.shift();
}

/** Adds the devices' minutes `from` to `to` to the sealed usage, and to their runs' totals and peaks. */
function* sealReadings(state: State, from: number, to: number): Steps {
  const { fleet, registry, sealedUsage } = state;
  for (const node of fleet.nodes.values()) {
    for (const stretch of sealedUsage.addNode(node, registry, from, to, true))
      if (stretch.allocation) credit(stretch.allocation, stretch);
    for (const device of node.devices) dropIntervalsUpTo(registry.stateOf(device), to * MINUTE);
    state.sealing?.done.add(node);
    yield node.devices.length / DEVICES_SEALED_FOR_ONE_JUDGED;
  }
  // A reader takes the higher of these and the open minutes, so it does not matter which runs are done.
  for (const run of registry.runs.values()) {
    for (const name of PEAKS) {
      const peak = peakThrough(run, name, from, to);
      if (peak !== undefined && peak !== run.peaks[name]) run.peaks[name] = peak;
    }
    run.host = hostUseThrough(run, from, to);
    yield run.allocations.length / DEVICES_SEALED_FOR_ONE_JUDGED;
  }
}

/** Adds the runs' time on nodes that have never reported, and trims the runs. Returns those that are now fully sealed. */
function sealRuns({ fleet, registry, sealedUsage }: State, from: number, to: number): Run[] {
  const end = to * MINUTE;
  const unseenOf = unseenTime(fleet);
  const complete: Run[] = [];
  for (const run of registry.runs.values()) {
    const unseen = unseenOf(run, from, to);
    sealedUsage.addUnseen(run, unseen);
    for (const { totals } of unseen) addTotals(run.totals, totals);
    const last = lastHeldAt(run);
    const spent = (allocation: Allocation): boolean =>
      allocation.over && allocation.to <= end && allocation.to < last - ENDING_SPREAD;
    for (const allocation of run.allocations.filter(spent)) dropAllocation(allocation);
    while (run.causes.length > 1 && (run.causes[1]?.from ?? end) < end) run.causes.shift();
    if (last <= end && !run.scheduled?.listed) complete.push(run);
  }
  return complete;
}

function* sealUpTo(state: State, to: number, { endsEverything = false } = {}): Steps {
  const { fleet, registry, firstOpenMinute: from } = state;
  if (to <= from) return;
  state.sealing = { to, done: new Set() };
  try {
    if (from > 0) yield* sealReadings(state, from, to);
  } finally {
    // If it threw, sealing the same minutes again would count some of them twice.
    state.firstOpenMinute = to;
    state.sealing = undefined;
  }
  if (from === 0) return;

  const views = new JobViews(state);
  const hasEnded = sealRuns(state, from, to).filter(({ endedAt }) => endedAt !== undefined || !state.awaitsAgents);
  for (const run of endsEverything ? [...registry.runs.values()] : hasEnded) {
    run.endedAt ??= lastHeldAt(run);
    state.finishedJobs.push(views.summary(run));
    state.finalFindings.delete(run.key);
    state.progress.runs.delete(run.key);
    state.profiles.delete(run.key);
    registry.remove(run);
    yield run.allocations.length;
  }
  for (const device of fleet.forget(state.now, (held) => registry.stateOf(held).allocations.length > 0)) {
    registry.forgetDevice(device);
  }
  // Only the service, which has listened since some time, has a config that says which schedulers there are.
  if (state.listeningSince > 0) state.clusters.dropLostSchedulers(state.now, state.listeningSince);
  state.clusters.forgetEmpty(state.now);
}

function sealedAt(state: State, time: number): number {
  const due = firstOpenMinuteAt(Math.max(state.now, time));
  const { isLive, isHistory } = state.settings;
  return isHistory || (isLive && state.hasLargeFleet) ? due - (due % MOST_MINUTES_AT_ONCE) : due;
}

export const sealsAt = (state: State, time: number): boolean => sealedAt(state, time) > state.firstOpenMinute;

/** Moves the core's time forward. Returns the steps that seal the minutes which no report can change any more. */
export function advance(state: State, time: number): Steps | undefined {
  if (state.settings.isLive && state.now > 0 && time - state.now > RECONNECT_TIME) {
    state.listeningSince = time;
    state.lastGapFrom = state.now;
  }
  state.now = Math.max(state.now, time);
  return sealsAt(state, time) ? sealUpTo(state, sealedAt(state, time)) : undefined;
}

/**
 * Returns an empty state at an earlier time, for a core that a wrong clock has moved ahead. Sealed minutes cannot be
 * reopened, so the old state is sealed whole for the ledger, and running jobs are found anew from their next reports.
 */
export function startOver(old: State, time: number): State {
  atOnce(sealUpTo(old, firstOpenMinuteAt(old.now + DAY), { endsEverything: true }));
  const state = new State(old.settings);
  const { sealedUsage, finishedJobs, lastGapFrom = Number.POSITIVE_INFINITY } = old;
  // The minutes before the wrong step have been counted, and a report that is sent again must not count twice.
  const countedUntil = lastGapFrom <= time ? Math.ceil(lastGapFrom / MINUTE) : 0;
  const firstOpenMinute = Math.max(firstOpenMinuteAt(time), countedUntil);
  for (const [key, best] of old.progress.best.byKey) state.progress.best.byKey.set(key, best);
  return Object.assign(state, { sealedUsage, finishedJobs, firstOpenMinute, now: time, listeningSince: time });
}
