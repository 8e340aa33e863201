import { countCards } from '../../hardware/partitions.js';
import { ownCopy } from '../../util/objects.js';
import { insert } from '../../util/statistics.js';
import { DAY, MINUTE } from '../../util/time.js';
import { ReadingPools } from './array-pool.js';
import { Device, type DeviceInfo } from './device.js';
import { ACCEPTS_PACE } from './pace.js';
import { ReportReadings } from './readings.js';
import { clockCorrection, type DeviceReport, MAX_CLOCK_ERROR, type Report, type ReportBody } from './report.js';
import { recordShortIntervals } from './short-intervals.js';
import { type SavedTrack, TRACK_MINUTES } from './track.js';

/** Nodes and devices beyond these limits are ignored, so that a faulty sender cannot use up the memory. */
export const FLEET_LIMITS = { nodes: 200_000, devices: 500_000, devicesOnNode: 1024 };

/** A device is part of its node while the node's reports go on mentioning it. */
export const PRESENT_FOR = 5 * MINUTE;

export interface NodeInfo {
  cluster: string;
  name: string;
  cpuCores?: number;
  /** When a report last arrived, however old it was. */
  lastHeardAt: number;
  lastSeenAt: number;
  clockCorrection: number;
  problems: string[];
  /** Its agent has profiling turned on. */
  takesProfiles?: boolean;
  /** Its agent posts when the service tells it to. */
  takesPace?: boolean;
  /** The tied token with which it last reported. */
  token?: string;
  /** Another cluster under which it has been reported, and when it was last known to belong to its own. */
  otherName?: { cluster: string; keptAt: number };
}

export interface FleetNode {
  key: string;
  info: NodeInfo;
  devices: Device[];
}

export interface SavedNode {
  info: NodeInfo;
  devices: { info: DeviceInfo; tracks: SavedTrack[] }[];
}

/** One device's part of a report, with its times corrected for the sender's clock and rounded to seconds. */
export interface Observation {
  device: Device;
  report: DeviceReport;
  /** The host use of the jobs on the device's node. */
  groups?: Report['groups'];
  from: number;
  to: number;
  clockCorrection: number;
  /** The sender's token is tied to this node. */
  isTied?: boolean;
}

export const shortName = (host: string): string => host.toLowerCase().split('.')[0] ?? host;

type Card = Pick<DeviceInfo, 'uuid' | 'index' | 'gpuInstance'>;

/** A device is found under this. It is also its key, unless that was taken or its cluster has been renamed. */
function addressOf(cluster: string, node: string, { uuid, index, gpuInstance }: Card): string {
  const card = uuid ?? `${node}:${index}`;
  return gpuInstance === undefined ? `${cluster}/${card}` : `${cluster}/${card}/${gpuInstance}`;
}

const isCard = ({ uuid, index, gpuInstance }: Card, other: Card): boolean =>
  uuid === other.uuid && gpuInstance === other.gpuInstance && (uuid !== undefined || index === other.index);

/** Whether a sender may add readings to a device that is on another node, or take it over. */
function mayTouch({ info }: Device, { cluster, node, source, tie }: ReportBody): boolean {
  if (info.cluster !== cluster) return false;
  if (!tie?.toNode) return !info.isTied || source !== 'agent';
  // An exporter may have given the same machine with or without its domain.
  const isSameHost = shortName(info.node) === shortName(node) && !(info.node.includes('.') && node.includes('.'));
  return isSameHost && !info.isTied;
}

export const nodeKey = (cluster: string, name: string): string => JSON.stringify([cluster, name]);

/** A node lists its devices in the same order each time, so checking that position first saves a look-up by key. */
function ifNamedBy({ uuid, gpuInstance }: DeviceReport, device: Device | undefined): Device | undefined {
  const isSame = uuid !== undefined && device?.info.uuid === uuid && device.info.gpuInstance === gpuInstance;
  return isSame ? device : undefined;
}

/** The start of the first interval and the end of each, in whole seconds within the minutes that are open. */
function boundsOf(ends: readonly number[], start: number, correction: number, firstOpenMinute: number): number[] {
  const earliest = firstOpenMinute * MINUTE;
  const latest = earliest + TRACK_MINUTES * MINUTE;
  const within = (time: number): number => Math.min(latest, Math.max(earliest, time));
  // A report of less than a second still counts for one.
  const bounds = new Array<number>(ends.length + 1);
  bounds[0] = within(Math.min(Math.round(start + correction), Math.round((ends[0] as number) + correction) - 1));
  for (let at = 0; at < ends.length; at++) bounds[at + 1] = within(Math.round((ends[at] as number) + correction));
  return bounds;
}

/** Every node and device that has reported, with its last hour of readings. */
export class Fleet {
  readonly nodes = new Map<string, FleetNode>();
  /** The same nodes by cluster, since making a key for each look-up is slow. */
  private readonly nodesByName = new Map<string, Map<string, FleetNode>>();
  private readonly devices = new Map<string, Device>();
  private readonly pools = new ReadingPools();

