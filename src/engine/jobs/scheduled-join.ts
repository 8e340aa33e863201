import { groupBy } from '../../util/statistics.js';
import { MINUTE } from '../../util/time.js';
import { type Fleet, type FleetNode, schedulableDevices, shortName } from '../telemetry/fleet.js';
import { type JobOnNode, type Placement, placeJobs } from './placement.js';
import { type Allocation, addAllocation, addDeviceTime, addHints, type Registry, type Run } from './run.js';
import type { Schedule } from './schedule.js';

/** A schedule older than this no longer says which job holds which device. */
export const SCHEDULE_LASTS = 5 * MINUTE;

/** A scheduler that has not said how a run ended after this long is not expected to. */
export const ENDING_KNOWN_WITHIN = 6 * MINUTE;

/** Finds a node by the scheduler's name for it, with or without its domain. */
export function nodeFinder(fleet: Fleet, cluster: string): (name: string) => FleetNode | undefined {
  const byShortName = new Map<string, FleetNode | undefined>();
  for (const node of fleet.nodesIn(cluster)) {
    if (node.devices.length === 0) continue;
    const name = shortName(node.info.name);
    byShortName.set(name, byShortName.has(name) ? undefined : node);
  }
  return (name) => {
    const exact = fleet.node(cluster, name);
    if (exact?.devices.length) return exact;
    const similar = byShortName.get(shortName(name));
    return similar && name.includes('.') && similar.info.name.includes('.') ? undefined : similar;
  };
}

function listRuns(registry: Registry, schedule: Schedule): Map<string, JobOnNode[]> {
  const { cluster, at } = schedule;
  const jobs: JobOnNode[] = [];
  for (const { identity, places, nodeIds, ...terms } of schedule.running) {
    const { id, startedAt } = identity;
    const known = registry.runsOf(cluster, id).find((run) => run.scheduled && run.declaredStart === startedAt);
    const run = known ?? registry.start(cluster, identity, startedAt);
    run.identity = identity;
    run.scheduled = { from: run.scheduled?.from ?? at, to: at, places, listed: true, nodeIds, ...terms };
    run.endedAt = undefined;
    run.ending = undefined;
    for (const place of places) {
      const { pod } = place;
      const ids = pod ? [`${pod.namespace}/${pod.name}`, pod.uid] : [id, ...nodeIds];
      jobs.push({ run, place, ids });
    }
  }
  return groupBy(jobs, ({ place }) => place.node);
}

/** A job that is being cleaned up is listed nowhere, so how its run ended may be learnt only some polls later. */
function endUnlistedRuns(registry: Registry, schedule: Schedule): void {
  const finished = new Map(schedule.finished.map((job) => [job.id, job]));
  const queued = new Map(schedule.pending.map((job) => [job.id, job]));
  for (const run of registry.runs.values()) {
    const { scheduled, cluster, identity } = run;
    if (cluster !== schedule.cluster || !scheduled || scheduled.to === schedule.at) continue;
    const isLatest = registry.runsOf(cluster, identity.id).at(-1) === run;
    const isOpen = isLatest && !run.outcome && !scheduled.requeued && schedule.at - scheduled.to <= ENDING_KNOWN_WITHIN;
    if (!scheduled.listed && !isOpen) continue;
    const end = finished.get(identity.id);
    if (scheduled.listed) endScheduledRun(run, Math.min(schedule.at, Math.max(scheduled.to, end?.endedAt ?? 0)));
    run.outcome = end?.outcome;
    run.ending = end?.outcome === 'completed' ? undefined : (end?.ending ?? scheduled.stopping);
    if (end || !queued.has(identity.id)) continue;
    scheduled.requeued = true;
    const lost = schedule.nodes.find(
      ({ name, drained }) => drained && scheduled.places.some(({ node }) => node === name),
    );
    run.ending ??= queued.get(identity.id)?.stoppedBy ?? { reason: 'requeued', node: lost?.name };
  }
}

