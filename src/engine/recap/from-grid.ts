import { known, mean, percentile, sorted } from '../../util/statistics.js';
import { MINUTE } from '../../util/time.js';
import type { Grid } from '../facts/grid.js';
import type { Averaged, Charted, Recap } from './recap.js';

const CHARTED = ['busy', 'smActive', 'cpuShare'] as const satisfies Charted[];
const AVERAGED = [
  ...['busy', 'efficiency', 'cpuCoresUsed', 'cpuCoresAllowed', 'cpuThrottledShare', 'ioWaitShare'],
  ...['readBytesPerSecond', 'writeBytesPerSecond', 'networkBytesPerSecond', 'pcieTraffic', 'nvlinkTraffic'],
  'pcieTxBytesPerSecond',
] as const satisfies Averaged[];
const MOST_POINTS = 12;
const RECENT_MINUTES = 10;
/** A change is told from the latest minutes, against at least this many before them. */
const CHANGE = { latest: 5, before: 5 };

const meanOf = (values: number[]): number | undefined => known(mean(values));

/** `grid` ends with the job's last minute, and `settledAt` is when its start-up grace ends. */
export function recapOf(grid: Grid, settledAt: number, hasEnded: boolean): Recap | undefined {
  const efficiency = grid.of('efficiency').byMinute;
  const first = efficiency.findIndex((value) => !Number.isNaN(value));
  if (first < 0) return undefined;

  // An ended job's last minutes may have no readings. For a running job, such a gap is worth showing.
  const end = hasEnded ? efficiency.findLastIndex((value) => !Number.isNaN(value)) + 1 : grid.minutes;
  const step = Math.ceil((end - first) / MOST_POINTS);
  const starts = Array.from({ length: Math.ceil((end - first) / step) }, (_, at) => first + at * step);
  const series: Recap['chart']['series'] = {};
  for (const name of CHARTED) {
    if (!grid.mayHave(name)) continue;
    const { byMinute } = grid.of(name);
    const points = starts.map((start) => meanOf(byMinute.slice(start, start + step)));
    if (points.some((value) => value !== undefined))
      series[name] = points.map((value) => (value === undefined ? null : Math.round(value * 100)));
  }

  const settled = Math.max(first, Math.ceil(settledAt / MINUTE) - grid.from);
  const isStarting = end - settled < CHANGE.latest;
  const since = Math.max(isStarting ? first : settled, hasEnded ? 0 : end - RECENT_MINUTES);
  const byGpu = sorted(grid.rowMeans('busy', since));
  const entries: [string, number | undefined][] = [];
  for (const name of AVERAGED)
    if (grid.mayHave(name)) entries.push([name, meanOf(grid.of(name).byMinute.slice(since))]);
  if (byGpu.length > 1) entries.push(['leastBusyGpu', byGpu[0]], ['busiestGpu', byGpu.at(-1)]);
  const means = entries.flatMap(([name, value]) => (value === undefined ? [] : [[name, Number(value.toPrecision(3))]]));

  const recap: Recap = {
    chart: { from: (grid.from + first) * MINUTE, step: step * MINUTE, series },
    means: Object.fromEntries(means),
    over: (end - since) * MINUTE,
  };
  if (isStarting) return { ...recap, isStarting };
  const [latest, before] = [
    meanOf(efficiency.slice(-CHANGE.latest)),
    sorted(efficiency.slice(settled, -CHANGE.latest)),
  ];
  if (hasEnded || latest === undefined || before.length < CHANGE.before) return recap;
  return { ...recap, wasted: { latest: 1 - latest, before: 1 - percentile(before, 0.5) } };
}
