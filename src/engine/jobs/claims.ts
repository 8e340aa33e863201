import { HOUR, MINUTE, minuteOf } from '../../util/time.js';
import type { Fleet, Observation } from '../telemetry/fleet.js';
import type { GpuProcess, Holder, ReportedJob } from '../telemetry/report.js';
import { type Claim, conflictOf, runFor } from './claimed-runs.js';
import { isJobHolder } from './placeholders.js';
import {
  type Allocation,
  addAllocation,
  addDeviceTime,
  addHints,
  type DeviceState,
  dropAllocation,
  type Interval,
  lastHeldAt,
  type Registry,
  type Run,
} from './run.js';
import { hintsOfPod } from './traits.js';

// Joins jobs to devices where no scheduler is polled. A claim is what a report says about who has a device.

/** A job that a report names again within this time is taken to have had the device throughout. */
const NAMED_BRIDGE = HOUR;
/** Processes come and go within a job, but a GPU left empty for longer than this was given up. */
const PROCESS_BRIDGE = 1.5 * MINUTE;
const UNNAMED_LIMIT = 10 * MINUTE;
/** A job's label may drop out for this many minutes of readings, and they are still the job's. */
const MOST_UNNAMED_MINUTES = 5;
/** The limit within the unsealed hour. Only a sender that makes up a new job for each report comes near it. */
const MOST_ALLOCATIONS_ON_DEVICE = 512;

/** `4821` or `team1/train-0`. */
export const holderId = (holder: Holder): string =>
  'slurmJob' in holder ? holder.slurmJob : `${holder.namespace}/${holder.pod}`;

export const processOwnerId = (process: GpuProcess): string | undefined =>
  process.slurmJob ?? process.sluid ?? process.podUid;

function reportedClaim(job: ReportedJob, { clockCorrection }: Observation): Claim {
  const declaredStart = job.startedAt;
  if (declaredStart === undefined) return { job, scheduler: 'reported', bridge: NAMED_BRIDGE };
  // The start may come from the sender's wrong clock or a scheduler's right one. Taking the later keeps the grace.
  const startedAt = declaredStart + Math.max(0, clockCorrection);
  const correctedStart = clockCorrection === 0 ? undefined : declaredStart + clockCorrection;
  return { job, scheduler: 'reported', startedAt, declaredStart, correctedStart, bridge: NAMED_BRIDGE };
}

const ownerAmong = (processes: readonly GpuProcess[]): string | undefined =>
  (processes.find(({ user }) => user !== 'root') ?? processes[0])?.user;

function holderClaim(holder: Holder, processes: readonly GpuProcess[] | undefined): Claim {
  const id = holderId(holder);
  const hints = processes?.flatMap((process) => process.hints ?? []);
  if ('pod' in holder) {
    const { pod: name, namespace, container } = holder;
    const job = { id, name, namespace, team: namespace, hints: [...(hints ?? []), ...hintsOfPod(name, container)] };
    return { job, scheduler: 'kubernetes', bridge: NAMED_BRIDGE };
  }
  const user = holder.user ?? (processes && ownerAmong(processes.filter(({ slurmJob }) => slurmJob === id)));
  return { job: { id, user, partition: holder.partition, hints }, scheduler: 'slurm', bridge: NAMED_BRIDGE };
}

function processClaims(processes: readonly GpuProcess[], { device, clockCorrection }: Observation): Claim[] {
  const claims = new Map<string, Claim>();
  for (const process of processes) {
    const user = process.user ?? (process.uid === undefined ? undefined : String(process.uid));
    const container = user === 'root' ? process.container?.slice(0, 12) : undefined;
    const id = processOwnerId(process) ?? `${container ?? user ?? 'unknown'}@${device.info.node}`;
    const scheduler = process.podUid ? 'kubernetes' : processOwnerId(process) ? 'slurm' : 'host';
    // The user inside a pod, or root inside a container, is nobody on this cluster.
    const owner = scheduler === 'kubernetes' || container ? undefined : user;
    const workStart = process.startedAt === undefined ? undefined : process.startedAt + clockCorrection;
    const claim = claims.get(id);
    if (claim) {
      if (claim.job.user === 'root') claim.job.user = owner ?? 'root';
      claim.job.hints = [...(claim.job.hints ?? []), ...(process.hints ?? [])];
      if (workStart !== undefined) claim.workStart = Math.min(workStart, claim.workStart ?? workStart);
    } else {
      const job = { id, user: owner, name: process.command, hints: process.hints };
      claims.set(id, { job, scheduler, startedAt: workStart, bridge: PROCESS_BRIDGE, workStart });
    }
  }
  return [...claims.values()];
}

