import type { DeviceReport, Report, ReportBody, ReportedJob } from '../../src/engine/telemetry/report.js';
import type { SignalName, Signals } from '../../src/engine/telemetry/signals.js';
import { type JobRequest, planJob, type SimulatedJob } from '../../src/offline/simulator/job.js';
import { RESTING, steady } from '../../src/offline/simulator/load.js';
import { buildNodes, type SimulatedNode } from '../../src/offline/simulator/node.js';
import { describeJob, nodeReport } from '../../src/offline/simulator/node-report.js';
import { seedOf } from '../../src/offline/simulator/random.js';
import { KINDS } from '../shared/kinds/all.js';
import { randomJobs } from '../shared/population.js';

export const CLUSTER = 'bench';
export const REPORT_SECONDS = 15;
export const OWNERS = 1000;
export const GPUS_ON_NODE = 8;

const JOB_SECONDS = 4 * 3600;
const PLANTED_EVERY = 32;
const PLANTED = [
  { kind: 'never-started', rule: 'idle-gpus' },
  { kind: 'tiny-kernels', rule: 'low-sm-activity' },
] as const;

export interface Shape {
  gpus: number;
  jobs: number;
  /** The time at which the planted jobs are three hours old. */
  epoch: number;
}

/** `agent` is all that the native agent sends, `common` the signals that every system gets, and `scraped` those by way of an exporter. */
export type Feed = 'agent' | 'common' | 'scraped';

/** A job, and a rule that it breaks. */
export interface Flagged {
  id: string;
  rule: string;
}

export type CommonDevice = DeviceReport & { job: ReportedJob };

/** The waste that is planted at a position in the cluster, if any. */
const plantedAt = (position: number): (typeof PLANTED)[number] | undefined =>
  position % PLANTED_EVERY === 0 ? PLANTED[(position / PLANTED_EVERY) % PLANTED.length] : undefined;

/** The twelve signals that every system is given, and dcgm-exporter's names and units for them. */
export const FIELDS = Object.entries<[name: string, scale: number]>({
  duty: ['DEV_GPU_UTIL', 100],
  memoryUsedBytes: ['DEV_FB_USED', 2 ** -20],
  memoryTotalBytes: ['DEV_FB_TOTAL', 2 ** -20],
  powerWatts: ['DEV_POWER_USAGE', 1],
  engineActive: ['PROF_GR_ENGINE_ACTIVE', 1],
  smActive: ['PROF_SM_ACTIVE', 1],
  smOccupancy: ['PROF_SM_OCCUPANCY', 1],
  tensorActive: ['PROF_PIPE_TENSOR_ACTIVE', 1],
  fp32Active: ['PROF_PIPE_FP32_ACTIVE', 1],
  dramActive: ['PROF_DRAM_ACTIVE', 1],
  pcieTxBytesPerSecond: ['PROF_PCIE_TX_BYTES', 1],
  pcieRxBytesPerSecond: ['PROF_PCIE_RX_BYTES', 1],
}).map(([signal, [name, scale]]) => ({
  signal: signal as SignalName,
  name: `DCGM_FI_${name}`,
  valueIn(signals: Signals): number {
    const value = signals[signal as SignalName] ?? Number.NaN;
    return scale === 1 ? value : Math.round(value * scale);
  },
}));

/**
 * A full cluster of simulated jobs of one size, three in ten of them wasteful. Each lasts four hours and is followed by
 * another, but for the planted ones, which go on. Any process can ask for any time and gets the same readings.
 */
export class Site {
  readonly jobGpus: number;
  readonly nodes: SimulatedNode[];
  /** The last job that was asked for at each position. A position is a range of GPUs that jobs take in turn. */
  private readonly latest: { serial: number; job: SimulatedJob }[] = [];

  constructor(private readonly shape: Shape) {
    const { gpus, jobs } = shape;
    this.jobGpus = gpus / jobs;
    if (gpus % GPUS_ON_NODE !== 0 || !Number.isInteger(this.jobGpus)) {
      throw new Error(`--gpus must be a multiple of ${GPUS_ON_NODE} and of --jobs`);
    }
    this.nodes = buildNodes({ nodes: gpus / GPUS_ON_NODE }, 1);
    this.latest.length = jobs;
  }

  /** The jobs that every system must find, each with its rule. */
  planted(): Flagged[] {
    return [...this.latest.keys()].flatMap((position) => {
      const rule = plantedAt(position)?.rule;
      return rule ? { id: this.jobAt(position, this.shape.epoch).id, rule } : [];
    });
  }

