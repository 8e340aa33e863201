import { formatList } from '../../../util/format.js';
import { groupBy } from '../../../util/statistics.js';
import type { Run } from '../../jobs/run.js';
import { type JobTraits, traitsOf } from '../../jobs/traits.js';
import type { Device } from '../../telemetry/device.js';
import type { EvaluationContext } from '../evaluation-context.js';
import { type Compute, type Define, definer, definerFrom, View } from '../fact.js';
import type { Grid, GridRow } from '../grid.js';

/** A run's traits, cached until it gains a hint or changes its name. */
export function currentTraits(run: Run): JobTraits {
  const known = run.knownTraits;
  if (known?.hints === run.hints.length && known.name === run.identity.name) return known.traits;
  const traits = traitsOf(run.identity, run.hints, run.stated);
  run.knownTraits = { traits, hints: run.hints.length, name: run.identity.name };
  return traits;
}

/** A job over one window. */
export class JobView extends View {
  readonly independent: boolean;

  constructor(
    readonly run: Run,
    readonly grid: Grid,
    readonly context: EvaluationContext,
    /** The start-up grace of the rule that is being judged. */
    readonly grace: number,
  ) {
    super();
    this.independent = run.identity.replicas === true;
  }

  get traits(): JobTraits {
    return currentTraits(this.run);
  }

  /** One of the job's devices, which stands for its kind of card. */
  get device(): Device {
    return (this.grid.rows[0] as GridRow).device;
  }

  /** The cards held in an average minute of the window. A MIG instance counts as its share of one. */
  get cards(): number {
    const { rows, from, to, minutes } = this.grid;
    let total = 0;
    for (const row of rows) total += Math.max(0, Math.min(row.to, to) - Math.max(row.from, from)) * row.device.share;
    return total / minutes;
  }
}

export const jobFact = definer<JobView>();

/** Like `jobFact`, for facts that read the result of `compute`. They are all unknown when it has none. */
export const factFrom: <Result>(compute: Compute<JobView, Result>) => Define<JobView, [Result, JobView]> = definerFrom;

const inCountingOrder = new Intl.Collator('en', { numeric: true }).compare;

/** "0-3 and 6" */
function asRanges(devices: readonly Device[]): string {
  const ranges: { first: string; last: string }[] = [];
  for (const label of devices.map((d) => d.label).sort(inCountingOrder)) {
    const open = ranges.at(-1);
    if (open && /^\d+$/.test(label) && Number(label) === Number(open.last) + 1) open.last = label;
    else ranges.push({ first: label, last: label });
  }
  const words = ranges.flatMap(({ first, last }) =>
    Number(last) - Number(first) > 1 ? `${first}–${last}` : [...new Set([first, last])],
  );
  return formatList(words);
}

const lastNamed = new WeakMap<Device, { key: string; names: string }>();

/** "GPUs 1–3 on gpu01; GPU 0 on gpu02" */
export function gpuNames(rows: readonly GridRow[]): string | undefined {
  const first = rows[0]?.device;
  if (!first) return undefined;
  // A finding names the same GPUs minute after minute, and sorting and listing them is slow.
  let key = '';
  for (const { device } of rows) key += `${device.info.node}\0${device.label}\0`;
  if (lastNamed.get(first)?.key !== key) lastNamed.set(first, { key, names: inWords(rows) });
  return lastNamed.get(first)?.names;
}

function inWords(rows: readonly GridRow[]): string {
  const MOST_NODES = 4;
  const nodes = [...groupBy(new Set(rows.map(({ device }) => device)), ({ info }) => info.node)];
  const named = nodes
    .sort(([a], [b]) => inCountingOrder(a, b))
    .slice(0, nodes.length === MOST_NODES + 1 ? undefined : MOST_NODES)
    .map(([node, devices]) => `${devices.length === 1 ? 'GPU' : 'GPUs'} ${asRanges(devices)} on ${node}`);
  if (named.length < nodes.length) named.push(`and GPUs on ${nodes.length - named.length} more nodes`);
  return named.join('; ');
}
