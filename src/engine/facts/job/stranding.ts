import { formatList } from '../../../util/format.js';
import { sorted, sum } from '../../../util/statistics.js';
import type { HostResource } from '../../jobs/stranding.js';
import type { FactGroup } from '../fact.js';
import { factFrom, type JobView, jobFact } from './job-view.js';
import { lastHour } from './last-hour.js';

const GIB = 2 ** 30;
/** A suggested request is this many times the most that the job was seen to use. */
const HEADROOM = 2;

const ownStrandings = ({ run, context }: JobView) =>
  context.state.clusters.all.get(run.cluster)?.strandings?.filter(({ job }) => job?.id === run.identity.id) ?? [];

/** The node on which the job strands most. */
const worst = (view: JobView) => view.once(ownStrandings).toSorted((a, b) => b.gpus - a.gpus)[0];

/** A run's host use is known for each pod, or on Slurm for each node. */
const gpusInPlace = ({ run }: JobView): number =>
  (run.scheduled?.places ?? []).reduce((most, { gpus }) => Math.max(most, Math.ceil(gpus)), 1);

/** The most that the job has used in one pod or node. The run's own peak of cores lacks the last hour. */
function peakUse(view: JobView, resource: HostResource): number {
  const { host } = view.run;
  if (resource === 'memory') return host?.memoryBytes ?? Number.NaN;
  if (!view.grid.of('cpuCoresUsed').covered) return Number.NaN;
  const lately = sorted(view.once(lastHour).cellsOf('cpuCoresUsed')).at(-1) ?? 0;
  return Math.max(host?.cores ?? 0, lately * gpusInPlace(view));
}

/** The request for one resource on the job's worst node, and a better one. Unknown unless that resource ran out. */
function requestFor(resource: HostResource) {
  return (view: JobView) => {
    const stranding = view.once(worst);
    if (stranding?.resource !== resource) return undefined;
    const { heldGpus, requested, total, nodeGpus } = stranding;
    const [unit, share] = [resource === 'cores' ? 1 : GIB, total / nodeGpus];
    const peak = peakUse(view, resource) / gpusInPlace(view);
    // Less than the share that goes with its GPUs would free nothing more, and might slow the job.
    const perGpu = Math.max(Math.floor(share / unit), Math.ceil((HEADROOM * peak) / unit), 1);
    const freed = (requested - perGpu * unit * heldGpus) / share;
    return { requested, total, used: peak * heldGpus, perGpu, perPod: perGpu * gpusInPlace(view), freed };
  };
}

const [coresRequest, memoryRequest] = [requestFor('cores'), requestFor('memory')];
const either = (view: JobView) => view.once(coresRequest) ?? view.once(memoryRequest);
const [stranding, cores, memory, request] = [
  factFrom(worst),
  factFrom(coresRequest),
  factFrom(memoryRequest),
  factFrom(either),
];
const strandedGpus = (view: JobView): number => sum(view.once(ownStrandings).map(({ gpus }) => gpus));

export const STRANDING_FACTS: FactGroup<JobView> = {
  'stranded.gpus': jobFact(
    'number',
    "GPUs that stand free because the job's request took their node's cores or memory",
    strandedGpus,
  ),
  'stranded.nodes': jobFact(
    'text',
    'the nodes of `stranded.gpus`',
    (view) => formatList(view.once(ownStrandings).map(({ node }) => node)) || undefined,
  ),
  'stranded.resource': stranding('text', 'what ran out: cores or memory', (it) => it.resource),
  'stranded.for': stranding(
    'seconds',
    'how long the job has stranded GPUs without a break',
    (it, view) => view.context.now - it.since,
  ),
  'stranded.waitingJobs': stranding(
    'number',
    "other owners' waiting jobs that the free GPUs would suit",
    (it) => it.othersWaiting,
  ),
  'stranded.usedShare': request(
    'number',
    'peak use of `stranded.resource` as a share of the request',
    (it) => it.used / it.requested,
  ),
  'stranded.freedGpus': request(
    'number',
    'those of `stranded.gpus` that the suggested request would free',
    (it, view) => Math.max(0, Math.min(strandedGpus(view), it.freed * view.once(ownStrandings).length)),
  ),
  'stranded.nodeCores': cores('number', 'cores of the node that ran out of them', (it) => it.total),
  'stranded.requestedCores': cores('number', 'cores that the job requests on that node', (it) => it.requested),
  'stranded.usedCores': cores('number', 'most cores that it has used there', (it) => it.used),
  'stranded.coresPerGpu': cores(
    'number',
    "cores to request for each GPU: twice the peak, or the GPU's share of the node if that is more",
    (it) => it.perGpu,
  ),
  'stranded.coresPerPod': cores('number', '`stranded.coresPerGpu` times the GPUs in a pod or node', (it) => it.perPod),
  'stranded.nodeBytes': memory('bytes', 'memory of the node that ran out of it', (it) => it.total),
  'stranded.requestedBytes': memory('bytes', 'host memory that the job requests on that node', (it) => it.requested),
  'stranded.usedBytes': memory('bytes', 'most host memory that it has used there', (it) => it.used),
  'stranded.gibibytesPerPod': memory(
    'number',
    "GiB to request for each pod or node: twice the peak, or its GPUs' share of the node if that is more",
    (it) => it.perPod,
  ),
};
