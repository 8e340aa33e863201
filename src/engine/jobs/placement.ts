import { ownCopy } from '../../util/objects.js';
import { MINUTE } from '../../util/time.js';
import type { Observation } from '../telemetry/fleet.js';
import type { GpuProcess } from '../telemetry/report.js';
import { isClaimedBy } from './claimed-gpus.js';
import { holderId, processOwnerId } from './claims.js';
import { type DeviceState, type Evidence, NO_EVIDENCE, type Run } from './run.js';
import type { GpuOrder, Place, Schedule } from './schedule.js';

/** Nodes and the scheduler are read at different times, so they may disagree for this long after a job starts. */
const SKEW = MINUTE;
const EVIDENCE_LASTS = 3 * MINUTE;

/** What the scheduler gave a job on one node, with every id by which the node may know the job. */
export interface JobOnNode {
  run: Run;
  place: Place;
  ids: readonly string[];
}

export interface Placement {
  deviceState: DeviceState;
  jobs: JobOnNode[];
  /** The device is known to be unallocated. */
  free: boolean;
  /** How the scheduler's allocation and the device's use disagree, in words for operators. */
  doubt?: string;
}

/** The node's devices in the order of Slurm's GRES indexes, where that can be known. */
function inGresOrder(
  deviceStates: readonly DeviceState[],
  gresCount: number | undefined,
  order: GpuOrder,
): DeviceState[] | undefined {
  const infos = deviceStates.map(({ device }) => device.info);
  if (infos.some(({ gpuInstance }) => gpuInstance !== undefined)) return undefined;
  if (gresCount !== undefined && gresCount !== deviceStates.length) return undefined;
  const sortedBy = (number: 'index' | 'minor'): DeviceState[] | undefined =>
    infos.every((info) => info[number] !== undefined)
      ? deviceStates.toSorted((a, b) => (a.device.info[number] ?? 0) - (b.device.info[number] ?? 0))
      : undefined;
  const [byPci, byMinor] = [sortedBy('index'), sortedBy('minor')];
  if (order !== 'auto') return order === 'pci' ? byPci : byMinor;
  return byPci?.every((deviceState, position) => deviceState === byMinor?.[position]) ? byPci : undefined;
}

export function freshEvidence(
  { evidence }: DeviceState,
  now: number,
): Pick<DeviceState['evidence'], 'heldBy' | 'usedBy'> {
  const fresh = (at: number | undefined): boolean => at !== undefined && now - at <= EVIDENCE_LASTS;
  return {
    heldBy: fresh(evidence.heldAt) ? evidence.heldBy : undefined,
    usedBy: fresh(evidence.usedAt) ? evidence.usedBy : undefined,
  };
}

/** The kubelet and exporters name a pod with admin access on every GPU that it watches, so that is no evidence. */
const holdersAmong = (onNode: readonly JobOnNode[], heldBy: readonly string[] = []): JobOnNode[] =>
  onNode.filter(({ ids, place }) => !place.hasAdminAccess && heldBy.some((id) => ids.includes(id)));

function disagreement({ deviceState, jobs }: Placement, onNode: readonly JobOnNode[], now: number): string | undefined {
  const { heldBy = [], usedBy = [] } = freshEvidence(deviceState, now);
  // What a node said before a job started says nothing against that job.
  const readAt = Math.min(now, Math.max(deviceState.evidence.heldAt ?? 0, deviceState.evidence.usedAt ?? 0));
  const settled = (job: JobOnNode): boolean => readAt - (job.place.pod ?? job.run.identity).startedAt > SKEW;
  if (!jobs.every(settled)) return undefined;
  const holders = jobs.map(({ run }) => `job ${run.identity.id}`).join(' and ') || 'no job';
  const about = `GPU ${deviceState.device.label} is allocated to ${holders}`;
  const isHolder = (other: JobOnNode | undefined): boolean => jobs.some(({ run }) => run === other?.run);

  // An MPS server works for the jobs on the GPU, from a pod or an account of its own.
  const uses = usedBy.filter(({ hints }) => !hints?.includes('mps'));
  const users = uses.map(({ id }) => onNode.find(({ ids }) => id !== undefined && ids.includes(id)));
  for (const other of [...holdersAmong(onNode, heldBy), ...users]) {
    if (other && settled(other) && !isHolder(other)) return `${about}, but job ${other.run.identity.id} is on it`;
  }
  if (jobs.length === 0) return undefined;
  for (const { id, user, startedAt = 0 } of uses) {
    if (now - startedAt <= SKEW || onNode.some(({ ids }) => id !== undefined && ids.includes(id))) continue;
    if (id !== undefined) return `${about}, but a process of ${id}, which holds nothing here, is on it`;
    // A job's own containers and SSH sessions sit outside its cgroup.
    const own = user === undefined || user === 'root' || jobs.some(({ run }) => run.identity.user === user);
    if (!own) return `${about}, but ${user} runs a process on it`;
  }
  return undefined;
}

