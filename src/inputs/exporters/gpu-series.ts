import { isAdminClaim } from '../../engine/jobs/placeholders.js';
import { type DeviceReport, type Holder, REPORT_LIMITS } from '../../engine/telemetry/report.js';
import { isAmdPartition } from '../../hardware/partitions.js';
import type { Labels } from './exposition.js';
import { labelInAnyCase } from './formats/letter-case.js';

export type DeviceNames = Pick<
  DeviceReport,
  'uuid' | 'index' | 'minor' | 'model' | 'pciBusId' | 'gpuInstance' | 'migProfile'
>;

/** What a series' labels say: which device it measures, where that is, and who holds it. */
export interface GpuSeries {
  vendor: 'nvidia' | 'amd';
  /** Both keys are unique within a node. They differ for a MIG instance. */
  cardKey: string;
  deviceKey: string;
  names: DeviceNames;
  /** Absent where the labels name no node, or only the exporter's own pod or container. */
  node?: string;
  holders: Holder[];
}

/** Series of links, switches and CPUs share the endpoint with the GPUs'. */
const NOT_A_GPU = ['nvlink', 'nvswitch', 'cpu', 'cpucore'];
const NODE_LABELS = ['kubernetes_node', 'node', 'node_name', 'nodename'];
const HOST_LABELS = ['Hostname', 'exported_hostname', 'hostname'];
const EXPORTER_NAME = /dcgm|(metrics|gpu)-exporter/;
const EXPORTER_POD = /(dcgm|exporter).*-[a-z0-9]{5}$/;
const CONTAINER_ID = /^[0-9a-f]{12}$/;

/** The first of these labels that has a usable value; Prometheus treats an empty label as absent. */
function first(labels: Labels, ...names: string[]): string | undefined {
  for (const name of names) {
    const value = labels[name];
    if (typeof value === 'string' && value !== '' && value.length <= REPORT_LIMITS.idLength) return value;
  }
  return undefined;
}

export function integerOf(text: string | undefined): number | undefined {
  return text !== undefined && /^\d{1,6}$/.test(text) ? Number(text) : undefined;
}

/** Prometheus fills `pod` with the pod that it scraped, wherever the exporter gave none. */
function namesTheExporter(labels: Labels, pod: string): boolean {
  if (labels.instance === undefined && labels.job === undefined) return false;
  const { job, service, container = '' } = labels;
  if (EXPORTER_NAME.test(pod) || EXPORTER_NAME.test(container) || container === 'exporter') return true;
  const daemonSet = pod.replace(/-[a-z0-9]{5}$/, '');
  return daemonSet === service || daemonSet === job?.split('/').at(-1) || pod === first(labels, ...HOST_LABELS);
}

function podOf(labels: Labels): Holder | undefined {
  const exported = first(labels, 'exported_pod', 'exported_pod_name');
  const pod = exported ?? first(labels, 'pod_name', 'pod');
  const namespace = first(labels, 'exported_namespace', 'exported_pod_namespace', 'pod_namespace', 'namespace');
  if (!pod || !namespace || isAdminClaim(first(labels, 'dra_claim_name'))) return undefined;
  if (!exported && !labels.pod_namespace && namesTheExporter(labels, pod)) return undefined;
  // Where Prometheus renamed the workload's pod label, a plain `container` label may be the exporter's own.
  const container = first(labels, 'exported_container', ...(exported ? [] : ['container_name', 'container']));
  return { namespace, pod, ...(container && { container }) };
}

function slurmJobOf(labels: Labels): Holder | undefined {
  const slurmJob = first(labels, 'hpc_job', 'job_id')?.trim();
  // Some sites' epilogs write 0 for "no job".
  if (!slurmJob || slurmJob === '0') return undefined;
  const [user, partition] = [first(labels, 'job_user'), first(labels, 'job_partition')];
  return { slurmJob, ...(user && { user }), ...(partition && { partition }) };
}

export function nodeOf(labels: Labels, nodeLabel: string | undefined): string | undefined {
  const chosen = nodeLabel && first({ chosen: labelInAnyCase(labels, nodeLabel) }, 'chosen');
  if (chosen) return withoutPort(chosen);
  const host = first(labels, ...HOST_LABELS) ?? '';
  const isNode = host !== '' && host !== 'localhost' && !EXPORTER_POD.test(host) && !CONTAINER_ID.test(host);
  return first(labels, ...NODE_LABELS) ?? (isNode ? host : undefined);
}

export function withoutPort(address: string): string {
  return address.replace(/^(\[.*\]|[^:]+):\d+$/, '$1');
}

function nvidiaNames(labels: Labels): DeviceNames {
  return {
    uuid: first(labels, 'UUID', 'uuid'),
    index: integerOf(labels.gpu),
    model: first(labels, 'modelName'),
    pciBusId: first(labels, 'pci_bus_id'),
    gpuInstance: integerOf(labels.GPU_I_ID),
    migProfile: first(labels, 'GPU_I_PROFILE'),
  };
}

function amdNames(labels: Labels): DeviceNames {
  const mode = first(labels, 'gpu_compute_partition_type')?.toUpperCase();
  const partition = integerOf(labels.gpu_partition_id);
  return {
    uuid: first(labels, 'gpu_uuid'),
    index: integerOf(labels.gpu_id),
    model: first(labels, 'card_series', 'card_model'),
    // A card that is not divided calls itself partition 0 too.
    ...(isAmdPartition(mode)
      ? { gpuInstance: partition ?? 0, migProfile: mode }
      : { gpuInstance: partition || undefined }),
  };
}

/** Returns undefined for a series that is not about a GPU. */
export function identifySeries(labels: Labels, nodeLabel?: string): GpuSeries | undefined {
  if (first(labels, ...NOT_A_GPU)) return undefined;
  const vendor = labels.gpu_id !== undefined && labels.gpu === undefined ? 'amd' : 'nvidia';
  const names = vendor === 'amd' ? amdNames(labels) : nvidiaNames(labels);
  if (names.index === undefined && !names.uuid?.startsWith('GPU-')) return undefined;
  const cardKey = names.uuid ?? `${vendor} ${names.index}`;
  const deviceKey = names.gpuInstance === undefined ? cardKey : `${cardKey}/${names.gpuInstance}`;
  // `filter` alone would leave room for 17 holders in every series.
  const holders = [podOf(labels), slurmJobOf(labels)].filter((holder) => holder !== undefined).slice();
  return { vendor, cardKey, deviceKey, names, node: nodeOf(labels, nodeLabel), holders };
}