  missedAmong(findings: readonly Flagged[]): Flagged[] {
    const found = new Set(findings.map(({ id, rule }) => `${id} ${rule}`));
    return this.planted().filter(({ id, rule }) => !found.has(`${id} ${rule}`));
  }

  /** A node's report with the twelve signals, and each GPU's job. */
  commonReport(serial: number, at: number, seconds: number): Omit<Report, 'devices'> & { devices: CommonDevice[] } {
    const { slots } = this.node(serial);
    const devices = this.agentReport(serial, at, seconds).devices.map(({ uuid, model, signals: all }, index) => {
      const signals: Signals = {};
      for (const { signal } of FIELDS) signals[signal] = all[signal];
      const { id, user, name, startedAt } = describeJob(slots[index]?.job as SimulatedJob);
      return { uuid, index, model, signals, job: { id, user, name, startedAt } };
    });
    return { at, seconds, devices };
  }

  body(feed: Feed, serial: number, at: number, seconds: number): ReportBody {
    const report: Report =
      feed === 'agent' ? this.agentReport(serial, at, seconds) : this.commonReport(serial, at, seconds);
    if (feed === 'scraped') {
      report.devices = report.devices.map(({ job, ...device }) => ({
        ...device,
        holders: job ? [{ slurmJob: job.id, user: job.user }] : [],
      }));
    }
    const source = feed === 'scraped' ? 'dcgm-exporter' : 'agent';
    return { version: 1, cluster: CLUSTER, node: this.node(serial).name, source, reports: [report] };
  }

  exporterLabels(serial: number, { uuid = '', index, model = '', job }: CommonDevice): Record<string, string> {
    const where = { gpu: String(index), UUID: uuid, modelName: model, Hostname: this.node(serial).name };
    return { ...where, hpc_job: job.id, job_user: job.user ?? '' };
  }

  exporterText(serial: number, at: number): string {
    const { devices } = this.commonReport(serial, at, REPORT_SECONDS);
    const labels = devices.map((device) =>
      Object.entries(this.exporterLabels(serial, device)).map(([name, value]) => `${name}="${value}"`),
    );
    return FIELDS.map(({ name, valueIn }) => {
      const lines = devices.map(({ signals }, index) => `${name}{${labels[index]}} ${valueIn(signals)}\n`);
      return `# TYPE ${name} gauge\n${lines.join('')}`;
    }).join('');
  }

  private node(serial: number): SimulatedNode {
    return this.nodes[serial] as SimulatedNode;
  }

  /** What the native agent would send: about 20 signals for each GPU, its processes and their use of the host. */
  private agentReport(serial: number, at: number, seconds: number): Report {
    const node = this.node(serial);
    for (const [index, slot] of node.slots.entries()) {
      const gpu = serial * GPUS_ON_NODE + index;
      slot.job = this.jobAt(Math.floor(gpu / this.jobGpus), at - seconds / 2);
      slot.rank = gpu % this.jobGpus;
    }
    return nodeReport(node, at, seconds, false);
  }

  private jobAt(position: number, time: number): SimulatedJob {
    const planted = plantedAt(position);
    const firstStart = this.shape.epoch - Math.round(JOB_SECONDS * (planted ? 0.75 : 1 + ((position * 0.618034) % 1)));
    const turn = planted ? 0 : Math.floor((time - firstStart) / JOB_SECONDS);
    const serial = turn * this.shape.jobs + position;
    const latest = this.latest[position];
    if (latest?.serial === serial) return latest.job;

    const seed = seedOf(1, serial);
    const [request] = randomJobs({ seed, count: 1, from: 0, to: 1, owners: OWNERS, gpus: this.jobGpus }) as [
      JobRequest,
    ];
    const job = planJob({ ...request, ...(planted && { kind: planted.kind }) }, KINDS, serial, seed);
    // A planted job has no pauses for checkpoints, so that it can be found at any time.
    if (planted) job.script = steady(job.script(job.wastesFrom, 0) ?? RESTING);
    job.startedAt = firstStart + turn * JOB_SECONDS;
    // The sensors read only how many nodes a job spans.
    job.places.length = Math.ceil(this.jobGpus / GPUS_ON_NODE);
    this.latest[position] = { serial, job };
    return job;
  }
}
