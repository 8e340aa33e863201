import { holderId } from '../../engine/jobs/claims.js';
import { type DeviceReport, type Holder, REPORT_LIMITS, type Report } from '../../engine/telemetry/report.js';
import { possibleSignals, type Signals } from '../../engine/telemetry/signals.js';
import { groupBy, insert } from '../../util/statistics.js';
import { MINUTE } from '../../util/time.js';
import type { Labels } from '../exporters/exposition.js';
import { nodeOf, withoutPort } from '../exporters/gpu-series.js';
import { shortName } from '../exporters/node-names.js';
import { type Addition, addToReport } from './job-cpu-report.js';

type Quantity = 'cpuSeconds' | 'periods' | 'throttledPeriods' | 'quota' | 'period' | 'cores' | 'user';

/** cAdvisor's, and the limit from kube-state-metrics, since kube-prometheus drops cAdvisor's `container_spec` series. */
export const CONTAINER_METRICS = new Map<string, Quantity>([
  ['container_cpu_usage_seconds_total', 'cpuSeconds'],
  ['container_cpu_cfs_periods_total', 'periods'],
  ['container_cpu_cfs_throttled_periods_total', 'throttledPeriods'],
  ['container_spec_cpu_quota', 'quota'],
  ['container_spec_cpu_period', 'period'],
  ['kube_pod_container_resource_limits', 'cores'],
]);

/** Those of Jobstats' cgroup exporter. Slurm pins a job to its cores, so there is no throttling to count. */
export const SLURM_JOB_METRICS = new Map<string, Quantity>([
  ['cgroup_cpu_total_seconds', 'cpuSeconds'],
  ['cgroup_cpus', 'cores'],
  ['cgroup_info', 'user'],
]);

/** A sample says nothing about a time that is later than this after it. */
export const SAMPLE_LASTS = 2.5 * MINUTE;

/** Times and values in turn, in time order. */
type Samples = Float64Array;

/** A container, or a Slurm job on one node. A restart or a second Prometheus gives it several series of a quantity. */
interface Cgroup {
  series: Partial<Record<Quantity, Samples[]>>;
  user?: string;
}

/** The place of the last sample at or before `time`, or -2. */
function placeAt(samples: Samples, time: number): number {
  let [low, high] = [0, samples.length / 2];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((samples[2 * middle] ?? 0) <= time) low = middle + 1;
    else high = middle;
  }
  return 2 * (low - 1);
}

const holderKeys = new WeakMap<Holder, string>();

/** Tells devices' sole holders apart. Scrape after scrape has the same objects, and writing one as JSON is slow. */
function holderKeyOf({ holders }: DeviceReport): string | undefined {
  const holder = holders?.[0] as Holder;
  if (!holderKeys.has(holder)) holderKeys.set(holder, JSON.stringify(holder));
  return holderKeys.get(holder);
}

/** The names by which another exporter's series may know this one's node. */
export function hostsOf(labels: Labels, nodeLabel?: string): string[] {
  const hosts = [nodeOf(labels, nodeLabel), labels.instance && withoutPort(labels.instance)];
  return hosts.flatMap((host) => (host ? shortName(host) : []));
}

/** Jobs' CPU use, limit and throttling, from series that are in the same Prometheus as their GPUs'. */
export class JobCpu {
  /** By the holder's id, and then by the container's name or the node's. */
  private readonly cgroups = new Map<string, Map<string, Cgroup>>();

  constructor(
    private readonly nodeLabel?: string,
    private readonly sampleLasts = SAMPLE_LASTS,
  ) {}

  /** Returns false for a series of another metric. */
  add(labels: Labels, samples: Samples): boolean {
    const name = labels.__name__?.toLowerCase() ?? '';
    const quantity = CONTAINER_METRICS.get(name) ?? SLURM_JOB_METRICS.get(name);
    if (!quantity) return false;
    const [id, parts] = CONTAINER_METRICS.has(name) ? this.containerOf(labels) : this.slurmJobOf(labels);
    for (const part of parts) {
      const ofJob = this.cgroups.get(id) ?? insert(this.cgroups, id, new Map());
      const cgroup = ofJob.get(part) ?? insert(ofJob, part, { series: {} });
      if (quantity === 'user') cgroup.user = labels.username?.slice(0, REPORT_LIMITS.idLength) || undefined;
      else cgroup.series[quantity] = [...(cgroup.series[quantity] ?? []), samples];
    }
    return true;
  }

  clear(): void {
    this.cgroups.clear();
  }

