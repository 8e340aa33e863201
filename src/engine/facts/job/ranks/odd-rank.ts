import {
  groupBy,
  highest,
  knownOf,
  lowest,
  mean,
  median,
  percentile,
  picked,
  sorted,
  unknowns,
} from '../../../../util/statistics.js';
import { IDLE_LEVEL } from '../../../telemetry/activity.js';
import type { FactGroup } from '../../fact.js';
import { type Grid, type GridRow, NEEDED_COVERAGE, type Readings } from '../../grid.js';
import { hardwareProblem } from '../../hardware-faults.js';
import type { SeriesName } from '../../series.js';
import { isCoupled } from '../about.js';
import { jobFact as fact, factFrom, gpuNames, type JobView } from '../job-view.js';

// Ranks of a healthy job agree within about 10%. One that is far from the rest is the one that they wait for: it
// shows less duty if it waits for input, and more SM activity if it is the only one that never waits.

/** A rank stands apart when the lower of its reading and the others' is at most this share of the higher. */
const APART = 0.8;
const THROTTLED = 0.5;

const MEASURES: { series: SeriesName; words: string }[] = [
  { series: 'busy', words: 'duty' },
  { series: 'smActive', words: 'SM activity' },
  { series: 'smClockShare', words: 'of its top clock' },
];

interface OddRank {
  rows: GridRow[];
  measure: string;
  value: number;
  others: number;
  othersBusy: number;
  likeness: number;
}

const likenessOf = (a: number, b: number): number => (a === b ? 1 : Math.min(a, b) / Math.max(a, b));

function meanRow(grid: Grid, series: SeriesName, positions: readonly number[]): number[] {
  const cells = grid.cellsOf(series);
  const [means, column] = [unknowns(grid.minutes), unknowns(positions.length)];
  for (let minute = 0; minute < grid.minutes; minute++) {
    for (let at = 0; at < positions.length; at++)
      column[at] = cells[(positions[at] as number) * grid.minutes + minute] as number;
    means[minute] = mean(column);
  }
  return means;
}

const meanOf = (grid: Grid, series: SeriesName, positions: readonly number[]): number =>
  mean(picked(grid.of(series).byRow, positions));

function describe(grid: Grid, peers: number[], odd: number[], series: SeriesName, measure: string): OddRank {
  const apart = new Set(odd);
  const rest = peers.filter((position) => !apart.has(position));
  const [own, others] = [meanRow(grid, series, odd), meanRow(grid, series, rest)];
  // A high percentile is used so that rank 0 evaluating by itself for a while does not count as a straggler.
  const likeness = percentile(sorted(own.map((value, at) => likenessOf(value, others[at] as number))), 0.9);
  const rows = odd.map((position) => grid.rows[position] as GridRow);
  const [value, othersValue] = [meanOf(grid, series, odd), meanOf(grid, series, rest)];
  return { rows, measure, value, others: othersValue, othersBusy: meanOf(grid, 'activity', rest), likeness };
}

/** Finds one GPU, or a minority of GPUs on one node, whose readings stand apart from the median of `peers`. */
function standsApart(grid: Grid, peers: number[], series: SeriesName): number[] | undefined {
  const { byRow } = grid.of(series);
  const values = knownOf(picked(byRow, peers));
  if (values.length < 3 || values.length < NEEDED_COVERAGE * peers.length) return undefined;
  const usual = median(values);
  const odd = peers.filter((position) => likenessOf(byRow[position] as number, usual) <= APART);
  const nodeOf = (position: number): string | undefined => grid.rows[position]?.device.info.node;
  const onOneNode = new Set(odd.map(nodeOf)).size === 1;
  const spansNodes = peers.some((position) => nodeOf(position) !== nodeOf(odd[0] as number));
  return odd.length === 1 || (onOneNode && spansNodes && odd.length < values.length / 2) ? odd : undefined;
}