  node(cluster: string, name: string): FleetNode | undefined {
    return this.nodesByName.get(cluster)?.get(name);
  }

  nodesIn(cluster: string): FleetNode[] {
    return [...(this.nodesByName.get(cluster)?.values() ?? [])];
  }

  hasDevice(key: string): boolean {
    return this.devices.has(key);
  }

  /** Minutes before `firstOpenMinute` are sealed and stay as they are. */
  ingest(
    body: ReportBody,
    receivedAt: number,
    firstOpenMinute: number,
    onObservation: (observation: Observation) => void,
  ): void {
    const node = this.nodeFor(body, receivedAt);
    if (!node) return;
    if (body.source === 'agent') {
      node.info.takesProfiles = body.accepts?.includes('profile');
      node.info.takesPace = body.accepts?.includes(ACCEPTS_PACE);
    }
    if (body.tie) node.info.token = body.tie.token;
    const isTied = body.tie?.toNode;
    const correction = this.correctionFor(node.info, body, receivedAt);
    for (const report of body.reports) {
      const readings = new ReportReadings(report);
      const bounds = boundsOf(readings.ends, report.at - report.seconds, correction, firstOpenMinute);
      const [from, to] = [bounds[0] as number, bounds.at(-1) as number];
      if (from >= to) continue;
      if (to >= node.info.lastSeenAt) this.describeNode(node.info, report, to);
      const groups = readings.groupsAtPeak();
      for (let row = 0; row < report.devices.length; row++) {
        const sent = report.devices[row] as DeviceReport;
        const device = ifNamedBy(sent, node.devices[row]) ?? this.deviceFor(node, body, sent, from);
        if (!device) continue;
        const track = device.trackOf(body.source);
        for (let interval = 0; interval < bounds.length - 1; interval++) {
          interval = recordShortIntervals(device, track, readings, row, bounds, interval);
          const [start, end] = [bounds[interval] as number, bounds[interval + 1] as number];
          if (start < end) device.record(track, start, end, readings.of(row, interval));
        }
        // On-call would go looking for the card, so a fault counts only once the card is surely here.
        const deviceReport = isTied && this.rivalOf(device, from) ? { ...sent, fault: undefined, xids: [] } : sent;
        device.describe(deviceReport, to);
        onObservation({ device, report: deviceReport, groups, from, to, clockCorrection: correction, isTied });
      }
    }
  }

  /** Drops devices that have been gone for a day (MIG instances: about an hour), unless a job still holds them. */
  forget(now: number, inUse: (device: Device) => boolean): Device[] {
    const gone = (device: Device): boolean =>
      now - device.info.lastSeenAt > (device.info.gpuInstance === undefined ? DAY : TRACK_MINUTES * MINUTE) &&
      !inUse(device);
    const forgotten: Device[] = [];
    for (const node of this.nodes.values()) {
      for (const device of node.devices.filter(gone)) {
        node.devices.splice(node.devices.indexOf(device), 1);
        this.unlist(device);
        device.empty();
        forgotten.push(device);
      }
      if (node.devices.length === 0 && now - node.info.lastHeardAt > DAY) this.unlistNode(node);
    }
    return forgotten;
  }

  save(node: FleetNode): SavedNode {
    const devices = node.devices.map(({ info, tracks }) => ({ info, tracks: tracks.map((track) => track.save()) }));
    return { info: node.info, devices };
  }

  restore({ info, devices }: SavedNode): FleetNode {
    const node: FleetNode = { key: nodeKey(info.cluster, info.name), info, devices: [] };
    this.listNode(node);
    for (const saved of devices) {
      const own = { ...ownCopy(saved.info), cluster: info.cluster, node: info.name };
      this.add(new Device(own, this.pools, saved.tracks), node);
    }
    return node;
  }

  /** Moves a node to a cluster that has none of its name. Its devices keep their keys, and so their findings. */
  moveNode(node: FleetNode, cluster: string): void {
    this.unlistNode(node);
    node.key = nodeKey(cluster, node.info.name);
    node.info.cluster = cluster;
    this.listNode(node);
    for (const device of node.devices) {
      this.unlist(device);
      device.info.cluster = cluster;
      this.list(device);
    }
  }

  /** The device with the same UUID on another node, unless that node had let go of it by `at`. */
  rivalOf({ info }: Device, at: number): Device | undefined {
    const rival = info.rival === undefined ? undefined : this.devices.get(info.rival);
    return rival && at - rival.info.lastSeenAt <= PRESENT_FOR + (rival.info.reportSeconds ?? 0) ? rival : undefined;
  }

  private listNode(node: FleetNode): void {
    const { cluster, name } = node.info;
    this.nodes.set(node.key, node);
    (this.nodesByName.get(cluster) ?? insert(this.nodesByName, cluster, new Map())).set(name, node);
  }

