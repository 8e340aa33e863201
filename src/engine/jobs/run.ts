import type { Recap } from '../recap/recap.js';
import type { Device } from '../telemetry/device.js';
import { addTotals, emptyTotals, type Totals } from '../usage/totals.js';
import { briefOf, type JobBrief, type JobIdentity, workloadKey } from './identity.js';
import type { JobEnding, JobOutcome, Place, RunTerms } from './schedule.js';
import type { JobTraits, StatedTraits } from './traits.js';

export interface Interval {
  from: number;
  to: number;
}

/** A run's time on one device. */
export interface Allocation extends Interval {
  run: Run;
  deviceState: DeviceState;
  /** When this device's share of the work began, if later than the run: a new pod, process or resumption. */
  startedAt: number;
  role?: string;
  /** The scheduler hands out parts of this device. */
  shared?: boolean;
  /** The run no longer has the device. */
  over: boolean;
  /** These cover the sealed minutes only. */
  busyHours: number;
  measuredHours: number;
  /** The consecutive idle minutes at the end of the sealed ones, and whether that idle stretch lasts an hour. */
  idleMinutes: number;
  longIdle: boolean;
}

/** What a node last said of a device's holders and users, to check the scheduler against. Absent lists are unknown. */
export interface Evidence {
  heldAt?: number;
  heldBy?: string[];
  usedAt?: number;
  usedBy?: { pid?: number; memoryBytes?: number; id?: string; user?: string; startedAt?: number; hints?: string[] }[];
}

/** A device with its recent allocations. Time that is in none of its intervals is unattributed. */
export interface DeviceState {
  device: Device;
  allocations: Allocation[];
  free: Interval[];
  /** The intervals in which a scheduler's reservation pod had it, for pods that each have a fraction of it. */
  reserved?: Interval[];
  /** The intervals in which allocation and use disagreed; `doubt` says how. */
  doubts: Interval[];
  doubt?: string;
  evidence: Evidence;
}

/** The highest one-minute values on any one device. */
export interface Peaks {
  busy?: number;
  work?: number;
  tensor?: number;
  powerShare?: number;
  memoryBytes?: number;
}

/** The most that a run used, and was allowed, on any one node or in any one pod. */
export interface HostUse {
  /** A mean over five minutes, so that a burst at start-up does not set it. */
  cores?: number;
  coresAllowed?: number;
  memoryBytes?: number;
  memoryLimitBytes?: number;
}

/** An interval in which one rule's finding was the run's leading one, so that its waste is attributed to that rule. */
export interface Cause {
  rule: string;
  from: number;
  to?: number;
  /** The share of the run's time that the fix promised, when the rule last held. */
  recoverableShare: number;
}

/** The stored part of a run. A run is one execution of a job: a requeued job has several. */
export interface RunRecord {
  key: string;
  cluster: string;
  identity: JobIdentity;
  /** The start as its sender gave it, which tells two runs of one id apart. */
  declaredStart?: number;
  /** `declaredStart` corrected for the error of the sender's clock, if it had one. */
  correctedStart?: number;
  /** Set if a token that is tied to this node began the run. The run then has only this node's devices. */
  node?: string;
  /** Another node had reported the same job. Nothing vouches that they belong together, so this part is not judged. */
  isPart?: boolean;
  hints: string[];
  stated?: StatedTraits;
  scheduled?: Interval &
    RunTerms & { places: Place[]; listed: boolean; suspended: boolean; requeued?: boolean; nodeIds?: string[] };
  endedAt?: number;
  outcome?: JobOutcome;
  ending?: JobEnding;
  /** Taken as the run ends, since its readings are gone by the time that it is sealed. */
  recap?: Recap;
  /** These cover the sealed minutes only. */
  totals: Totals;
  peaks: Peaks;
  host?: HostUse;
  hours: { hour: number; busyHours: number; measuredHours: number }[];
  causes: Cause[];
  /** The run stalled together with unrelated jobs at `since`, and is not judged until `heldUntil` or its recovery. */
  siteStall?: { since: number; heldUntil: number; recoversAbove: number };
}

export interface Run extends RunRecord {
  allocations: Allocation[];
  /** The run must be judged again, because its readings or allocations have changed. */
  stale: boolean;
  /** When a late report about the run last arrived. */
  backfilledAt: number;
  /** These two only save time: the evaluator's notes, and the traits for as long as the hints and the name stay. */
  screenNotes?: number[];
  knownTraits?: { traits: JobTraits; hints: number; name: string | undefined };
  /** Set only for a sweep, which stands for these short runs. A sweep is not stored and has no usage records. */
  trials?: Run[];
}

