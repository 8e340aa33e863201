import { UserError } from '../../util/errors.js';
import { formatList, plural } from '../../util/format.js';
import { MINUTE } from '../../util/time.js';
import type { Adapter, AdapterContext } from '../schedulers/adapter.js';
import type { SlurmConfig } from '../schedulers/config.js';
import type { SlurmClient } from './clients/client.js';
import { isActive, phaseOf, type SlurmJob, type SlurmNode, scheduleOf } from './job.js';
import { type Association, quotasOf } from './quotas.js';
import { Requeues } from './requeues.js';

// Jobs and nodes are listed by separate requests, so they can disagree once by chance.
const POLLS_BEFORE_WARNING = 3;
const QUOTAS_EVERY = 15 * MINUTE;

/** Nodes that have more GPUs in use than the jobs that we can see account for. */
function unexplainedNodes(jobs: readonly SlurmJob[], nodes: readonly SlurmNode[]): string[] {
  const explained = new Map<string, number>();
  for (const job of jobs) {
    for (const { node, gpus } of job.places) explained.set(node, (explained.get(node) ?? 0) + gpus);
    if (phaseOf(job) === 'starting' || phaseOf(job) === 'ending') {
      for (const node of job.nodes) explained.set(node, Number.POSITIVE_INFINITY);
    }
  }
  return nodes.filter(({ name, used }) => used.gpus > (explained.get(name) ?? 0)).map(({ name }) => name);
}

/** Each kind of client is loaded only when used, which spares sites without slurmrestd the HTTP library. */
export async function connect(config: SlurmConfig, context: AdapterContext): Promise<SlurmClient> {
  return config.url === undefined
    ? (await import('./clients/commands.js')).slurmCommands(config, context)
    : (await import('./clients/rest.js')).slurmRest(config.url, config, context);
}

export async function slurmAdapter(config: SlurmConfig, context: AdapterContext): Promise<Adapter> {
  const { clock } = context;
  const client = await connect(config, context);
  const requeues = new Requeues(client, context.signal);
  let unexplainedFor = new Map<string, number>();
  const accounting = { associations: [] as Association[], askedAt: -Infinity, clusterName: config.cluster };

  /** Many sites have no accounting, and a slow database must not hold up the jobs, so nothing waits for this. */
  function refreshQuotas(now: number): void {
    if (now - accounting.askedAt < QUOTAS_EVERY) return;
    accounting.askedAt = now;
    client.associations().then(
      (found) => {
        accounting.associations = found;
        requeues.hasAccounting = true;
      },
      () => {},
    );
  }

  return async () => {
    const at = clock.now();
    let readable = 0;
    const { jobs, unreadable: badJobs } = await client.jobs((job) => {
      readable++;
      // Most of a large queue is often waiting for CPUs.
      return phaseOf(job) !== 'pending' || Boolean(job.request?.gpus) || job.leaderId !== undefined;
    });
    if (!jobs) throw new UserError('the answer has no list of jobs; check that it comes from Slurm');
    if (readable === 0 && badJobs[0]) throw new UserError(`no job could be read (${badJobs[0]}); check apiVersion`);
    const { nodes, unreadable: badNodes } = await client.nodes();
    if (!nodes?.length) {
      throw new UserError(`no node is listed (${badNodes[0] ?? 'check PrivateData, and that slurmctld is up'})`);
    }

    const explained = await requeues.explain(jobs, clock.wallNow());

    const warnings: string[] = [];
    const unreadable = [...badJobs, ...badNodes];
    if (unreadable[0]) warnings.push(`left out ${plural(unreadable.length, 'unreadable record')} (${unreadable[0]})`);
    unexplainedFor = new Map(unexplainedNodes(jobs, nodes).map((name) => [name, (unexplainedFor.get(name) ?? 0) + 1]));
    const hidden = [...unexplainedFor].filter(([, polls]) => polls >= POLLS_BEFORE_WARNING).map(([name]) => name);
    if (hidden.length > 0) {
      const fix = jobs.some((job) => isActive(job) && job.request?.gpus && job.places.length === 0)
        ? 'some running jobs have no gres_detail: check that gres.conf names the device files'
        : 'with PrivateData=jobs, ask as a Slurm operator';
      warnings.push(`no job that we can see holds the GPUs in use on ${formatList(hidden, 3)}; ${fix}`);
    }
    refreshQuotas(at);
    accounting.clusterName = jobs[0]?.cluster ?? accounting.clusterName;
    const quotas = quotasOf(accounting.associations, accounting.clusterName);
    const { cluster, gpuOrder } = config;
    return {
      schedule: { cluster, scheduler: 'slurm', at, gpuOrder, quotas, ...scheduleOf(explained, nodes, clock) },
      warnings,
    };
  };
}
