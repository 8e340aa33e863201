import { formatList, formatNumber, plural } from '../../../util/format.js';
import { sum } from '../../../util/statistics.js';
import type { Cluster } from '../../jobs/clusters.js';
import type { Fragmentation } from '../../jobs/fragmentation.js';
import type { Run } from '../../jobs/run.js';
import type { EvaluationContext } from '../evaluation-context.js';
import { definer, definerFrom, FactsOfView, mergeFacts, type Subject, View } from '../fact.js';
import { isStalledWithOthers, ownerCount, type StallObservation } from '../site-stall.js';

class ClusterView extends View {
  constructor(
    readonly cluster: Cluster,
    readonly observations: readonly StallObservation[],
    readonly context: EvaluationContext,
  ) {
    super();
  }
}

/** Undefined without a scheduler that has answered lately. */
const queueOf = ({ cluster, context }: ClusterView): Cluster | undefined =>
  cluster.schedule && !context.schedulerProblem(cluster.name) ? cluster : undefined;

const loads = ({ observations }: ClusterView): StallObservation[] =>
  observations.filter(({ wasting }) => !Number.isNaN(wasting));
const judgedCards = (view: ClusterView): number => sum(view.once(loads).map(({ cards }) => cards));
const wastingCards = (view: ClusterView): number => sum(view.once(loads).map(({ wasting }) => wasting));
const wasteShare = (view: ClusterView): number => wastingCards(view) / judgedCards(view) || 0;
const owned = (id: string, user: string | undefined): string => (user ? `${user}'s ${id}` : id);
const ownedRun = ({ identity }: Run): string => owned(identity.id, identity.user);
const ownedRuns = (runs: readonly Run[]): string | undefined => formatList(runs.map(ownedRun)) || undefined;

function mostWasteful(view: ClusterView): string | undefined {
  const ranked = view.once(loads).toSorted((a, b) => b.wasting - a.wasting);
  const named = ranked.slice(0, 3).map(({ run, wasting }) => `${ownedRun(run)} (${formatNumber(wasting)})`);
  return formatList(named) || undefined;
}

function inTheWay({ inTheWay: jobs }: Fragmentation): string | undefined {
  const named = jobs.map(({ id, user, node, gpus }) => `${owned(id, user)} (${plural(gpus, 'GPU')} on ${node})`);
  return formatList(named) || undefined;
}

const stalled = ({ observations, context }: ClusterView): Run[] =>
  observations.flatMap(({ run }) => (isStalledWithOthers(run, context.now) ? run : []));
const since = ({ context }: ClusterView, time: number | undefined): number => context.now - (time ?? context.now);

const fact = definer<ClusterView>();
const queue = definerFrom(queueOf);
const waiting = definerFrom((view: ClusterView) =>
  queueOf(view)?.schedule?.pending.filter((job) => job.waitsForCapacity),
);
const blocked = definerFrom((view: ClusterView) => queueOf(view)?.fragmented[0]);
const stall = definerFrom(stalled);

export const CLUSTER_FACTS = mergeFacts<ClusterView>({
  'cluster.name': fact('text', "the cluster's name", ({ cluster }) => cluster.name),
  'cluster.jobs': fact('number', 'jobs running on the cluster', ({ observations }) => observations.length),
  'fleet.judgedGpus': fact('number', 'cards held by jobs that are measured and past their start-up grace', judgedCards),
  'fleet.wastingGpus': fact('number', 'GPU-hours that judged jobs waste an hour, by the last 7 minutes', wastingCards),
  'fleet.wasteShare': fact('ratio', '`fleet.wastingGpus` as a share of `fleet.judgedGpus`', wasteShare),
  'fleet.mostWasteful': fact('text', 'the three jobs that waste most, with their GPU-hours each hour', mostWasteful),
  'queue.waitingJobs': waiting('number', 'jobs that wait for capacity', (jobs) => jobs.length),
  'queue.waitingGpus': waiting('number', 'GPUs requested by the jobs that wait for capacity', (jobs) =>
    sum(jobs.map(({ gpus }) => gpus)),
  ),
  'queue.waitingFor': queue('seconds', 'how long at least one job has been waiting for capacity', (it, view) =>
    since(view, it.queuedSince),
  ),
  'fragmentation.for': queue(
    'seconds',
    'how long a waiting job has been blocked by fragmentation (enough GPUs are free, but not together); else 0',
    (it, view) => since(view, it.fragmented[0]?.since),
  ),
  'fragmentation.jobs': queue('number', 'jobs blocked by fragmentation', (it) => it.fragmented.length),
  'fragmentation.job': blocked('text', 'owner and id of the job blocked longest by fragmentation', ({ job }) =>
    owned(job.id, job.user),
  ),
  'fragmentation.gpus': blocked('number', 'GPUs that `fragmentation.job` requests', (it) => it.job.gpus),
  'fragmentation.gpusPerNode': blocked(
    'number',
    'GPUs that `fragmentation.job` needs on each node',
    (it) => it.job.gpusPerNode,
  ),
  'fragmentation.freeGpus': blocked('number', 'free GPUs that suit `fragmentation.job`', (it) => it.freeGpus),
  'fragmentation.nodes': blocked(
    'number',
    'nodes with a free GPU that suits `fragmentation.job`',
    (it) => it.nodesWithFreeGpus,
  ),
  'fragmentation.inTheWay': blocked(
    'text',
    'the fewest running jobs whose end would let `fragmentation.job` start',
    inTheWay,
  ),
  'stall.jobs': stall('number', 'unrelated jobs that are now stalled together', (runs) => runs.length),
  'stall.owners': stall('number', 'owners of the jobs that stalled together', ownerCount),
  'stall.for': stall('seconds', 'time since several jobs stalled together', ([run], view) =>
    since(view, run?.siteStall?.since),
  ),
  'stall.names': stall('text', 'owners and ids of the jobs that stalled together', ownedRuns),
});

export function clusterSubject(
  cluster: Cluster,
  observations: readonly StallObservation[],
  context: EvaluationContext,
): Subject {
  return {
    scope: 'cluster',
    openRules: undefined,
    notes: undefined,
    labels: { cluster: cluster.name },
    factsOver: () => new FactsOfView(CLUSTER_FACTS, new ClusterView(cluster, observations, context)),
  };
}
