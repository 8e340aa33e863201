import { shortName } from '../../engine/telemetry/fleet.js';
import type { DeviceReport, Report, ReportBody, ReportedJob } from '../../engine/telemetry/report.js';
import { giveToJob } from '../give-to-job.js';
import { keepingShared } from '../shared-devices.js';
import type { AccountedJob } from './saved.js';

interface NodeHistory {
  /** The latest to start first, so that the next is popped. */
  coming: AccountedJob[];
  running: AccountedJob[];
  /** The most devices that one report had. */
  devices: number;
}

/** An exporter goes on labelling a job for a moment after it has ended. */
const LABEL_LAG = 120;

function reported({ identity }: AccountedJob): ReportedJob {
  const { id, user, name, startedAt, team, partition, qos, kind, sweep } = identity;
  return { id, user, name, startedAt, team, partition, qos, kind, sweep };
}

/** It makes a copy, since a node's reports may share their devices. */
function withJob(device: DeviceReport, job: AccountedJob | undefined): DeviceReport {
  if (!job || device.job) return device;
  const own = { ...device };
  giveToJob(own, reported(job));
  return own;
}

const withJobs = keepingShared(withJob);

function labelOf({ holders, processes }: DeviceReport): string | undefined {
  const ids = holders
    ? holders.map((holder) => ('slurmJob' in holder ? holder.slurmJob : undefined))
    : processes?.map(({ slurmJob, sluid }) => slurmJob ?? sluid);
  return ids?.every((id) => id === ids[0]) ? ids[0] : undefined;
}

/**
 * Names the jobs in history from Slurm's accounting, which has a job's nodes and its number of GPUs but not which
 * ones. So an unlabelled GPU is given to a job only if that job had every GPU of its nodes. Feed it in time order.
 */
export class Attribution {
  /** Whether any node of the history is in the accounting. */
  hasMatched = false;
  /** Owners' requests to be left alone, by job id. */
  readonly exemptTags = new Map<string, string>();
  private readonly nodes = new Map<string, NodeHistory>();

  constructor(jobs: readonly AccountedJob[]) {
    for (const job of jobs.toSorted((a, b) => b.identity.startedAt - a.identity.startedAt)) {
      if (job.identity.exemptTag !== undefined) this.exemptTags.set(job.identity.id, job.identity.exemptTag);
      for (const name of job.nodes.map(shortName)) {
        const node = this.nodes.get(name) ?? { coming: [], running: [], devices: 0 };
        node.coming.push(job);
        this.nodes.set(name, node);
      }
    }
  }

  attribute(body: ReportBody): void {
    const node = this.nodes.size > 0 ? this.nodes.get(shortName(body.node)) : undefined;
    this.hasMatched ||= node !== undefined;
    if (node) for (const report of body.reports) this.attributeReport(node, report);
  }

  private attributeReport(node: NodeHistory, report: Report): void {
    const { at, seconds, devices } = report;
    const { coming } = node;
    node.devices = Math.max(node.devices, devices.length);
    while ((coming.at(-1)?.identity.startedAt ?? at) < at) node.running.push(...coming.splice(-1));
    node.running = node.running.filter(({ endedAt = at }) => endedAt > at - seconds - LABEL_LAG);

    const [only, rival] = node.running.filter(({ gpus, endedAt = at }) => gpus && endedAt > at - seconds);
    const wasThere = only && only.identity.startedAt <= at - seconds && (only.endedAt ?? at) >= at;
    const sole = wasThere && !rival && this.hadEveryGpu(only) ? only : undefined;
    const jobs = devices.map((device) => {
      const isClaimed = device.holders?.length || device.processes?.some(({ slurmJob, sluid }) => slurmJob ?? sluid);
      const label = (isClaimed && labelOf(device)) || '';
      return isClaimed
        ? node.running.findLast(({ nodeIds, identity }) => identity.id === label || nodeIds.includes(label))
        : sole;
    });
    report.devices = withJobs(devices, jobs);
  }

  private hadEveryGpu({ nodes, gpus }: AccountedJob): boolean {
    const sizes = nodes.map((name) => this.nodes.get(shortName(name))?.devices ?? 0);
    return !sizes.includes(0) && sizes.reduce((sum, size) => sum + size, 0) === gpus;
  }
}
