import { ownCopy } from '../../util/objects.js';
import { MINUTE } from '../../util/time.js';
import { type Observation, PRESENT_FOR } from '../telemetry/fleet.js';
import { MAX_CLOCK_ERROR, type ReportedJob } from '../telemetry/report.js';
import type { JobIdentity, Scheduler } from './identity.js';
import { type DeviceState, type Interval, lastHeldAt, overlap, type Registry, type Run } from './run.js';

/** What a report says about who has a device. */
export interface Claim {
  /** This may be the report's own object, since copying it for every device and report is slow. */
  job: Omit<JobIdentity, 'startedAt' | 'scheduler'> & Pick<ReportedJob, 'role' | 'hints'>;
  scheduler: Scheduler;
  startedAt?: number;
  declaredStart?: number;
  correctedStart?: number;
  bridge: number;
  /** When the job's first process on this device started. */
  workStart?: number;
}

/** Nodes whose clocks differ, or one node before and after its clock was set, give one start as two times. */
function isSameStart(run: Run, { declaredStart, correctedStart }: Claim): boolean {
  if (run.declaredStart === declaredStart) return true;
  if (run.correctedStart === undefined && correctedStart === undefined) return false;
  const apart = Number(run.correctedStart ?? run.declaredStart) - Number(correctedStart ?? declaredStart);
  return Math.abs(apart) <= MAX_CLOCK_ERROR;
}

const isUid = (user: string): boolean => /^\d+$/.test(user);

/** Whether the id belongs to another user, as when Slurm's ids have started again. */
function isAnothers({ identity: { user: owner } }: Run, { job: { user }, scheduler }: Claim): boolean {
  if (user === undefined || owner === undefined || user === owner) return false;
  // A Slurm job's prolog and containers run as root, and a node that cannot look a user up gives the uid.
  return scheduler !== 'slurm' || (user !== 'root' && owner !== 'root' && isUid(user) === isUid(owner));
}

/** A token that is tied to a node adds to no run of another node, and nobody else adds to the runs that it began. */
function isOpenTo(run: Run, { device: { info }, isTied }: Observation): boolean {
  if (run.node !== undefined) return run.node === info.node;
  return !isTied || run.allocations.some(({ deviceState }) => deviceState.device.info.node === info.node);
}

function continues(run: Run, claim: Claim, observation: Observation): boolean {
  if (!isOpenTo(run, observation) || isAnothers(run, claim)) return false;
  if (claim.declaredStart !== undefined) return isSameStart(run, claim);
  // A user who comes back to a plain host starts a new job.
  const { from } = observation;
  return claim.scheduler !== 'host' || Math.min(from, claim.startedAt ?? from) - lastHeldAt(run) <= claim.bridge;
}

const partId = ({ job }: Claim, { device }: Observation): string => `${job.id}@${device.info.node}`;

function knownRun(registry: Registry, claim: Claim, observation: Observation): Run | undefined {
  const runs = registry.runsOf(observation.device.info.cluster, claim.job.id);
  for (let at = runs.length - 1; at >= 0; at--) if (continues(runs[at] as Run, claim, observation)) return runs[at];
  return runUnderOtherName(registry, claim, observation);
}

function runUnderOtherName(registry: Registry, claim: Claim, observation: Observation): Run | undefined {
  const { device, isTied } = observation;
  const { cluster } = device.info;
  const { id } = claim.job;
  const fits = (run: Run): boolean => continues(run, claim, observation);
  // While a cluster is being renamed, a run may have moved with another of its nodes.
  const hasMoved = (run: Run): boolean => run.cluster !== cluster && run.identity.id === id && fits(run);
  return (
    (isTied ? registry.runsOf(cluster, partId(claim, observation)).findLast(fits) : undefined) ??
    registry.stateOf(device).allocations.findLast(({ run }) => hasMoved(run))?.run
  );
}

function startRun(registry: Registry, claim: Claim, observation: Observation, startedAt: number): Run {
  const { device, from, isTied } = observation;
  const { cluster, node } = device.info;
  const { role: _role, hints: _hints, ...job } = ownCopy(claim.job);
  const runsElsewhere = (other: Run): boolean =>
    !isOpenTo(other, observation) && !isAnothers(other, claim) && lastHeldAt(other) >= from - PRESENT_FOR;
  const isPart = isTied && registry.runsOf(cluster, job.id).some(runsElsewhere);
  if (isPart) job.id = partId(claim, observation);
  const identity = Object.assign(job, { scheduler: claim.scheduler, startedAt });
  const run = registry.start(cluster, identity, claim.declaredStart, isTied ? node : undefined);
  if (claim.correctedStart !== undefined) run.correctedStart = claim.correctedStart;
  if (isPart) run.isPart = true;
  return run;
}

/** The run that a claim is about, which is started if there is none. */
export function runFor(registry: Registry, claim: Claim, observation: Observation): Run {
  const { job, declaredStart } = claim;
  const startedAt = Math.min(claim.startedAt ?? observation.from, observation.to);
  const run = knownRun(registry, claim, observation);
  if (!run) return startRun(registry, claim, observation, startedAt);

  const known = run.identity;
  if (run.declaredStart === undefined || declaredStart !== undefined)
    known.startedAt = Math.min(known.startedAt, startedAt);
  if (known.user === undefined || (known.user === 'root' && job.user !== undefined)) known.user = job.user;
  known.name ??= job.name;
  return run;
}

const spanOf = (run: Run): Interval => ({
  from: run.allocations.reduce((first, { from }) => Math.min(first, from), Number.POSITIVE_INFINITY),
  to: lastHeldAt(run),
});

/** Says so if two users have one id at the same time. What a tied token says casts no doubt on another node's run. */
export function conflictOf(registry: Registry, run: Run, claim: Claim, seen: Observation): DeviceState['doubt'] {
  if (claim.scheduler !== 'reported') return undefined;
  const runs = registry.runsOf(run.cluster, run.identity.id);
  if (runs.length < 2) return undefined;
  const rival = runs.find(
    (other) =>
      other.node === undefined &&
      isAnothers(other, claim) &&
      (claim.declaredStart === undefined || isSameStart(other, claim)) &&
      overlap(spanOf(other), seen) > -MINUTE &&
      overlap(spanOf(other), spanOf(run)) > MINUTE,
  );
  return rival && `job ${run.identity.id} is reported as both ${rival.identity.user}'s and ${claim.job.user}'s`;
}