export const briefOfRun = ({ key, cluster, identity }: Run): JobBrief =>
  briefOf({ key, cluster, workload: workloadKey(cluster, identity), ...identity });

export const overlap = (a: Interval, b: Interval): number => Math.min(a.to, b.to) - Math.max(a.from, b.from);

export function shareCovered(window: Interval, intervals: readonly Interval[]): number {
  let covered = 0;
  for (const interval of intervals) covered += Math.max(0, overlap(interval, window));
  return covered / (window.to - window.from);
}

/** Adds to a list of intervals, joining those that are at most `bridge` apart. */
export function addInterval(intervals: Interval[], from: number, to: number, bridge = 0): void {
  const last = intervals.at(-1);
  if (last && from >= last.from && from <= last.to + bridge) {
    last.to = Math.max(last.to, to);
    return;
  }
  const touches = (other: Interval): boolean => other.from <= to + bridge && other.to >= from - bridge;
  const joined = intervals.filter(touches);
  const merged = { from: Math.min(from, ...joined.map((i) => i.from)), to: Math.max(to, ...joined.map((i) => i.to)) };
  const kept = [...intervals.filter((other) => !touches(other)), merged].sort((a, b) => a.from - b.from);
  intervals.splice(0, intervals.length, ...kept);
}

/** Most devices have no free time or doubts, and share this list until they do. */
const NO_INTERVALS: Interval[] = [];

/** Where no scheduler is polled, devices may never have any. */
export const NO_EVIDENCE: Evidence = Object.freeze({});

export function addDeviceTime(
  deviceState: DeviceState,
  kind: 'free' | 'doubts' | 'reserved',
  from: number,
  to: number,
  bridge = 0,
): void {
  const intervals = deviceState[kind];
  if (intervals?.length) addInterval(intervals, from, to, bridge);
  else deviceState[kind] = [{ from, to }];
}

export function lastHeldAt(run: Run): number {
  return run.allocations.reduce((latest, allocation) => Math.max(latest, allocation.to), run.scheduled?.to ?? 0);
}

/** Allocations of one job that end within this many seconds count as ending together. */
export const ENDING_SPREAD = 300;

/** The allocations that the run has now, or had when it ended. */
export function currentAllocations(run: Run): Allocation[] {
  const open = run.allocations.filter((allocation) => !allocation.over);
  if (open.length > 0) return open;
  const end = lastHeldAt(run);
  const last = run.allocations.filter(({ to }) => to >= end - ENDING_SPREAD);
  return [...new Map(last.map((allocation) => [allocation.deviceState, allocation])).values()];
}

export function gpusHeld(run: Run): number {
  return run.scheduled?.places.reduce((gpus, place) => gpus + place.gpus, 0) ?? currentAllocations(run).length;
}

const MAX_HINTS = 32;
const SMALL_JOB = 16;

export type SavedDeviceState = Omit<DeviceState, 'device' | 'allocations'> & {
  allocations: (Omit<Allocation, 'run' | 'deviceState'> & { run: string })[];
};

/** Every run that still has usage outside the ledger, and the recent allocations of every device. */
export class Registry {
  readonly runs = new Map<string, Run>();
  /** How many devices have a state. */
  deviceCount = 0;
  private readonly runsById = new Map<string, Map<string, Run[]>>();

  /** `stated` applies to every run. */
  constructor(private readonly stated?: StatedTraits) {}

  stateOf(device: Device): DeviceState {
    if (device.state) return device.state as DeviceState;
    const state = { device, allocations: [], free: NO_INTERVALS, doubts: NO_INTERVALS, evidence: NO_EVIDENCE };
    device.state = state;
    this.deviceCount++;
    return state;
  }

  forgetDevice(device: Device): void {
    if (device.state) this.deviceCount--;
    device.state = undefined;
  }

  running(): Run[] {
    return [...this.runs.values()].filter(({ endedAt }) => endedAt === undefined);
  }

  runsOf(cluster: string, id: string): readonly Run[] {
    return this.runsById.get(cluster)?.get(id) ?? [];
  }

