import { FLEET_LIMITS } from '../../engine/telemetry/fleet.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import { formatNumber } from '../../util/format.js';
import { ownCopy } from '../../util/objects.js';
import { HOUR, MINUTE } from '../../util/time.js';
import { TokenBuckets } from '../../util/token-bucket.js';
import type { Config } from '../config.js';
import { HttpError } from '../http/http-error.js';

/** The burst lets a node that reports every second send an hour's backlog one report at a time. */
export const SENDER_LIMITS = { burst: 5000, spacing: 1 / 20, devicesOnNode: FLEET_LIMITS.devicesOnNode };

const FORGET_AFTER = 2 * HOUR;
const SWEEP_EVERY = 10 * MINUTE;

interface Sender {
  key: string;
  seenAt: number;
  /** When each device was last reported. */
  devices: Map<string, number>;
}

/** Bounds how many nodes and devices can make the service remember them, and how often each node may post. */
export class Senders {
  deviceCount = 0;
  private readonly nodes = new Map<string, Sender>();
  private readonly requests = new TokenBuckets();
  private sweptAt = 0;

  constructor(private readonly limits: Config['limits']) {}

  /** Counts one request. Limits go by node, not by address, since an entire fleet may be behind one proxy. */
  throttle(from: { cluster: string; node: string }, now: number): void {
    if (this.requests.tryTake(this.senderOf(from, now).key, SENDER_LIMITS, now)) return;
    throw new HttpError(429, `node ${from.node} sends too often; put several reports in one body`, 1);
  }

  /** Remembers the body's devices, or refuses the body if they would pass a limit. */
  admit(body: ReportBody, now: number): void {
    const known = this.senderOf(body, now).devices;
    let added: Set<string> | undefined;
    for (const report of body.reports) {
      for (const { uuid, index, gpuInstance } of report.devices) {
        const card = uuid ?? String(index);
        const device = gpuInstance === undefined ? card : `${card}/${gpuInstance}`;
        if (known.has(device)) known.set(device, Math.floor(now));
        else added = (added ?? new Set<string>()).add(device);
      }
    }
    if (!added) return;
    if (known.size + added.size > SENDER_LIMITS.devicesOnNode) {
      const max = formatNumber(SENDER_LIMITS.devicesOnNode);
      throw new HttpError(400, `devices: node ${body.node} has named over ${max} devices; keep each one's uuid fixed`);
    }
    if (this.deviceCount + added.size > this.limits.devices) throw this.full('devices');
    for (const device of ownCopy(added)) known.set(device, Math.floor(now));
    this.deviceCount += added.size;
  }

  private senderOf({ cluster, node }: { cluster: string; node: string }, now: number): Sender {
    if (Math.abs(now - this.sweptAt) > SWEEP_EVERY) this.sweep(now);
    const key = `${cluster.length}:${cluster}${node}`;
    let sender = this.nodes.get(key);
    if (!sender) {
      if (this.nodes.size >= this.limits.nodes) throw this.full('nodes');
      sender = { key: ownCopy(key), seenAt: now, devices: new Map() };
      this.nodes.set(sender.key, sender);
    }
    sender.seenAt = now;
    return sender;
  }

  private full(what: 'nodes' | 'devices'): HttpError {
    const max = formatNumber(this.limits[what]);
    return new HttpError(429, `the service is at its limit of ${max} ${what}; raise limits.${what}`, MINUTE);
  }

  private sweep(now: number): void {
    this.sweptAt = now;
    for (const [key, { devices, seenAt }] of this.nodes) {
      for (const [device, reportedAt] of devices) {
        if (now - reportedAt > FORGET_AFTER && devices.delete(device)) this.deviceCount--;
      }
      if (now - seenAt > FORGET_AFTER && devices.size === 0) this.nodes.delete(key);
    }
  }
}