  /** Gives each device that one job holds its share of that job's cores on the node, which goes by `hosts`. */
  addTo(report: Report, hosts: Iterable<string>): void {
    if (this.cgroups.size === 0) return;
    const additions = new Map<DeviceReport, Addition>();
    const held = report.devices.filter(({ holders }) => holders?.length === 1);
    for (const devices of groupBy(held, holderKeyOf).values()) {
      const holder = devices[0]?.holders?.[0];
      const cgroup = holder && this.cgroupOf(holder, hosts, report);
      if (!cgroup) continue;
      const user = 'slurmJob' in holder ? cgroup.user : undefined;
      const addition = { signals: this.signalsOf(cgroup, report, devices.length), user };
      for (const device of devices) additions.set(device, addition);
    }
    if (additions.size > 0)
      addToReport(
        report,
        report.devices.map((device) => additions.get(device)),
      );
  }

  private containerOf(labels: Labels): [id: string, containers: string[]] {
    const [namespace, pod, container] = ['namespace', 'pod', 'container'].map(
      (name) => labels[`exported_${name}`] ?? labels[name],
    );
    const { resource = 'cpu', cpu = 'total' } = labels;
    // The pod's own cgroup has no container, and repeats what its containers use.
    const counts = container && container !== 'pod' && resource === 'cpu' && cpu === 'total';
    return [`${namespace}/${pod}`, counts ? [container] : []];
  }

  private slurmJobOf(labels: Labels): [id: string, hosts: string[]] {
    // A job's steps and tasks are counted in the job's own series too.
    return [labels.jobid ?? '', labels.step || labels.task ? [] : [...new Set(hostsOf(labels, this.nodeLabel))]];
  }

  private cgroupOf(holder: Holder, hosts: Iterable<string>, report: Report): Cgroup | undefined {
    const ofJob = this.cgroups.get(holderId(holder));
    if (!ofJob) return undefined;
    if ('slurmJob' in holder) return [...hosts].map((host) => ofJob.get(host)).find(Boolean);
    if (holder.container) return ofJob.get(holder.container);
    // A throttled sidecar is not what the GPU waits for.
    const use = (cgroup: Cgroup): number => this.rate(cgroup, 'cpuSeconds', report) || 0;
    return [...ofJob.values()].sort((a, b) => use(b) - use(a))[0];
  }

  private signalsOf(cgroup: Cgroup, report: Report, gpus: number): Signals {
    const latest = (quantity: Quantity): number => this.latest(cgroup, quantity, report.at);
    const rate = (quantity: Quantity): number => this.rate(cgroup, quantity, report);
    const cores = latest('quota') / latest('period') || latest('cores') || Number.NaN;
    const periods = rate('periods');
    return possibleSignals({
      cpuCoresUsed: rate('cpuSeconds') / gpus,
      cpuCoresAllowed: cores / gpus,
      // No period passes while nothing in the container runs.
      cpuThrottledShare: periods === 0 ? 0 : Math.min(1, rate('throttledPeriods') / periods),
    });
  }

  /** Of a quantity's series, the one with the freshest sample that is still good at `time`. */
  private freshest(
    { series }: Cgroup,
    quantity: Quantity,
    time: number,
  ): { samples: Samples; place: number } | undefined {
    let freshest: { samples: Samples; place: number; at: number } | undefined;
    for (const samples of series[quantity] ?? []) {
      const place = placeAt(samples, time);
      const at = place < 0 ? Number.NaN : (samples[place] as number);
      if (time - at <= this.sampleLasts && !(freshest && freshest.at >= at)) freshest = { samples, place, at };
    }
    return freshest;
  }

  private latest(cgroup: Cgroup, quantity: Quantity, time: number): number {
    const freshest = this.freshest(cgroup, quantity, time);
    return freshest?.samples[freshest.place + 1] ?? Number.NaN;
  }

  /** A counter's growth each second, up to its last sample before the report's end. NaN where it was reset. */
  private rate(cgroup: Cgroup, quantity: Quantity, { at, seconds }: Report): number {
    const freshest = this.freshest(cgroup, quantity, at);
    if (!freshest) return Number.NaN;
    const { samples, place } = freshest;
    const start = Math.min(place - 2, Math.max(0, placeAt(samples, at - seconds)));
    const since = (offset: number): number => (samples[place + offset] ?? 0) - (samples[start + offset] ?? Number.NaN);
    return since(0) <= seconds + this.sampleLasts && since(1) >= 0 ? since(1) / since(0) : Number.NaN;
  }
}
