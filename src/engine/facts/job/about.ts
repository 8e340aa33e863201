import { lacksTensorCores } from '../../../hardware/cards.js';
import { isAmdPartition } from '../../../hardware/partitions.js';
import { MINUTE } from '../../../util/time.js';
import { SCHEDULERS } from '../../jobs/identity.js';
import { gpusHeld } from '../../jobs/run.js';
import type { PendingJob } from '../../jobs/schedule.js';
import { JOB_KINDS } from '../../telemetry/report.js';
import type { FactGroup } from '../fact.js';
import { jobFact as fact, type JobView } from './job-view.js';

const nodeCount = ({ grid }: JobView): number => new Set(grid.rows.map(({ device }) => device.info.node)).size;

export function roleCount({ grid: { rows } }: JobView): number {
  const first = rows[0]?.allocation?.role;
  if (rows.every(({ allocation }) => allocation?.role === first)) return 1;
  return new Set(rows.map(({ allocation }) => allocation?.role)).size;
}

/** A launcher starts all its ranks within this time. */
const LAUNCH_SECONDS = 10;

/** On a plain host, one user's processes on several GPUs are often separate runs. */
export function isCoupled(view: JobView): boolean {
  const { grid, independent, run } = view;
  if (grid.rows.length < 2 || independent) return false;
  if (run.identity.scheduler !== 'host') return true;
  const starts = grid.rows.map(({ allocation }) => allocation?.startedAt ?? 0);
  return view.traits.hints.includes('nccl') && Math.max(...starts) - Math.min(...starts) <= LAUNCH_SECONDS;
}

export const hasNvlink = ({ device }: JobView): boolean | undefined => device.info.hasNvlink ?? device.card?.hasNvlink;

const isMig = ({ device: { info } }: JobView): boolean =>
  info.gpuInstance !== undefined && !isAmdPartition(info.migProfile);

const isSmallestPart = ({ device: { share, card } }: JobView): boolean =>
  share < 1 && share * (card?.migSlices ?? card?.computeDies ?? 7) < 1.5;

/** Unknown for a card with bf16 but no TF32, so that it gets the advice that suits any card. */
function hasBf16({ device: { card } }: JobView): boolean | undefined {
  if (card?.tensorCores.includes('bf16')) return card.tensorCores.includes('tf32') || undefined;
  return card && false;
}

function framework({ traits: { hints } }: JobView): string {
  return ['jax', 'pytorch', 'tensorflow'].find((name) => hints.includes(name)) ?? 'unknown';
}

function waitingForModel({ run, device, context }: JobView): number | undefined {
  const model = device.modelName.toLowerCase();
  const suits = ({ waitsForCapacity, gpuType = model }: PendingJob): boolean =>
    waitsForCapacity && gpuType.toLowerCase().includes(model);
  return context.state.clusters.all.get(run.cluster)?.schedule?.pending.filter(suits).length;
}

export const ABOUT_FACTS: FactGroup<JobView> = {
  'job.id': fact('text', "the job's id", ({ run }) => run.identity.id),
  'job.name': fact('text', "the job's name", ({ run }) => run.identity.name),
  'job.user': fact('text', "account name of the job's owner", ({ run }) => run.identity.user),
  'job.team': fact('text', "the job's Slurm account, or its team on Kubernetes", ({ run }) => run.identity.team),
  'job.cluster': fact('text', "name of the job's cluster", ({ run }) => run.cluster),
  'job.partition': fact('text', "the job's Slurm partition", ({ run }) => run.identity.partition),
  'job.qos': fact('text', "the job's Slurm QOS", ({ run }) => run.identity.qos),
  'job.namespace': fact('text', "the job's Kubernetes namespace", ({ run }) => run.identity.namespace),
  'job.workloadType': fact(
    'text',
    'what the job is on Kubernetes, such as job, deployment or pod',
    (v) => v.run.identity.workloadType,
  ),
  'job.scheduler': fact(
    'text',
    "where the job's allocation is known from",
    ({ run }) => run.identity.scheduler,
    SCHEDULERS,
  ),
  'job.kind': fact('text', "kind of work, by the job's scheduler, processes and name", (v) => v.traits.kind, JOB_KINDS),
  'job.isInference': fact(
    'flag',
    'the job is a server, or runs an inference engine such as vLLM and shows no sign of training',
    (view) => view.traits.isInference,
  ),
  'job.hints': fact('list', 'what the job runs, such as pytorch, nccl, vllm, jupyter or rl', (v) => v.traits.hints),
  'job.framework': fact('text', "the job's machine learning framework", framework, [
    'pytorch',
    'jax',
    'tensorflow',
    'unknown',
  ]),
  'job.age': fact('seconds', 'time since the job started', ({ run, context }) => context.now - run.identity.startedAt),
  'job.judgedOver': fact(
    'seconds',
    "the rule's window, or the length of a shorter log",
    ({ grid }) => grid.minutes * MINUTE,
  ),
  'job.gpus': fact('number', 'devices that the job holds; a MIG instance counts as one', ({ run }) => gpusHeld(run)),
  'job.cards': fact('number', 'cards that the job holds; a MIG instance counts as its share of one', (v) => v.cards),
  'job.nodes': fact('number', 'nodes that the job runs on', nodeCount),
  'job.roles': fact('number', "different roles among the job's GPUs; 1 when none is declared", roleCount),
  'job.isIndependent': fact('flag', "the job's GPUs are replicas, or trials of a sweep", (view) => view.independent),
  'job.isSweep': fact(
    'flag',
    'the job is a group of trials, each too short to judge',
    (v) => v.run.trials !== undefined,
  ),
  'job.isCoupled': fact('flag', 'the job has several GPUs that are ranks of one computation', isCoupled),
  'gpu.model': fact('text', "short name of the job's card, such as H100", ({ device }) => device.modelName),
  'gpu.isMig': fact('flag', 'the job runs on MIG instances', isMig),
  'gpu.isSmallestPart': fact(
    'flag',
    'each device is the smallest part that its card can be divided into',
    isSmallestPart,
  ),
  'gpu.share': fact('ratio', "each device's share of a card; 1 without MIG", ({ device }) => device.share),
  'gpu.hasTensorCores': fact('flag', "the job's card has tensor cores", ({ device }) =>
    device.card ? device.card.tensorCores.length > 0 : lacksTensorCores(device.info.model) ? false : undefined,
  ),
  'gpu.hasBf16': fact('flag', "the card's tensor cores support bf16 and TF32", hasBf16),
  'gpu.hasNvlink': fact('flag', "the job's card has NVLink", hasNvlink),
  'queue.waitingJobs': fact('number', "jobs waiting for capacity that could use this job's card", waitingForModel),
};
