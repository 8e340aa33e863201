import { MINUTE } from '../util/time.js';
import type { Finding } from './findings/finding.js';
import { Findings } from './findings/lifecycle.js';
import { Clusters } from './jobs/clusters.js';
import { Registry, type Run } from './jobs/run.js';
import type { Schedule } from './jobs/schedule.js';
import type { StatedTraits } from './jobs/traits.js';
import { OwnSubjects } from './own-subjects.js';
import type { Profile } from './profiles/profile.js';
import type { Benchmark } from './progress/baseline.js';
import { Progress } from './progress/progress.js';
import type { Device } from './telemetry/device.js';
import { Fleet, type FleetNode, type Observation } from './telemetry/fleet.js';
import { isLargeFleet } from './telemetry/pace.js';
import { lastJudgedMinuteEnd } from './telemetry/report.js';
import { noteHostMemory } from './usage/host-use.js';
import { strandedUsage } from './usage/stranded.js';
import { UsageRecords } from './usage/usage-records.js';
import type { JobSummary } from './views.js';

export interface CoreSettings {
  /** How long a job may take to start up before it is judged. */
  grace: number;
  /** Clusters whose scheduler is polled. Their jobs come from it alone. */
  scheduledClusters: readonly string[];
  /** The throughput that operators expect of some workloads. */
  benchmarks: readonly Benchmark[];
  /** What `analyze` was told of the jobs in a log. */
  stated: StatedTraits;
  /** Its events come in real time, so a gap between them is an outage of the service. */
  isLive: boolean;
  /** It replays the past, so nobody waits for a minute to be sealed. */
  isHistory: boolean;
  /**
   * Several cores can share the judging of one history, if each is given all the readings. This says whether the
   * owner of a job, a node or a cluster falls to this one.
   */
  judges: (name: string) => boolean;
}

/** After an outage of the service, agents may take this long to try again. */
export const RECONNECT_TIME = 5 * MINUTE;

/** Everything that the core knows. */
export class State {
  readonly fleet = new Fleet();
  readonly registry: Registry;
  readonly clusters: Clusters;
  readonly progress: Progress;
  readonly findings: Findings;
  readonly own: OwnSubjects;
  readonly grace: number;
  /** The latest time of any event or tick. */
  now = 0;
  /** Minutes before this one are sealed: no report can change them any more. */
  firstOpenMinute = 0;
  /** Since when the service has been receiving reports without a break. */
  listeningSince = 0;
  /** Where the time stood before it last leapt ahead. */
  lastGapFrom: number | undefined;

  /** Usage and jobs that are sealed, and that the ledger has not taken yet. */
  sealedUsage = new UsageRecords();
  finishedJobs: JobSummary[] = [];
  /** The findings that were open when each run ended, by the run's key. */
  readonly finalFindings = new Map<string, Finding[]>();

  // The fields below are not stored in a snapshot.
  /** Each sweep is listed under its own key, and under the key of each of its trials. */
  readonly sweeps = new Map<string, Run>();
  /** Each run's latest profile, by the run's key. A new leader sets them again from its own records. */
  readonly profiles = new Map<string, Profile>();
  /** The minute at which the rules' windows ended when every subject was last judged. */
  judgedMinute = 0;
  /** Set while minutes are being sealed, which a reader may interrupt. The nodes that are done are sealed up to `to`. */
  sealing: { to: number; done: Set<FleetNode> } | undefined;
  /** Devices to judge again, because a fault or a late reading has arrived since they were last judged. */
  readonly staleDevices = new Set<Device>();

  constructor(readonly settings: Partial<CoreSettings>) {
    const { grace = 10 * MINUTE, scheduledClusters = [], benchmarks, stated } = settings;
    this.registry = new Registry(stated);
    this.findings = new Findings({ spreadsRefreshes: !settings.isHistory });
    this.own = new OwnSubjects(grace, settings.judges);
    this.grace = grace;
    this.progress = new Progress(benchmarks);
    this.clusters = new Clusters(this.fleet, this.registry, scheduledClusters);
  }

  /** The service has just come back, so silence does not show that a job has ended. */
  get awaitsAgents(): boolean {
    return this.settings.isLive === true && this.now - this.listeningSince < RECONNECT_TIME;
  }

  get hasLargeFleet(): boolean {
    return isLargeFleet(this.registry.deviceCount);
  }

  firstOpenMinuteOf({ info }: Device): number {
    const { sealing, fleet } = this;
    const node = sealing && fleet.node(info.cluster, info.node);
    return node && sealing.done.has(node) ? sealing.to : this.firstOpenMinute;
  }

  /** A run, or the sweep with that key. */
  runOrSweep(key: string): Run | undefined {
    const sweep = this.sweeps.get(key);
    return sweep?.key === key ? sweep : this.registry.runs.get(key);
  }

  applySchedule(schedule: Schedule): void {
    this.clusters.followRename(schedule);
    for (const record of strandedUsage(this.clusters.named(schedule.cluster), this.fleet, schedule.at))
      this.sealedUsage.add(record);
    this.clusters.applySchedule(schedule);
  }

  observe(observation: Observation, receivedAt: number): void {
    const { device, from, to, report } = observation;
    this.clusters.applyObservation(observation);
    if (observation.groups) noteHostMemory(this.registry.stateOf(device), observation);
    if (report.fault || report.xids?.length) this.staleDevices.add(device);
    if (from >= this.judgedMinute * MINUTE) return;
    this.staleDevices.add(device);
    for (const { run } of this.registry.stateOf(device).allocations) {
      run.stale = true;
      if (to < lastJudgedMinuteEnd(receivedAt) * MINUTE - MINUTE) run.backfilledAt = receivedAt;
    }
  }
}
