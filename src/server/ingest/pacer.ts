import { crc32 } from 'node:zlib';
import { ACCEPTS_COMPACT } from '../../engine/telemetry/compact-body.js';
import { nodeKey } from '../../engine/telemetry/fleet.js';
import { ACCEPTS_PACE, POST_EVERY } from '../../engine/telemetry/pace.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import type { Change, Records, Store } from '../../store/store.js';
import { Table, unpack } from '../../store/table.js';
import type { Clock } from '../../util/time.js';
import { VIEW } from '../replication/view-records.js';

/** What the leader tells every replica about when agents are to post. */
export interface PacePlan {
  /** How many nodes a large fleet has. It is 0 for a small one, whose agents post each report at once. */
  nodes: number;
  /** The keys of the nodes whose news somebody is waiting for. */
  quickNodes: string[];
}

/** The agent posts `offset` seconds after each multiple of `every` seconds on its own clock. */
export interface Pace {
  every: number;
  offset: number;
}

const plans = new Table<PacePlan>(VIEW);
const KEY = 'pace';

export const putPacePlan = (plan: PacePlan): Change => plans.put(KEY, plan);
export const readPacePlan = (records: Records): Promise<PacePlan | undefined> => plans.get(records, KEY);

const READ_EVERY = 5;
/** All posts come in these seconds after a minute's end, so the minute is judged as early as in a small fleet. */
const OFFSETS = { from: 0.5, to: 14.5 };
/**
 * Nodes that post at one moment share a flush to disk, and find the CPU's caches warm. A command that reads Redis
 * meanwhile waits for all of them, so there they are fewer.
 */
const NODES_AT_ONCE = { embedded: 128, shared: 48 };

interface KnownPlan {
  bytes: Buffer;
  nodes: number;
  quick: Set<string>;
}

/** A plan names thousands of nodes, and is read several times before it changes. */
function planIn(bytes: Uint8Array, before: KnownPlan | undefined): KnownPlan {
  if (before?.bytes.equals(bytes)) return before;
  const { nodes, quickNodes } = unpack<PacePlan>(bytes);
  return { bytes: Buffer.from(bytes), nodes, quick: new Set(quickNodes) };
}

/** Answers a post with how and when its sender should send the next. */
export class Pacer {
  private latest: { at: number; plan: Promise<KnownPlan | undefined> } | undefined;

  constructor(
    private readonly store: Pick<Store, 'get' | 'shared'>,
    private readonly clock: Clock,
  ) {}

  /** Release 1.0.0 stores no plan, and while it leads it could not read a compact body from the log. */
  async takesCompact(): Promise<boolean> {
    return (await this.plan()) !== undefined;
  }

  /** It has only what the sender accepts. */
  async termsFor({ cluster, node, accepts }: ReportBody): Promise<{ compact?: true; pace?: Pace }> {
    const plan = accepts && (await this.plan());
    if (!plan) return {};
    const compact = accepts.includes(ACCEPTS_COMPACT) || undefined;
    // Agents work in real time, which `timeScale` would stretch to hours.
    if (plan.nodes === 0 || this.clock.scale > 1 || !accepts.includes(ACCEPTS_PACE)) return { compact };
    const key = nodeKey(cluster, node);
    const turns = Math.ceil(plan.nodes / NODES_AT_ONCE[this.store.shared ? 'shared' : 'embedded']);
    const offset = OFFSETS.from + ((OFFSETS.to - OFFSETS.from) * (crc32(key) % turns)) / turns;
    const every = plan.quick.has(key) ? POST_EVERY.quick : POST_EVERY.slow;
    return { compact, pace: { every, offset: Math.round(offset * 1000) / 1000 } };
  }

  /** It never rejects. If the store cannot be read, the last plan still holds. */
  private plan(): Promise<KnownPlan | undefined> {
    const { latest } = this;
    const now = this.clock.now();
    if (latest && Math.abs(now - latest.at) < READ_EVERY * this.clock.scale) return latest.plan;
    const plan = this.store
      .get(VIEW, KEY)
      .then(async (bytes) => bytes && planIn(bytes, await latest?.plan))
      .catch(() => latest?.plan);
    this.latest = { at: now, plan };
    return plan;
  }
}
