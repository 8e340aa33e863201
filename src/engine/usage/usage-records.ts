import { recordedName } from '../../hardware/cards.js';
import { insert, sum } from '../../util/statistics.js';
import { HOUR, MINUTE, minuteOf } from '../../util/time.js';
import { briefOfRun, type Registry, type Run } from '../jobs/run.js';
import { nodeFinder } from '../jobs/scheduled-join.js';
import { cardCount, type Fleet, type FleetNode, isPartitioned } from '../telemetry/fleet.js';
import { MAX_LATENESS } from '../telemetry/report.js';
import { type Stretch, stretchesOf } from './minutes.js';
import { addTotals, emptyTotals, type UsageRecord } from './totals.js';

type Labels = Pick<UsageRecord, 'cluster' | 'model' | 'nodeType'>;
type Kind = Pick<UsageRecord, 'hour' | 'use' | 'cause'>;

export function nodeTypeOf(node: FleetNode): string {
  const { devices, info } = node;
  return `${cardCount(node)} × ${devices[0]?.modelName}${info.cpuCores ? `, ${info.cpuCores} cores` : ''}`;
}

/** Adds up stretches of device time into one usage record for each hour and set of labels. */
export class UsageRecords {
  private readonly rows = new Map<string, UsageRecord>();

  get size(): number {
    return this.rows.size;
  }

  all(): UsageRecord[] {
    return [...this.rows.values()];
  }

  add(usageRecord: UsageRecord): void {
    const key = rowKey(usageRecord, usageRecord, usageRecord.job?.key);
    const row = this.rows.get(key);
    if (row) extend(row, usageRecord);
    else this.rows.set(key, { ...usageRecord, totals: addTotals(emptyTotals(), usageRecord.totals) });
  }

  /** Adds the minutes `from` to `to` of a node's devices, and returns their stretches. */
  addNode(node: FleetNode, registry: Registry, from: number, to: number, sealing: boolean): Stretch[] {
    const { cluster } = node.info;
    const nodeType = nodeTypeOf(node);
    const stretches: Stretch[] = [];
    let row: UsageRecord | undefined;
    for (const device of node.devices) {
      if (isPartitioned(device, node)) continue;
      const model = recordedName(device);
      for (const stretch of stretchesOf(registry.stateOf(device), from, to, sealing)) {
        const run = stretch.allocation?.run;
        // A node's next GPU mostly belongs in the same row, and making a row's key is slow.
        if (row?.model !== model || row.job?.key !== run?.key || !isSameKind(row, stretch))
          row = this.rowFor({ cluster, model, nodeType }, stretch, run);
        extend(row, stretch);
        stretches.push(stretch);
      }
    }
    return stretches;
  }

  addUnseen(run: Run, stretches: readonly Omit<Stretch, 'allocation'>[]): void {
    const labels = { cluster: run.cluster, model: 'GPU', nodeType: 'not reporting' };
    for (const stretch of stretches) extend(this.rowFor(labels, stretch, run), stretch);
  }

  private rowFor(labels: Labels, kind: Kind, run: Run | undefined): UsageRecord {
    const key = rowKey(labels, kind, run?.key);
    const known = this.rows.get(key);
    if (known) return known;
    const { hour, use, cause } = kind;
    const { cluster, model, nodeType } = labels;
    const job = run && briefOfRun(run);
    return insert(this.rows, key, {
      hour,
      use,
      cause,
      job,
      totals: emptyTotals(),
      cluster,
      model,
      nodeType,
      during: undefined,
    });
  }
}

const isSameKind = (a: Kind, b: Kind): boolean => a.hour === b.hour && a.use === b.use && a.cause === b.cause;

function extend(row: UsageRecord, { totals, during }: Pick<UsageRecord, 'totals' | 'during'>): void {
  addTotals(row.totals, totals);
  if (!during) return;
  const { from, to } = row.during ?? during;
  row.during = { from: Math.min(from, during.from), to: Math.max(to, during.to) };
}

/** A template would leave each key as a tree of its pieces, which takes several times the memory of the joined text. */
function rowKey(labels: Labels, { hour, use, cause }: Kind, job = ''): string {
  return [job, labels.cluster, labels.model, labels.nodeType, hour, use, cause].join('\0');
}

/** Makes a function that gives a run's time on nodes that have never reported, which counts as held and unmeasured. */
export function unseenTime(fleet: Fleet): (run: Run, from: number, to: number) => Omit<Stretch, 'allocation'>[] {
  const finders = new Map<string, ReturnType<typeof nodeFinder>>();
  return ({ cluster, scheduled }, from, to) => {
    if (!scheduled || scheduled.suspended) return [];
    const findNode = finders.get(cluster) ?? insert(finders, cluster, nodeFinder(fleet, cluster));
    const gpus = sum(scheduled.places.map((place) => (place.shared || findNode(place.node) ? 0 : place.gpus)));
    const stretches: Omit<Stretch, 'allocation'>[] = [];
    const end = Math.min(to * MINUTE, scheduled.to);
    for (let time = Math.max(from * MINUTE, scheduled.from); gpus > 0 && time < end; ) {
      const hour = Math.floor(time / HOUR) * HOUR;
      const until = Math.min(end, hour + HOUR);
      const totals = { ...emptyTotals(), unmeasured: (gpus * (until - time)) / HOUR };
      stretches.push({ hour, use: 'held', cause: undefined, during: { from: time, to: until }, totals });
      time = until;
    }
    return stretches;
  };
}

/** A minute is sealed (made final) after this long. The extra two minutes are for reports still in the event log. */
const SEALING_DELAY = MAX_LATENESS + 2 * MINUTE;

export const firstOpenMinuteAt = (now: number): number => minuteOf(now - SEALING_DELAY);
