import type { Part } from '../hardware/partitions.js';
import type { Finding } from './findings/finding.js';
import type { JobBrief, JobIdentity } from './jobs/identity.js';
import type { HostUse } from './jobs/run.js';
import type { JobEnding, JobOutcome, PendingJob, Quota } from './jobs/schedule.js';
import type { WorkSummary } from './progress/progress.js';
import type { Recap } from './recap/recap.js';
import type { Explanation } from './rules/verdict.js';
import type { SignalName, Signals } from './telemetry/signals.js';
import { type Totals, type UsageRecord, wastedHours } from './usage/totals.js';

// Everything here is plain data, so that it can be stored and any replica can answer from it.

export interface JobSummary extends JobBrief, JobIdentity {
  submittedAt?: number;
  endedAt?: number;
  outcome?: JobOutcome;
  ending?: JobEnding;
  /** A running job has this only in its `JobDetail`, since it is costly to compute. */
  recap?: Recap;
  timeLimit?: number;
  logPath?: string;
  /** The most that it requested on any one node, or for any one pod. */
  requestedCores?: number;
  requestedMemoryBytes?: number;
  /** Devices held, a MIG instance counting as one. */
  gpus: number;
  nodes: number;
  /** Its pods that hold GPUs, on Kubernetes. */
  pods?: number;
  /** How many of its devices have done any work. It is absent unless every one was measured. */
  gpusUsed?: number;
  /** While it runs, the peak of its cores leaves out the last hour. */
  host?: HostUse;
  /** The short name of its most common card, such as `H100`, with its variant where that has a price of its own. */
  model: string;
  /** What it has of each such card, if not all. */
  part?: Part;
  /** Totals since the job started, including the minutes that are not sealed yet. */
  totals: Totals;
  /** GPU-hours that it wastes in an hour, at the rate of the last ten minutes. */
  wastingGpus?: number;
  /** The highest one-minute duty and memory use of any one device since the job started. */
  peakDuty?: number;
  peakMemoryBytes?: number;
  memoryTotalBytes?: number;
  /** How unevenly the job loads the GPUs of a node, its nodes, and its minutes, each from 0 to 1. */
  imbalance: { withinNodes?: number; acrossNodes?: number; overTime?: number };
  /** Open findings that no root cause hides, the leading one first. For an ended job, those open at its end. */
  findings: Finding[];
  /** The steps, samples or tokens that the job has reported. */
  work?: WorkSummary;
  /** The names of a running job's pods, by which its processes may refer to it. */
  aliases?: string[];
}

/** Means over a job's devices for each of the last 60 minutes, oldest first; null is a minute without data. */
export interface Timeline {
  from: number;
  series: Partial<Record<SignalName, (number | null)[]>>;
  /** The timeline includes late readings that the rules have not run on yet. */
  unjudged?: boolean;
}

export interface JobDetail extends JobSummary {
  timeline: Timeline;
  /** Each device's means over the last ten minutes; at most the 64 least busy. */
  devices: { node: string; label: string; role?: string; signals: Signals }[];
  explanations: Explanation[];
}

/** A kind of card or MIG instance that a cluster has. */
export interface GpuOption {
  /** For people: `A30`, `H100 1g.10gb`. */
  name: string;
  migProfile?: string;
  model?: string;
  usableBytes: number;
  teraflops: number;
  /** The scheduler's name for it. */
  gpuType?: string;
  /** The size of a node that has it. */
  node: { gpus: number; cpuCores?: number; memoryBytes?: number };
}

export type JobReadings = Omit<JobDetail, 'explanations'>;

export interface ClusterSummary {
  cluster: string;
  /** When the scheduler last answered; absent without one. */
  scheduledAt?: number;
  pending: PendingJob[];
  /** The partitions that the scheduler's nodes are in. */
  partitions?: string[];
  quotas?: Quota[];
  nodes: number;
  silentNodes: number;
  /** The nodes whose agents have profiling turned on. */
  profilingNodes?: number;
  /** For each card model: its devices, and how many of them reported each signal in the last few minutes. */
  models: { model: string; fullName: string; devices: number; free: number; signals: Signals }[];
  /** The kinds of GPU that a job can ask for, the least powerful first. */
  gpuOptions?: GpuOption[];
  /** Problems for operators: those that senders report, and disagreements between nodes and the scheduler. */
  problems: string[];
}

/** Selects jobs before they are summarised, since each summary reads an hour of the job's readings. */
export type JobFilter = (job: JobIdentity, key: string) => boolean;

export const everyJob: JobFilter = () => true;

/** The present state of the fleet. The leader answers from its core; other replicas from what it stored. */
export interface FleetView {
  /** The job that has wasted most comes first. */
  runningJobs(isWanted?: JobFilter): Promise<JobSummary[]>;
  /** The accounts that have a running job. */
  runningUsers(): Promise<string[]>;
  /** Jobs that have ended but are not yet in the ledger, because late reports may still come. */
  justEndedJobs(isWanted?: JobFilter): Promise<JobSummary[]>;
  jobDetail(key: string): Promise<JobDetail | undefined>;
  /** Includes the findings that a root cause hides. */
  openFindings(): Promise<Finding[]>;
  clusters(): Promise<ClusterSummary[]>;
  /**
   * Usage that is not in the ledger yet: minutes that are not sealed, and those sealed since the last checkpoint.
   * The same array means the same usage.
   */
  pendingUsage(): Promise<readonly UsageRecord[]>;
}

/** What the core hands to the ledger, exactly once. */
export interface Sealed {
  usageRecords: UsageRecord[];
  /** Jobs whose last minute is now sealed. */
  finishedJobs: JobSummary[];
}

export const byMostWasted = (a: JobSummary, b: JobSummary): number =>
  wastedHours(b.totals) - wastedHours(a.totals) || (a.key < b.key ? -1 : 1);

/** For a reader that needs only some of a timeline's signals or of its last minutes, which costs far less. */
export interface TimelinePart {
  signals?: readonly Exclude<SignalName, 'memoryTotalBytes' | 'powerLimitWatts'>[];
  minutes?: number;
  /** The first signal that has readings is enough. */
  anyOne?: boolean;
}