function throttledAmong(grid: Grid, peers: number[]): number[] | undefined {
  const { byRow } = grid.of('throttledShare');
  const throttled = peers.filter((position) => (byRow[position] as number) >= THROTTLED);
  return throttled.length > 0 && throttled.length <= peers.length / 2 ? throttled : undefined;
}

const differ = ({ byRow }: Readings): boolean => likenessOf(lowest(byRow), highest(byRow)) <= APART;

/** This is so for most jobs, and spares them the search. */
function areAllAlike(grid: Grid): boolean {
  const isThrottled = grid.mayHave('throttledShare') && highest(grid.of('throttledShare').byRow) >= THROTTLED;
  return !isThrottled && !differ(grid.of('busy')) && !differ(grid.of('smActive'));
}

export function oddRank(view: JobView): OddRank | undefined {
  const { grid } = view;
  const { byRow } = grid.of('activity');
  if (!isCoupled(view) || byRow.some((activity) => activity < IDLE_LEVEL)) return undefined;
  if (areAllAlike(grid)) return undefined;
  const candidates: OddRank[] = [];
  for (const peers of groupBy(grid.rows.keys(), (position) => grid.rows[position]?.allocation?.role).values()) {
    const throttled = throttledAmong(grid, peers);
    for (const { series, words } of MEASURES) {
      // An idling GPU drops its clock too, so the clock counts only where the GPU says that it is throttled.
      const odd = throttled ?? (series === 'smClockShare' ? undefined : standsApart(grid, peers, series));
      if (odd && grid.of(series).covered) candidates.push(describe(grid, peers, odd, series, words));
    }
  }
  return candidates.filter(({ likeness }) => likeness >= 0).sort((a, b) => a.likeness - b.likeness)[0];
}

function oddRankProblem(view: JobView): string | undefined {
  const { grid } = view;
  const found = view.once(oddRank)?.rows.map((row) => {
    const throttled = (grid.of('throttledShare').byRow[grid.rows.indexOf(row)] as number) >= THROTTLED;
    return hardwareProblem(row.device, throttled, view.context.now);
  });
  return found?.find((words) => words !== undefined);
}

const odd = factFrom(oddRank);

export const ODD_RANK_FACTS: FactGroup<JobView> = {
  'odd.exists': fact(
    'flag',
    'the job has an odd rank: one GPU, or GPUs of one node, whose duty or SM activity differs by a fifth or more ' +
      'from its peers (the other GPUs in its role), or GPUs that are throttled while at least half are not',
    (view) => view.once(oddRank) !== undefined,
  ),
  'odd.names': odd('text', "names of the odd rank's GPUs, grouped by node", (it) => gpuNames(it.rows)),
  'odd.node': odd('text', "name of the odd rank's node", (it) => it.rows[0]?.device.info.node),
  'odd.measure': odd('text', 'what the odd rank differs most in: duty, SM activity or clock', (it) => it.measure),
  'odd.value': odd('ratio', "the odd rank's mean reading of `odd.measure`", (it) => it.value),
  'odd.others': odd('ratio', "mean reading of `odd.measure` on the odd rank's peers", (it) => it.others),
  'odd.othersActivity': odd('ratio', "mean activity of the odd rank's peers", (it) => it.othersBusy),
  'odd.likeness': odd(
    'ratio',
    "the lower of the odd rank's and its peers' readings divided by the higher, at the 90th percentile of the minutes",
    (it) => it.likeness,
  ),
  'odd.hasTrouble': fact('flag', 'an odd rank is throttled or faulty', (v) => v.once(oddRankProblem) !== undefined),
  'odd.trouble': fact('text', 'the odd rank\'s fault, such as "throttled by heat"', (v) => v.once(oddRankProblem)),
  'odd.lostGpus': odd(
    'number',
    'GPU-hours that waiting for the odd rank may cost each hour',
    (it, { cards }) => cards * (1 - it.likeness),
  ),
};
