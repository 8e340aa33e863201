import { DAY, MINUTE } from '../util/time.js';
import { JobViews } from './job-views.js';
import { lastHeldAt } from './jobs/run.js';
import { RECONNECT_TIME, State } from './state.js';
import { firstOpenMinuteAt, sealMinutes } from './usage/usage-records.js';

/** A pass over a large fleet costs nearly as much for one minute as for three. The tracks have no room for more. */
const LARGE_FLEET_SEALS_EVERY = 3;

function sealUpTo(state: State, to: number, { endsEverything = false } = {}): void {
  const { fleet, registry, firstOpenMinute: from } = state;
  if (to <= from) return;
  state.firstOpenMinute = to;
  if (from === 0) return;

  const views = new JobViews(state);
  const sealed = sealMinutes(fleet, registry, state.sealedUsage, from, to);
  const hasEnded = sealed.filter(({ endedAt }) => endedAt !== undefined || !state.awaitsAgents);
  for (const run of endsEverything ? [...registry.runs.values()] : hasEnded) {
    run.endedAt ??= lastHeldAt(run);
    state.finishedJobs.push(views.summary(run));
    state.finalFindings.delete(run.key);
    state.progress.runs.delete(run.key);
    state.profiles.delete(run.key);
    registry.remove(run);
  }
  for (const device of fleet.forget(state.now, (held) => registry.stateOf(held).allocations.length > 0)) {
    registry.deviceStates.delete(device);
  }
  // Only the service, which has listened since some time, has a config that says which schedulers there are.
  if (state.listeningSince > 0) state.clusters.dropLostSchedulers(state.now, state.listeningSince);
  state.clusters.forgetEmpty(state.now);
}

/** Moves the core's time forward, and seals the minutes that no report can change any more. */
export function advance(state: State, time: number): void {
  if (state.settings.isLive && state.now > 0 && time - state.now > RECONNECT_TIME) {
    state.listeningSince = time;
    state.lastGapFrom = state.now;
  }
  state.now = Math.max(state.now, time);
  const due = firstOpenMinuteAt(state.now);
  sealUpTo(state, state.settings.isLive && state.hasLargeFleet ? due - (due % LARGE_FLEET_SEALS_EVERY) : due);
}

/**
 * Returns an empty state at an earlier time, for a core that a wrong clock has moved ahead. Sealed minutes cannot be
 * reopened, so the old state is sealed whole for the ledger, and running jobs are found anew from their next reports.
 */
export function startOver(old: State, time: number): State {
  sealUpTo(old, firstOpenMinuteAt(old.now + DAY), { endsEverything: true });
  const state = new State(old.settings);
  const { sealedUsage, finishedJobs, lastGapFrom = Number.POSITIVE_INFINITY } = old;
  // The minutes before the wrong step have been counted, and a report that is sent again must not count twice.
  const countedUntil = lastGapFrom <= time ? Math.ceil(lastGapFrom / MINUTE) : 0;
  const firstOpenMinute = Math.max(firstOpenMinuteAt(time), countedUntil);
  for (const [key, best] of old.progress.best.byKey) state.progress.best.byKey.set(key, best);
  return Object.assign(state, { sealedUsage, finishedJobs, firstOpenMinute, now: time, listeningSince: time });
}