  start(cluster: string, identity: JobIdentity, declaredStart: number | undefined, node?: string): Run {
    const stem = `${cluster}/${identity.id}/${Math.round(declaredStart ?? identity.startedAt)}${node ? `@${node}` : ''}`;
    let key = stem;
    for (let copy = 2; this.runs.has(key); copy++) key = `${stem}.${copy}`;
    const sealed = { totals: emptyTotals(), peaks: {}, hours: [], causes: [] };
    return this.restoreRun({ key, cluster, identity, declaredStart, node, hints: [], stated: this.stated, ...sealed });
  }

  remove(run: Run): void {
    for (const allocation of [...run.allocations]) dropAllocation(allocation);
    this.runs.delete(run.key);
    this.unlist(run);
  }

  hasRunsIn(cluster: string): boolean {
    return this.runsById.has(cluster);
  }

  /** The run keeps its key, and so its findings and its messages. */
  moveRun(run: Run, cluster: string): void {
    this.unlist(run);
    run.cluster = cluster;
    this.list(run);
  }

  saveRun(run: Run): RunRecord {
    const { allocations, stale, backfilledAt, screenNotes, knownTraits, ...record } = run;
    return record;
  }

  restoreRun(record: RunRecord): Run {
    // The spread comes last: V8 gives an object that begins with a spread its own hidden class, which slows reads.
    const run: Run = {
      allocations: [],
      stale: true,
      backfilledAt: 0,
      screenNotes: undefined,
      knownTraits: undefined,
      // These come later in a run's life, and adding them then would give it another hidden class.
      endedAt: undefined,
      recap: undefined,
      host: undefined,
      siteStall: undefined,
      ...record,
      totals: addTotals(emptyTotals(), record.totals),
    };
    this.runs.set(run.key, run);
    this.list(run);
    return run;
  }

  saveDeviceState(device: Device): SavedDeviceState {
    const { device: _device, allocations, ...rest } = this.stateOf(device);
    const saved = allocations.map(({ run, deviceState: _, ...allocation }) => ({ run: run.key, ...allocation }));
    return { allocations: saved, ...rest };
  }

  /** Restore the runs first, since a saved allocation refers to its run by key. */
  restoreDeviceState(device: Device, { allocations, ...rest }: SavedDeviceState): void {
    const deviceState = Object.assign(this.stateOf(device), rest);
    for (const kind of ['free', 'doubts'] as const) if (rest[kind].length === 0) deviceState[kind] = NO_INTERVALS;
    if (Object.keys(rest.evidence).length === 0) deviceState.evidence = NO_EVIDENCE;
    for (const saved of allocations) {
      const run = this.runs.get(saved.run);
      if (run) Object.assign(addAllocation(run, deviceState, saved.from, saved.to), saved, { run });
    }
  }

  private list(run: Run): void {
    const byId = this.runsById.get(run.cluster) ?? new Map<string, Run[]>();
    this.runsById.set(run.cluster, byId.set(run.identity.id, this.runsOf(run.cluster, run.identity.id).concat(run)));
  }

  private unlist(run: Run): void {
    const byId = this.runsById.get(run.cluster);
    const others = this.runsOf(run.cluster, run.identity.id).filter((other) => other !== run);
    if (others.length > 0) byId?.set(run.identity.id, others);
    else byId?.delete(run.identity.id);
    if (byId?.size === 0) this.runsById.delete(run.cluster);
  }
}

export function addAllocation(run: Run, deviceState: DeviceState, from: number, to: number): Allocation {
  // V8 would keep any fields that come from a spread in a second object.
  const allocation: Allocation = {
    run,
    deviceState,
    from,
    to,
    startedAt: 0,
    role: undefined,
    shared: undefined,
    over: false,
    busyHours: 0,
    measuredHours: 0,
    idleMinutes: 0,
    longIdle: false,
  };
  // `push` would make V8 reserve room for 17 elements on every device and in every small job.
  if (run.allocations.length < SMALL_JOB) run.allocations = run.allocations.concat(allocation);
  else run.allocations.push(allocation);
  deviceState.allocations = deviceState.allocations.concat(allocation);
  run.stale = true;
  return allocation;
}

export function dropAllocation(allocation: Allocation): void {
  allocation.run.allocations.splice(allocation.run.allocations.indexOf(allocation), 1);
  allocation.deviceState.allocations.splice(allocation.deviceState.allocations.indexOf(allocation), 1);
}

export function addHints(run: Run, hints: readonly string[] | undefined): void {
  if (!hints) return;
  for (const hint of hints) if (!run.hints.includes(hint) && run.hints.length < MAX_HINTS) run.hints.push(hint);
}
