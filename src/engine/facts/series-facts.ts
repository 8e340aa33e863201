import { highest, lowest, percentile, sorted } from '../../util/statistics.js';
import { COSTS, type FactGroup } from './fact.js';
import type { Grid } from './grid.js';
import { SERIES, type SeriesName, signalsBehind } from './series.js';

export interface SeriesView {
  grid: Grid;
  /** The subject's devices do not work in step, so a minute's mean over them would hide what each one does. */
  independent: boolean;
}

export function seriesPercentile({ grid, independent }: SeriesView, name: SeriesName, share: number): number {
  const readings = grid.of(name);
  if (!readings.covered) return Number.NaN;
  const values = independent ? grid.cellsOf(name) : readings.byMinute;
  if (share === 1) return highest(values);
  readings.ascending ??= sorted(values);
  return percentile(readings.ascending, share);
}

function ofRows({ grid }: SeriesView, name: SeriesName, pick: (values: number[]) => number): number {
  const { covered, byRow } = grid.of(name);
  return covered ? pick(byRow) : Number.NaN;
}

interface Statistic {
  meaning: string;
  read(view: SeriesView, name: SeriesName): number;
}

const rank = (share: number, meaning: string): Statistic => ({
  meaning,
  read: (view, name) => seriesPercentile(view, name, share),
});

const OVER_TIME: Record<string, Statistic> = {
  mean: { meaning: 'mean', read: ({ grid }, name) => grid.of(name).mean },
  min: rank(0, 'lowest minute'),
  p10: rank(0.1, '10th percentile of the minutes'),
  p25: rank(0.25, '25th percentile of the minutes'),
  p50: rank(0.5, 'median minute'),
  p75: rank(0.75, '75th percentile of the minutes'),
  p90: rank(0.9, '90th percentile of the minutes'),
  max: rank(1, 'highest minute'),
};

const OVER_GPUS: Record<string, Statistic> = {
  lowestGpu: { meaning: 'lowest mean of any one GPU', read: (view, name) => ofRows(view, name, lowest) },
  highestGpu: { meaning: 'highest mean of any one GPU', read: (view, name) => ofRows(view, name, highest) },
};

function everySeries(statistics: Record<string, Statistic>): FactGroup<SeriesView> {
  const group: FactGroup<SeriesView> = {};
  for (const name of Object.keys(SERIES) as SeriesName[]) {
    const { unit, meaning } = SERIES[name];
    const signals = signalsBehind(name);
    for (const [suffix, statistic] of Object.entries(statistics)) {
      group[`${name}.${suffix}`] = {
        unit,
        meaning: `${meaning}: ${statistic.meaning}`,
        cost: COSTS.series,
        series: { name, meaning, statistic: statistic.meaning },
        read: (view) => (signals && !view.grid.hasAnyOf(signals) ? undefined : statistic.read(view, name)),
      };
    }
  }
  return group;
}

export const DEVICE_SERIES_FACTS = everySeries(OVER_TIME);
export const JOB_SERIES_FACTS = everySeries({ ...OVER_TIME, ...OVER_GPUS });
