import { insert } from '../../util/statistics.js';
import { DAY, MINUTE } from '../../util/time.js';
import type { Fleet, Observation } from '../telemetry/fleet.js';
import { applyClaims } from './claims.js';
import { type Fragmentation, findFragmentation } from './fragmentation.js';
import { isReserved } from './placeholders.js';
import { noteEvidence } from './placement.js';
import { addDeviceTime, type Registry } from './run.js';
import type { FinishedJob, Schedule } from './schedule.js';
import { endScheduledRun, joinSchedule, SCHEDULE_LASTS } from './scheduled-join.js';
import { findStrandings, type Stranding } from './stranding.js';

/** What is known of a cluster beyond its nodes and jobs. It is plain data, and is stored as it is. */
export interface Cluster {
  name: string;
  /** The latest schedule, without its running and finished jobs, which are kept as runs. */
  schedule?: Omit<Schedule, 'running' | 'finished'>;
  /** The jobs that the latest schedule lists as ended, some of which were too short to become runs. */
  finished?: FinishedJob[];
  firstScheduledAt?: number;
  /** Since when some job has waited for capacity without a break. */
  queuedSince?: number;
  fragmented: (Fragmentation & { since: number })[];
  strandings?: (Stranding & { since: number })[];
  /** The cluster's processes run under a scheduler that is not polled, so an empty GPU may still be allocated. */
  hasUnpolledScheduler?: boolean;
  /** Its scheduler is now polled under another name. `heardAt` is when a report last came under the old one. */
  renamed?: { to: string; heardAt: number };
}

/** Joins jobs to devices in each cluster: by its scheduler where one is polled, otherwise by the nodes' reports. */
export class Clusters {
  readonly all = new Map<string, Cluster>();

  constructor(
    private readonly fleet: Fleet,
    private readonly registry: Registry,
    private readonly scheduled: readonly string[],
  ) {}

  named(name: string): Cluster {
    return this.all.get(name) ?? insert(this.all, name, { name, fragmented: [] });
  }

  /** Whether the config has a scheduler for it. */
  isPolled(name: string): boolean {
    return this.scheduled.includes(name);
  }

  /** The name under which a report for this cluster counts. */
  presentName(name: string, now: number): string {
    const renamed = this.all.get(name)?.renamed;
    if (!renamed || this.isPolled(name)) return name;
    renamed.heardAt = now;
    return renamed.to;
  }

  /** Forgets the clusters that have no scheduler, node or run left. */
  forgetEmpty(now: number): void {
    const inhabited = new Set<string>();
    for (const { info } of this.fleet.nodes.values()) inhabited.add(info.cluster);
    for (const { name, renamed } of this.all.values()) {
      const isUsed = inhabited.has(name) || this.isScheduled(name) || this.registry.hasRunsIn(name);
      if (!isUsed && (!renamed || now - renamed.heardAt > DAY)) this.all.delete(name);
    }
  }

  isScheduled(name: string): boolean {
    return this.isPolled(name) || this.all.get(name)?.schedule !== undefined;
  }

  /** Forgets schedulers that were removed from the config, whose jobs would otherwise be running for ever. */
  dropLostSchedulers(now: number, listeningSince: number): void {
    // One that has not answered yet may be a lost one under a new name.
    const isAwaited = (name: string): boolean => !this.all.get(name)?.schedule;
    if (now - listeningSince <= SCHEDULE_LASTS && this.scheduled.some(isAwaited)) return;
    for (const { name, schedule } of this.all.values()) {
      if (!schedule || this.isPolled(name) || now - schedule.at <= SCHEDULE_LASTS) continue;
      this.all.set(name, { name, fragmented: [] });
      for (const run of this.registry.runs.values()) {
        if (run.cluster === name && run.scheduled?.listed) endScheduledRun(run, run.scheduled.to);
      }
    }
  }

  /** Moves a cluster whose scheduler has left the config to the name under which the same scheduler first answers. */
  followRename({ cluster: name, at, nodes, running }: Schedule): void {
    if (this.all.get(name)?.schedule || !this.isPolled(name)) return;
    const listed = new Set(nodes.map((node) => node.name));
    const isSame = ({ name: former, schedule }: Cluster): boolean => {
      if (!schedule || this.isPolled(former)) return false;
      if (schedule.nodes.filter((node) => listed.has(node.name)).length > schedule.nodes.length / 2) return true;
      return running.some(({ identity: { id, startedAt } }) =>
        this.registry.runsOf(former, id).some(({ declaredStart }) => declaredStart === startedAt),
      );
    };
    const old = [...this.all.values()].find(isSame);
    if (!old) return;
    for (const run of this.registry.runs.values()) if (run.cluster === old.name) this.registry.moveRun(run, name);
    for (const node of this.fleet.nodesIn(old.name))
      if (!this.fleet.node(name, node.info.name)) this.fleet.moveNode(node, name);
    for (const { renamed } of this.all.values()) if (renamed?.to === old.name) renamed.to = name;
    this.all.set(name, { ...old, name });
    this.all.set(old.name, { name: old.name, fragmented: [], renamed: { to: name, heardAt: at } });
  }

  applyObservation(observation: Observation): void {
    const { device, report } = observation;
    const cluster = this.named(device.info.cluster);
    const reserved = isReserved(report);
    if (reserved) {
      const deviceState = this.registry.stateOf(device);
      addDeviceTime(deviceState, 'reserved', observation.from, observation.to, MINUTE);
    }
    const isScheduled = cluster.schedule !== undefined || this.isPolled(cluster.name);
    // Without a scheduler there is nothing to check, but a fix may still name one of the processes.
    if (isScheduled || report.processes) noteEvidence(this.registry.stateOf(device), observation);
    if (isScheduled || reserved) return;
    cluster.hasUnpolledScheduler ||= report.processes?.some(({ slurmJob, sluid }) => slurmJob ?? sluid);
    applyClaims(this.registry, observation, !cluster.hasUnpolledScheduler || report.holders !== undefined);
  }

  applySchedule(schedule: Schedule): void {
    const cluster = this.named(schedule.cluster);
    const previousAt = cluster.schedule?.at ?? 0;
    if (schedule.at <= previousAt) return;
    cluster.renamed = undefined;
    cluster.firstScheduledAt ??= schedule.at;
    joinSchedule(this.registry, this.fleet, schedule, { previousAt, watchedFrom: cluster.firstScheduledAt });

    const { running: _running, finished, ...kept } = schedule;
    cluster.schedule = kept;
    cluster.finished = finished;
    const queued = schedule.pending.some((job) => job.waitsForCapacity);
    cluster.queuedSince = queued ? (cluster.queuedSince ?? schedule.at) : undefined;
    const before = new Map(cluster.fragmented.map(({ job, since }) => [job.id, since]));
    cluster.fragmented = findFragmentation(schedule)
      .map((found) => ({ ...found, since: before.get(found.job.id) ?? schedule.at }))
      .sort((a, b) => a.since - b.since);
    const stranding = new Map(cluster.strandings?.map(({ job, since }) => [job?.id, since]));
    cluster.strandings = findStrandings(schedule).map((found) => ({
      since: stranding.get(found.job?.id) ?? schedule.at,
      ...found,
    }));
  }
}