/** Which job holds each of a node's devices, checked against what the node itself sees. */
export function placeJobs(
  deviceStates: readonly DeviceState[],
  onNode: readonly JobOnNode[],
  gpusOnNode: number | undefined,
  schedule: Schedule,
): Placement[] {
  const indexed = onNode.length > 0 && onNode.every(({ place }) => place.indexes !== undefined);
  const ordered = indexed ? inGresOrder(deviceStates, gpusOnNode, schedule.gpuOrder ?? 'auto') : undefined;
  const takesAll = ({ place }: JobOnNode): boolean =>
    !place.shared && place.gpus >= Math.max(deviceStates.length, gpusOnNode ?? 0);
  const wholeNode = onNode.length === 1 && onNode.every(takesAll);

  // The kubelet's list is complete, so a pod does not hold a device just because one of its processes is on it. But it
  // may lack DRA's devices, and an exporter may name only a monitor that has admin access to them.
  const allHeldBy = deviceStates.flatMap((deviceState) => freshEvidence(deviceState, schedule.at).heldBy ?? []);
  const listed = schedule.scheduler === 'kubernetes' ? holdersAmong(onNode, allHeldBy) : [];
  const mayBeUnlisted = (job: JobOnNode): boolean =>
    Boolean(job.place.hasAdminAccess || (job.place.claimed && !listed.includes(job)));

  const jobsOf = (deviceState: DeviceState, position: number): JobOnNode[] => {
    if (wholeNode) return [...onNode];
    if (ordered) return onNode.filter(({ place }) => place.indexes?.includes(position));
    const claimants = onNode.filter(({ place }) => isClaimedBy(place, deviceState, deviceStates));
    if (claimants.length > 0) return claimants;
    const { heldBy, usedBy = [] } = freshEvidence(deviceState, schedule.at);
    const holders = holdersAmong(onNode, heldBy);
    if (holders.length > 0) return holders;
    const kubeletSays = schedule.scheduler === 'kubernetes' && heldBy !== undefined;
    const candidates = kubeletSays && !onNode.some(({ place }) => place.shared) ? onNode.filter(mayBeUnlisted) : onNode;
    const users = candidates.filter(({ ids }) => usedBy.some(({ id }) => id !== undefined && ids.includes(id)));
    if (users.length > 0) return users;
    // An allocation does not move, so a device stays with the job whose process was once seen on it.
    const kept = ({ run, place }: JobOnNode): boolean =>
      deviceState.allocations.some(
        (allocation) =>
          allocation.run === run && !allocation.over && allocation.startedAt >= (place.pod?.startedAt ?? 0),
      );
    return candidates.filter(kept);
  };

  const placements: Placement[] = (ordered ?? deviceStates).map((deviceState, at) => ({
    deviceState,
    jobs: jobsOf(deviceState, at),
    free: false,
  }));
  const found = (job: JobOnNode): number => placements.filter(({ jobs }) => jobs.includes(job)).length;
  const allFound = Boolean(ordered) || onNode.every((job) => found(job) >= job.place.gpus);
  for (const placement of placements) {
    placement.free = allFound && placement.jobs.length === 0;
    placement.doubt = disagreement(placement, onNode, schedule.at);
    const greedy = placement.jobs.find((job) => found(job) > Math.ceil(job.place.gpus));
    if (greedy && !wholeNode) placement.doubt ??= `job ${greedy.run.identity.id} is on more GPUs than it was given`;
  }
  // One GPU in the wrong place means that the numbering may be wrong for all of them.
  const misnumbered = ordered && !wholeNode && placements.find(({ doubt }) => doubt?.includes(', but job '))?.doubt;
  if (misnumbered) for (const placement of placements) placement.doubt = misnumbered;
  return placements;
}

/** Only our agent gives hints. */
const hintsOf = ({ hints, command }: GpuProcess): string[] | undefined =>
  hints ?? (command?.includes('nvidia-cuda-mps') ? ['mps'] : undefined);

type UsingProcess = NonNullable<Evidence['usedBy']>[number];

function areSame<T>(a: T[] | undefined, b: T[] | undefined, isSame: (a: T, b: T) => boolean = Object.is): boolean {
  return a && b ? a.length === b.length && a.every((item, at) => isSame(item, b[at] as T)) : a === b;
}

const isSameProcess = (a: UsingProcess, b: UsingProcess): boolean =>
  a.pid === b.pid && a.id === b.id && a.user === b.user && a.startedAt === b.startedAt && areSame(a.hints, b.hints);

/**
 * Keeps a node's latest report of a device's holders and processes, to check the next schedule against. Lists that
 * have not changed stay, since a new one for each device and post would fill the old generation with garbage.
 */
export function noteEvidence(deviceState: DeviceState, { report, to, clockCorrection }: Observation): void {
  if (deviceState.evidence === NO_EVIDENCE) deviceState.evidence = {};
  const { evidence } = deviceState;
  const heldBy = report.job ? [report.job.id] : report.holders?.map(holderId);
  if (heldBy && to >= (evidence.heldAt ?? 0)) {
    evidence.heldAt = to;
    if (!areSame(heldBy, evidence.heldBy)) evidence.heldBy = ownCopy(heldBy);
  }
  if (report.processes && to >= (evidence.usedAt ?? 0)) {
    evidence.usedAt = to;
    const usedBy = report.processes.map((process) => ({
      pid: process.pid,
      memoryBytes: process.memoryBytes,
      id: processOwnerId(process),
      user: process.user,
      startedAt: process.startedAt === undefined ? undefined : process.startedAt + clockCorrection,
      hints: hintsOf(process),
    }));
    const known = evidence.usedBy;
    if (!known || !areSame(usedBy, known, isSameProcess)) evidence.usedBy = ownCopy(usedBy);
    else for (const [at, process] of known.entries()) process.memoryBytes = usedBy[at]?.memoryBytes;
  }
}