  private unlistNode({ key, info: { cluster, name } }: FleetNode): void {
    this.nodes.delete(key);
    const others = this.nodesByName.get(cluster);
    if (others?.delete(name) && others.size === 0) this.nodesByName.delete(cluster);
  }

  private list(device: Device): void {
    const { info } = device;
    this.devices.set(info.key, device);
    const address = addressOf(info.cluster, info.node, info);
    if (!this.devices.has(address)) this.devices.set(address, device);
  }

  private unlist(device: Device): void {
    const { info } = device;
    for (const key of [info.key, addressOf(info.cluster, info.node, info)])
      if (this.devices.get(key) === device) this.devices.delete(key);
  }

  private nodeFor({ cluster, node: name }: ReportBody, receivedAt: number): FleetNode | undefined {
    let node = this.node(cluster, name);
    if (!node && this.nodes.size < FLEET_LIMITS.nodes) {
      const info = { cluster, name, lastHeardAt: receivedAt, lastSeenAt: 0, clockCorrection: 0, problems: [] };
      node = this.restore({ info: ownCopy(info), devices: [] });
    }
    if (node) node.info.lastHeardAt = Math.max(node.info.lastHeardAt, receivedAt);
    return node;
  }

  // The correction stays put while it roughly fits, so that a report sent twice lands on the same seconds.
  private correctionFor(node: NodeInfo, body: ReportBody, receivedAt: number): number {
    const measured = clockCorrection(body, receivedAt);
    if (measured === 0) return 0;
    if (Math.abs(measured - node.clockCorrection) > MAX_CLOCK_ERROR) node.clockCorrection = measured;
    return node.clockCorrection;
  }

  private describeNode(node: NodeInfo, report: Report, at: number): void {
    node.lastSeenAt = at;
    node.cpuCores = report.host?.cpuCores ?? node.cpuCores;
    if (report.problems || (report.host && node.problems.length > 0)) node.problems = report.problems ?? [];
  }

  /** A sender that may not touch a device of this UUID gets a device of its own, so neither node can blind the other. */
  private deviceFor(node: FleetNode, body: ReportBody, report: DeviceReport, at: number): Device | undefined {
    const { cluster, name } = node.info;
    const { source, tie } = body;
    const own = node.devices.find(({ info }) => isCard(info, report));
    if (own) return own;
    const { index, gpuInstance } = report;
    const uuid = ownCopy(report.uuid);
    let key = addressOf(cluster, name, { uuid, index, gpuInstance });
    const other = this.devices.get(key);
    if (other && mayTouch(other, body)) {
      // An exporter may know the node by another name; only the device's leading sender can move it.
      const moved = other.info.node !== name && (source === 'agent' || other.tracks[0]?.source === source);
      if (moved && at >= other.info.lastSeenAt - PRESENT_FOR) this.move(other, node);
      return other;
    }
    if (this.devices.size >= FLEET_LIMITS.devices || node.devices.length >= FLEET_LIMITS.devicesOnNode)
      return undefined;
    while (this.devices.has(key)) key += `@${name}`;
    const seen = { firstSeenAt: at, lastSeenAt: at };
    const trust = { isTied: tie?.toNode, rival: other?.info.cluster === cluster ? other.info.key : undefined };
    const info = { key, cluster, node: name, uuid, index, gpuInstance, xids: [], namedByJob: false, ...seen, ...trust };
    return this.add(new Device(info, this.pools), node);
  }

  private add(device: Device, node: FleetNode): Device {
    this.list(device);
    node.devices.push(device);
    return device;
  }

  private move(device: Device, to: FleetNode): void {
    const from = this.node(device.info.cluster, device.info.node);
    from?.devices.splice(from.devices.indexOf(device), 1);
    device.info.node = to.info.name;
    to.devices.push(device);
  }
}

export const cardCount = ({ devices }: FleetNode): number =>
  countCards(
    devices.map(({ info }) => info),
    ({ uuid, index }) => uuid ?? index,
  );

/** Whether the device is a card split into MIG instances. The instances are then counted, and the card is not. */
export function isPartitioned(device: Device, node: FleetNode): boolean {
  const { gpuInstance, uuid, index, lastSeenAt } = device.info;
  const isInstance = ({ info }: Device): boolean =>
    info.gpuInstance !== undefined &&
    (uuid === undefined ? info.index === index : info.uuid === uuid) &&
    info.lastSeenAt >= lastSeenAt - PRESENT_FOR;
  return gpuInstance === undefined && node.devices.some(isInstance);
}

/** The devices that a scheduler can hand out on this node. */
export function schedulableDevices(node: FleetNode): Device[] {
  return node.devices.filter(
    (device) => device.info.lastSeenAt >= node.info.lastSeenAt - PRESENT_FOR && !isPartitioned(device, node),
  );
}
