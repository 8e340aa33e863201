import { groupBy, mean } from '../../util/statistics.js';
import type { Allocation, DeviceState, HostUse, Run } from '../jobs/run.js';
import type { Observation } from '../telemetry/fleet.js';
import { groupOf } from '../telemetry/readings.js';
import { signalId } from '../telemetry/signals.js';
import { ownMinutes } from './minutes.js';

// A run's host use is kept only as peaks on the run, so it costs no memory for each device and minute.

const BLOCK_MINUTES = 5;
const LEAST_MINUTES_KNOWN = 3;
const CORE_SIGNALS = [
  ['cores', signalId('cpuCoresUsed')],
  ['coresAllowed', signalId('cpuCoresAllowed')],
] as const;

function raise(use: HostUse | undefined, name: keyof HostUse, value: number | undefined): HostUse | undefined {
  return value !== undefined && value > (use?.[name] ?? -1) ? { ...use, [name]: value } : use;
}

/** Raises the memory peaks of the run that had the device when the report was made. */
export function noteHostMemory({ allocations }: DeviceState, observation: Observation): void {
  const { report, groups, to, clockCorrection } = observation;
  const key = groups && groupOf(report);
  const memory = key === undefined ? undefined : groups?.find((group) => group.key === key)?.signals;
  if (memory?.hostMemoryBytes === undefined) return;
  const [holder, rival] = allocations.filter(({ from, to: until, over }) => from < to && (to <= until || !over));
  if (!holder || rival || holder.shared) return;
  // A process that started since the scheduler last confirmed the allocation may be the next job's.
  const startedAt = report.processes?.find(({ group }) => group === key)?.startedAt;
  if (startedAt !== undefined && startedAt + clockCorrection > holder.to) return;
  const { run } = holder;
  run.host = raise(
    raise(run.host, 'memoryBytes', memory.hostMemoryBytes),
    'memoryLimitBytes',
    memory.hostMemoryLimitBytes,
  );
}

/** A device's readings are its share of the job's cores, so those of one node add up to the job's total there. */
function meanOnNode(allocations: readonly Allocation[], signal: number, block: number): number | undefined {
  const byMinute = new Map<number, number>();
  for (const allocation of allocations) {
    const { from, to } = ownMinutes(allocation, block, block + BLOCK_MINUTES);
    for (let minute = from; minute < to; minute++) {
      const cores = allocation.deviceState.device.read(signal, minute);
      if (!Number.isNaN(cores)) byMinute.set(minute, (byMinute.get(minute) ?? 0) + cores);
    }
  }
  return byMinute.size >= LEAST_MINUTES_KNOWN ? mean([...byMinute.values()]) : undefined;
}

/** The run's peaks, raised by each five-minute block that begins in the minutes `from` to `to`. */
export function hostUseThrough(run: Run, from: number, to: number): HostUse | undefined {
  let use = run.host;
  const first = Math.ceil(from / BLOCK_MINUTES) * BLOCK_MINUTES;
  const hasCores = ({ deviceState }: Allocation): boolean => CORE_SIGNALS.some(([, id]) => deviceState.device.has(id));
  if (first >= to || !run.allocations.some(hasCores)) return use;
  const placesByNode = groupBy(run.scheduled?.places ?? [], ({ node }) => node);
  for (const [node, allocations] of groupBy(run.allocations, ({ deviceState }) => deviceState.device.info.node)) {
    const pods = placesByNode.get(node)?.length ?? 1;
    for (let block = first; block < to; block += BLOCK_MINUTES) {
      for (const [name, signal] of CORE_SIGNALS) {
        const total = meanOnNode(allocations, signal, block);
        use = raise(use, name, total && total / pods);
      }
    }
  }
  return use;
}