/** Returns undefined when the report says nothing about who has the device. */
function claimsOf(observation: Observation): Claim[] | undefined {
  const { job, holders, processes } = observation.report;
  if (job) return [reportedClaim(job, observation)];
  if (!holders) return processes && processClaims(processes, observation);
  const only = holders.length === 1 ? holders[0] : undefined;
  if (only && isJobHolder(only)) return [holderClaim(only, processes)];
  return holders.filter(isJobHolder).map((holder) => holderClaim(holder, processes));
}

/** Whether another job had the device during a gap, or the device reported for long without naming this run. */
function wasElsewhere({ allocations, device }: DeviceState, run: Run, gap: Interval): boolean {
  if (allocations.some((other) => other.run !== run && other.from >= gap.from && other.to <= gap.to)) return true;
  let unnamed = 0;
  for (let minute = minuteOf(gap.from) + 1; minute < minuteOf(gap.to); minute++) {
    if (device.secondsSeen(minute) > 0 && ++unnamed > MOST_UNNAMED_MINUTES) return true;
  }
  return false;
}

function extendAllocation(run: Run, deviceState: DeviceState, { from, to }: Observation, claim: Claim): Allocation {
  // A process that began before a gap in the reports shows that the job kept the device during the gap.
  const began = Math.min(from, claim.workStart ?? from);
  let allocation: Allocation | undefined;
  for (let at = 0; at < deviceState.allocations.length; at++) {
    const other = deviceState.allocations[at] as Allocation;
    if (other.run !== run || other.from > to + claim.bridge || other.to < began - claim.bridge) continue;
    const gap = { from: Math.min(other.to, to), to: Math.max(other.from, began) };
    if (gap.from < gap.to && wasElsewhere(deviceState, run, gap)) continue;
    if (allocation) dropAllocation(deviceState.allocations[at--] as Allocation);
    allocation ??= other;
    allocation.from = Math.min(allocation.from, other.from, from);
    allocation.to = Math.max(allocation.to, other.to, to);
  }
  return allocation ?? addAllocation(run, deviceState, from, to);
}

/** `mayBeFree` is false where a scheduler that we do not poll may have handed out an empty GPU. */
export function applyClaims(registry: Registry, observation: Observation, mayBeFree: boolean): void {
  const claims = claimsOf(observation);
  const deviceState = registry.stateOf(observation.device);
  if (claims?.length === 0 && mayBeFree) addDeviceTime(deviceState, 'free', observation.from, observation.to);
  if (claims?.length && deviceState.allocations.length >= MOST_ALLOCATIONS_ON_DEVICE) {
    addDeviceTime(deviceState, 'doubts', observation.from, observation.to, MINUTE);
    deviceState.doubt = `${MOST_ALLOCATIONS_ON_DEVICE} jobs were named on one GPU within an hour; keep each job's id and startedAt fixed`;
    return;
  }
  for (const claim of claims ?? []) {
    const run = runFor(registry, claim, observation);
    const allocation = extendAllocation(run, deviceState, observation, claim);
    allocation.role = claim.job.role ?? allocation.role;
    allocation.startedAt = Math.max(allocation.startedAt, claim.workStart ?? 0);
    addHints(run, claim.job.hints);
    if (observation.report.shared || claim.job.hints?.includes('mps')) allocation.shared = true;
    const conflict = conflictOf(registry, run, claim, observation);
    if (!conflict) continue;
    addDeviceTime(deviceState, 'doubts', observation.from, observation.to);
    deviceState.doubt = conflict;
  }
}

function hasMovedOn(allocation: Allocation, fleet: Fleet, sealedUntil: number): boolean {
  const { allocations, free, device } = allocation.deviceState;
  const { cluster, node, namedByJob, lastSeenAt } = device.info;
  // A sender that names jobs may leave a device out once its job has ended.
  const heardUntil = namedByJob ? (fleet.node(cluster, node)?.info.lastSeenAt ?? lastSeenAt) : lastSeenAt;
  const later = allocation.to + PROCESS_BRIDGE;
  return (
    allocation.to <= sealedUntil ||
    Math.max(heardUntil, lastSeenAt) > allocation.to + UNNAMED_LIMIT ||
    (free.at(-1)?.to ?? 0) > later ||
    allocations.some((other) => other !== allocation && (other.from >= allocation.to || other.to > later))
  );
}

/** Works out whether a run has ended. Silence alone ends it only once no late report could still arrive. */
export function settleClaimedRun(run: Run, fleet: Fleet, sealedUntil: number): void {
  for (const allocation of run.allocations) allocation.over = hasMovedOn(allocation, fleet, sealedUntil);
  run.endedAt = run.allocations.every((allocation) => allocation.over) ? lastHeldAt(run) : undefined;
}
