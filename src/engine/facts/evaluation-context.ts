import { isAmdPartition } from '../../hardware/partitions.js';
import { formatDuration } from '../../util/format.js';
import { insert } from '../../util/statistics.js';
import type { ScheduledNode } from '../jobs/schedule.js';
import { nodeFinder, SCHEDULE_LASTS } from '../jobs/scheduled-join.js';
import type { State } from '../state.js';
import type { Device } from '../telemetry/device.js';
import { type FleetNode, schedulableDevices } from '../telemetry/fleet.js';
import { lastJudgedMinuteEnd } from '../telemetry/report.js';
import type { GpuOption } from '../views.js';

export const teraflopsOf = ({ card, share }: Device): number => (card?.teraflops ?? Number.NaN) * share;

function typeAmong(types: readonly string[], { info, modelName }: Device): string | undefined {
  const { migProfile } = info;
  const matches = (type: string): boolean =>
    migProfile === undefined
      ? type.toLowerCase().includes(modelName.toLowerCase()) && !/\dg\.\d+gb/.test(type)
      : type.includes(migProfile);
  return types.find(matches) ?? (types.length === 1 && migProfile === undefined ? types[0] : undefined);
}

/** The state and time at which rules are evaluated, with caches for the look-ups that many subjects share. */
export class EvaluationContext {
  private options = new Map<string, GpuOption[]>();
  private listings = new Map<string, Map<FleetNode | undefined, ScheduledNode>>();

  constructor(
    readonly state: State,
    readonly now: number,
    /** The minute at which every rule's window ends. */
    readonly endMinute = lastJudgedMinuteEnd(now),
  ) {}

  /** A context whose windows end earlier. It shares this one's caches, since each look-up reads the entire fleet. */
  endingAt(endMinute: number): EvaluationContext {
    const earlier = new EvaluationContext(this.state, this.now, endMinute);
    [earlier.options, earlier.listings] = [this.options, this.listings];
    return earlier;
  }

  /** The kinds of device on the cluster's nodes that are not drained, with the least powerful first. */
  gpuOptionsIn(cluster: string): GpuOption[] {
    return this.options.get(cluster) ?? insert(this.options, cluster, this.findOptions(cluster));
  }

  /** The scheduler's entry for a node. */
  listingOf(node: FleetNode): ScheduledNode | undefined {
    const { cluster } = node.info;
    return (this.listings.get(cluster) ?? insert(this.listings, cluster, this.findListings(cluster))).get(node);
  }

  /** Why nothing that depends on the cluster's scheduler can be judged, if so. */
  schedulerProblem(cluster: string): string | undefined {
    if (!this.state.clusters.isScheduled(cluster)) return undefined;
    const at = this.state.clusters.all.get(cluster)?.schedule?.at;
    if (at === undefined) return 'The scheduler has not answered yet.';
    if (this.now - at <= SCHEDULE_LASTS) return undefined;
    return `The scheduler last answered ${formatDuration(this.now - at)} ago.`;
  }

  private findListings(cluster: string): Map<FleetNode | undefined, ScheduledNode> {
    const nodes = this.state.clusters.all.get(cluster)?.schedule?.nodes ?? [];
    const find = nodes.length > 0 ? nodeFinder(this.state.fleet, cluster) : undefined;
    return new Map(nodes.map((listed) => [find?.(listed.name), listed]));
  }

  private findOptions(cluster: string): GpuOption[] {
    const options = new Map<string, GpuOption>();
    let last: GpuOption | undefined;
    for (const node of this.state.fleet.nodesIn(cluster)) {
      const listing = this.listingOf(node);
      if (listing?.drained) continue;
      for (const device of schedulableDevices(node)) {
        const { model, migProfile, gpuInstance } = device.info;
        // A fleet has few kinds of device, and making a key for each of its devices is slow.
        if (last && last.model === model && last.migProfile === migProfile) continue;
        const key = `${model}/${migProfile}`;
        last = options.get(key);
        if (last || (gpuInstance !== undefined && migProfile === undefined)) continue;
        // A job cannot ask for one of these by name.
        if (isAmdPartition(migProfile)) continue;
        const [usableBytes, teraflops] = [device.memoryTotalBytes, teraflopsOf(device)];
        if (usableBytes === undefined || Number.isNaN(teraflops)) continue;
        const name = migProfile === undefined ? device.modelName : `${device.modelName} ${migProfile}`;
        const gpuType = typeAmong(listing?.gpuTypes ?? [], device);
        const gpus = listing?.gpus || schedulableDevices(node).length;
        const size = { gpus, cpuCores: listing?.cpuCores ?? node.info.cpuCores, memoryBytes: listing?.memoryBytes };
        options.set(key, { name, migProfile, model, usableBytes, teraflops, gpuType, node: size });
      }
    }
    return [...options.values()].sort((a, b) => a.teraflops - b.teraflops || a.usableBytes - b.usableBytes);
  }
}
