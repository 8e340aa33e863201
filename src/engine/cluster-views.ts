import { formatDuration, formatList, plural } from '../util/format.js';
import { groupBy } from '../util/statistics.js';
import { MINUTE, minuteOf } from '../util/time.js';
import { nextFreeTurn } from '../util/turns.js';
import { EvaluationContext } from './facts/evaluation-context.js';
import type { Cluster } from './jobs/clusters.js';
import { nodeFinder } from './jobs/scheduled-join.js';
import type { State } from './state.js';
import type { Device } from './telemetry/device.js';
import { type FleetNode, PRESENT_FOR, schedulableDevices } from './telemetry/fleet.js';
import { SIGNAL_NAMES, type SignalId, type Signals, signalId } from './telemetry/signals.js';
import type { ClusterSummary } from './views.js';

const MOST_PROBLEMS = 50;

const RECENT_MINUTES = 3;
const COUNTED_IN_TURN = 2000;

const [MEMORY_TOTAL, POWER_LIMIT] = [signalId('memoryTotalBytes'), signalId('powerLimitWatts')];

function hasReported(device: Device, id: SignalId, minute: number): boolean {
  if (id === MEMORY_TOTAL) return device.info.memoryTotalBytes !== undefined;
  if (id === POWER_LIMIT) return device.info.powerLimitWatts !== undefined;
  return !Number.isNaN(device.highest(id, minute - RECENT_MINUTES + 1, minute + 1));
}

/** For each signal, how many of the devices reported it in the last few minutes. */
async function signalCounts(devices: readonly Device[], minute: number): Promise<Signals> {
  const counts = new Uint32Array(SIGNAL_NAMES.length);
  let done = 0;
  for (const device of devices) {
    if (++done % COUNTED_IN_TURN === 0) await nextFreeTurn();
    for (let id = 0; id < counts.length; id++)
      if (hasReported(device, id, minute)) counts[id] = (counts[id] as number) + 1;
  }
  return Object.fromEntries(SIGNAL_NAMES.flatMap((name, id) => (counts[id] ? [[name, counts[id]]] : [])));
}

function modelsOf(nodes: readonly FleetNode[], { registry, now }: State): Promise<ClusterSummary['models']> {
  const isFree = (device: Device): boolean => {
    const { free, allocations } = registry.stateOf(device);
    return now - (free.at(-1)?.to ?? 0) <= 2 * MINUTE && allocations.every(({ over }) => over);
  };
  const byModel = groupBy(nodes.flatMap(schedulableDevices), ({ info }) => info.model ?? 'GPU');
  const models = [...byModel].map(async ([fullName, devices]) => {
    const [model, free] = [devices[0]?.modelName ?? fullName, devices.filter(isFree).length];
    return { model, fullName, devices: devices.length, free, signals: await signalCounts(devices, minuteOf(now)) };
  });
  return Promise.all(models);
}

function problemsOf(cluster: Cluster, nodes: readonly FleetNode[], { registry, fleet, now }: State): string[] {
  const problems = nodes.flatMap(({ info, devices }) => {
    const doubt = devices.map((device) => registry.stateOf(device).doubt).find(Boolean);
    const clock = info.clockCorrection && `its clock is ${formatDuration(Math.abs(info.clockCorrection))} off`;
    const rival = devices.map((device) => fleet.rivalOf(device, now)).find(Boolean)?.info;
    const contest = rival && `it reports ${rival.uuid}, which ${rival.node} reports too; check its name and its token`;
    return [...info.problems, doubt, clock, contest].flatMap((problem) => (problem ? `${info.name}: ${problem}` : []));
  });
  const find = nodeFinder(fleet, cluster.name);
  const unheard =
    cluster.schedule?.nodes.filter(({ name, gpus, drained }) => gpus > 0 && !drained && !find(name)) ?? [];
  if (unheard.length > 0) {
    const names = formatList(unheard.map(({ name }) => name));
    problems.unshift(`no report has come from ${plural(unheard.length, 'GPU node')} of the scheduler: ${names}`);
  }
  if (cluster.hasUnpolledScheduler) {
    problems.unshift('its processes run under Slurm, which is not polled, so GPUs held with no process are not seen');
  }
  return problems.slice(0, MOST_PROBLEMS);
}

export async function summariseCluster(cluster: Cluster, state: State): Promise<ClusterSummary> {
  const nodes = state.fleet.nodesIn(cluster.name);
  const withGpus = nodes.filter(({ devices }) => devices.length > 0);
  return {
    cluster: cluster.name,
    scheduledAt: cluster.schedule?.at,
    pending: cluster.schedule?.pending ?? [],
    quotas: cluster.schedule?.quotas,
    partitions: [...new Set(cluster.schedule?.nodes.flatMap(({ partitions }) => partitions))],
    nodes: withGpus.length,
    silentNodes: withGpus.filter(({ info }) => state.now - info.lastHeardAt > PRESENT_FOR).length,
    profilingNodes: withGpus.filter(({ info }) => info.takesProfiles).length,
    models: await modelsOf(withGpus, state),
    gpuOptions: new EvaluationContext(state, state.now).gpuOptionsIn(cluster.name),
    problems: problemsOf(cluster, nodes, state),
  };
}
