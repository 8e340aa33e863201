import { z } from 'zod';
import { type Clock, HOUR, MINUTE, minuteOf } from '../../util/time.js';
import type { Columns } from './columns.js';
import { possibleSignals, type Signals } from './signals.js';

export const REPORT_LIMITS = {
  reportsInBody: 4000,
  devicesInReport: 1024,
  processesOnDevice: 256,
  idLength: 256,
  textLength: 1024,
  intervalSeconds: HOUR,
};

const id = z.string().min(1).max(REPORT_LIMITS.idLength);
const text = z.string().max(REPORT_LIMITS.textLength);
const count = z.int().min(0);
const time = z.number().min(0).max(1e11, 'expected Unix seconds, not milliseconds');
const jobId = z.preprocess((value) => (typeof value === 'number' ? String(value) : value), id);

const readings = z.custom<object>(
  (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
  'expected an object',
);
const signals = readings.transform(possibleSignals);

/** These describe a job and not its devices. Only their peaks are kept, so they are not among the signals. */
export const HOST_MEMORY = ['hostMemoryBytes', 'hostMemoryLimitBytes'] as const;
/** A cgroup without a limit can give the largest number that it has, which is far above this. */
const MOST_HOST_BYTES = 2 ** 50;

export const isHostMemory = (bytes: unknown): bytes is number =>
  typeof bytes === 'number' && bytes > 0 && bytes <= MOST_HOST_BYTES;

const groupSignals = readings.transform((raw) => {
  const kept: Signals & Partial<Record<(typeof HOST_MEMORY)[number], number>> = possibleSignals(raw);
  for (const name of HOST_MEMORY) {
    const bytes = (raw as Record<string, unknown>)[name];
    if (isHostMemory(bytes)) kept[name] = bytes;
  }
  return kept;
});

export const JOB_KINDS = ['batch', 'interactive', 'serving'] as const;

/** Words such as `pytorch`, `jax`, `nccl`, `vllm`, `jupyter` or `simulation`. */
const hints = z.array(id).max(32);

const job = z.object({
  id: jobId,
  user: text.optional(),
  name: text.optional(),
  startedAt: time.optional(),
  team: text.optional(),
  partition: text.optional(),
  qos: text.optional(),
  namespace: text.optional(),
  kind: z.enum(JOB_KINDS).optional(),
  /** Runs that share this are trials of one workload. */
  sweep: text.optional(),
  /** What this device does in the job; only devices with the same role are compared. */
  role: text.optional(),
  hints: hints.optional(),
});

const slurmHolder = z.object({ slurmJob: jobId, user: text.optional(), partition: text.optional() });
const podHolder = z.object({ namespace: id, pod: id, container: id.optional() });
/** Who holds a device, as its node knows it: from the kubelet, or from an exporter's labels. */
const holder = z.union([slurmHolder, podHolder]);

const gpuProcess = z.object({
  pid: count,
  uid: count.optional(),
  user: text.optional(),
  startedAt: time.optional(),
  command: text.optional(),
  memoryBytes: z.number().min(0).optional(),
  slurmJob: jobId.optional(),
  sluid: id.optional(),
  podUid: id.optional(),
  container: id.optional(),
  hints: hints.optional(),
  /** The key of the entry in `groups` that has the host use of this process's job. */
  group: id.optional(),
});

/** The clock event reasons that indicate a problem. The software power cap is ordinary under full load. */
export const THROTTLE_REASONS = [
  { mask: 0x60, words: 'heat' },
  { mask: 0x80, words: 'the power brake' },
  { mask: 0x08, words: 'a hardware slowdown' },
] as const;

export const isThrottled = (reasons: number): boolean => THROTTLE_REASONS.some(({ mask }) => reasons & mask);

export const DEVICE_FAULTS = ['lost', 'reset-required', 'unresponsive'] as const;

const device = z.object({
  uuid: id.optional(),
  index: count.optional(),
  model: text.optional(),
  /** The N of /dev/nvidiaN. */
  minor: count.optional(),
  pciBusId: id.optional(),
  gpuInstance: count.optional(),
  migProfile: id.optional(),
  migUuid: id.optional(),
  hasNvlink: z.boolean().optional(),
  signals: signals.default({}),
  /** NVML's clock event mask, ORed over the interval. */
  throttleReasons: count.optional(),
  /** XID events within the interval. */
  xids: z.array(count).max(64).optional(),
  fault: z.enum(DEVICE_FAULTS).optional(),
  job: job.nullish(),
  /** Its holders have only fractions of it, so none of them is blamed. */
  shared: z.boolean().optional(),
  // For both lists, absent means unknown and empty means none.
  holders: z.array(holder).max(REPORT_LIMITS.processesOnDevice).optional(),
  processes: z.array(gpuProcess).max(REPORT_LIMITS.processesOnDevice).optional(),
});

const deviceIsNamed: [(named: { uuid?: string; index?: number }) => boolean, { path: string[]; error: string }] = [
  ({ uuid, index }) => uuid !== undefined || index !== undefined,
  { path: ['uuid'], error: 'a device needs a uuid or an index' },
];

const report = z.object({
  at: time,
  seconds: z.number().positive().max(REPORT_LIMITS.intervalSeconds),
  devices: z.array(device.refine(...deviceIsNamed)).max(REPORT_LIMITS.devicesInReport),
  /** Host use of each job on the node, in total: cpuCoresAllowed, cpuCoresUsed, hostMemoryBytes and the like. */
  groups: z
    .array(z.object({ key: id, signals: groupSignals }))
    .max(REPORT_LIMITS.devicesInReport)
    .optional(),
  host: z
    .object({
      cpuCores: count.optional(),
      networkBytesPerSecond: z.number().optional(),
      infinibandBytesPerSecond: z.number().optional(),
    })
    .optional(),
  /** What the sender could not read, in words for an operator. */
  problems: z.array(text).max(64).optional(),
});

export const reportBodySchema = z.object({
  version: z.literal(1),
  cluster: id.default('default'),
  node: id,
  /** Tells two senders on one node apart, such as `agent` and `dcgm-exporter`. */
  source: id.default('agent'),
  sentAt: time.optional(),
  /** What the sender will act on in an answer: `pace`, `compact`, and kinds of task such as `profile`. */
  accepts: z.array(id).max(16).optional(),
  reports: z.array(report).max(REPORT_LIMITS.reportsInBody),
});

/** What the compact body is built from. */
export const REPORT_PARTS = { id, time, job, slurmHolder, podHolder, gpuProcess, device, deviceIsNamed, report };

export type ReportBody = Omit<z.output<typeof reportBodySchema>, 'reports'> & {
  reports: Report[];
  /** Set by the service, never by a sender, if the token is tied to a cluster or a node. `token` tells tokens apart. */
  tie?: { token: string; toNode: boolean };
};
export type Report = z.output<typeof report> & { columns?: Columns };
export type DeviceReport = z.output<typeof device>;
export type ReportedJob = z.output<typeof job>;
export type Holder = z.output<typeof holder>;
export type GpuProcess = z.output<typeof gpuProcess>;
export type JobKind = (typeof JOB_KINDS)[number];
export type DeviceFault = (typeof DEVICE_FAULTS)[number];

export const MAX_LATENESS = HOUR;
export const MAX_CLOCK_ERROR = MINUTE;
/** A minute is judged once the reports that cover its end have had this long to arrive. */
const ARRIVAL_SECONDS = 20;

export const lastJudgedMinuteEnd = (now: number): number => minuteOf(now - ARRIVAL_SECONDS);

/** What to add to a sender's times: nothing, unless its clock is over a minute off. */
export function clockCorrection(body: ReportBody, receivedAt: number): number {
  const error = receivedAt - (body.sentAt ?? receivedAt);
  return Math.abs(error) > MAX_CLOCK_ERROR ? Math.round(error) : 0;
}

/** A report with columns counts for each of its intervals. */
export const countReports = ({ reports }: ReportBody): number =>
  reports.reduce((count, { columns }) => count + (columns?.ends.length ?? 1), 0);

/** The body without the reports that are too late to count, or that claim to be from the future. */
export function withTimelyReports(body: ReportBody, receivedAt: number): ReportBody {
  const senderNow = receivedAt - clockCorrection(body, receivedAt);
  const reports = body.reports.filter(({ at }) => at >= senderNow - MAX_LATENESS && at <= senderNow + MAX_CLOCK_ERROR);
  return reports.length === body.reports.length ? body : { ...body, reports };
}

/** Converts a body's wall times to core time, in place. */
export function toCoreTime(body: ReportBody, clock: Clock): ReportBody {
  if (clock.scale === 1) return body;
  if (body.sentAt !== undefined) body.sentAt = clock.fromWall(body.sentAt);
  for (const report of body.reports) {
    report.at = clock.fromWall(report.at);
    report.seconds *= clock.scale;
    if (report.columns) report.columns.ends = report.columns.ends.map((end) => clock.fromWall(end));
    for (const started of report.devices.flatMap(({ job, processes = [] }) => [job, ...processes])) {
      if (started?.startedAt !== undefined) started.startedAt = clock.fromWall(started.startedAt);
    }
  }
  return body;
}