export function endScheduledRun(run: Run, at: number): void {
  if (run.scheduled) Object.assign(run.scheduled, { listed: false, to: at });
  run.endedAt = at;
  for (const allocation of run.allocations)
    if (!allocation.over) Object.assign(allocation, { over: true, to: Math.round(at) });
}

function allocationFor(
  { run, place }: JobOnNode,
  { deviceState, jobs }: Placement,
  now: number,
  watchedFrom: number,
): Allocation {
  const start = place.pod?.startedAt ?? run.identity.startedAt;
  const { allocations, device } = deviceState;
  let allocation = allocations.find((other) => other.run === run && !other.over && other.startedAt >= start);
  const earlier = allocations.filter((other) => other !== allocation && other.over && !other.shared);
  const resumed = earlier.some((other) => other.run === run && other.to > start);
  allocation ??= Object.assign(addAllocation(run, deviceState, now, now), { startedAt: resumed ? now : start });
  const seenFrom = Math.min(watchedFrom, device.info.firstSeenAt);
  const since = Math.max(allocation.startedAt, seenFrom, ...earlier.map(({ to }) => to));
  run.stale ||= Math.round(since) < allocation.from;
  allocation.from = Math.min(allocation.from, Math.round(since));
  allocation.to = now;
  allocation.role = place.pod?.role;
  // A job that requested part of a GPU has only that part, even while it is alone on it.
  allocation.shared ||= place.shared || jobs.filter((job) => job.run === run).length > 1;
  return allocation;
}

/**
 * Brings every allocation in the cluster up to the schedule's time. `previousAt` is the time of the schedule before it, and
 * `watchedFrom` that of the cluster's first.
 */
export function joinSchedule(
  registry: Registry,
  fleet: Fleet,
  schedule: Schedule,
  { previousAt, watchedFrom }: { previousAt: number; watchedFrom: number },
): void {
  const now = Math.round(schedule.at);
  const since = now - previousAt <= SCHEDULE_LASTS ? Math.round(previousAt) : now;
  const jobsByNode = listRuns(registry, schedule);
  endUnlistedRuns(registry, schedule);

  const findNode = nodeFinder(fleet, schedule.cluster);
  const gpusByNode = new Map(schedule.nodes.map(({ name, gpus }) => [name, gpus]));
  for (const name of new Set([...gpusByNode.keys(), ...jobsByNode.keys()])) {
    const node = findNode(name);
    if (!node) continue;
    const deviceStates = schedulableDevices(node).map((device) => registry.stateOf(device));
    for (const placement of placeJobs(deviceStates, jobsByNode.get(name) ?? [], gpusByNode.get(name), schedule)) {
      const { deviceState, free, doubt } = placement;
      // A suspended job keeps its GPUs, but their idleness is not its owner's doing.
      const active = placement.jobs.filter(({ run }) => !run.scheduled?.suspended);
      const continues = (run: Run, start: number): boolean =>
        active.some(({ run: other, place }) => other === run && start >= (place.pod?.startedAt ?? 0));
      for (const allocation of deviceState.allocations)
        if (allocation.run.scheduled && !continues(allocation.run, allocation.startedAt)) allocation.over = true;
      for (const job of active) {
        allocationFor(job, placement, now, watchedFrom);
        for (const use of deviceState.evidence.usedBy ?? []) {
          if (use.id === undefined || job.ids.includes(use.id)) addHints(job.run, use.hints);
        }
      }
      if (free) addDeviceTime(deviceState, 'free', since, now);
      // A job that started between two polls found the device free.
      const takenAt = Math.min(...deviceState.allocations.filter(({ over }) => !over).map(({ from }) => from));
      if (active.length > 0 && takenAt > since) addDeviceTime(deviceState, 'free', since, takenAt);
      if (doubt) addDeviceTime(deviceState, 'doubts', since, now);
      deviceState.doubt = doubt;
    }
  }
  // An allocation that was not extended is on a node that left the schedule, or a device that left its node.
  for (const { cluster, allocations } of registry.runs.values()) {
    if (cluster === schedule.cluster) for (const allocation of allocations) allocation.over ||= allocation.to < now;
  }
}
