import type { Signals } from '../../engine/telemetry/signals.js';
import type { SampleTable } from '../../inputs/files/sample-table.js';
import { StripChart } from './strip-chart.js';

const CHARTED = ['duty', 'engineActive', 'smActive'] as const;

export type Charts = Partial<Record<(typeof CHARTED)[number], StripChart>>;

export interface ChartedColumn {
  chart: number;
  values: Float64Array;
}

export function chartedColumns({ columns }: SampleTable): ChartedColumn[] {
  return CHARTED.flatMap((name, chart) => {
    const values = columns.get(name);
    return values ? { chart, values } : [];
  });
}

/** A chart for each measure of activity that one GPU has. Times are seconds from the start of the log. */
export class GpuCharts {
  private readonly charts: (StripChart | undefined)[] = CHARTED.map(() => undefined);

  get all(): Charts {
    return Object.fromEntries(CHARTED.map((name, at) => [name, this.charts[at]]).filter(([, chart]) => chart));
  }

  add(from: number, to: number, signals: Signals): void {
    for (const [at, name] of CHARTED.entries()) this.addValue(at, from, to, signals[name] ?? Number.NaN);
  }

  /** Takes the sample at `place` in a table's `chartedColumns`. */
  addCells(from: number, to: number, columns: readonly ChartedColumn[], place: number): void {
    for (let at = 0; at < columns.length; at++) {
      const { chart, values } = columns[at] as ChartedColumn;
      this.addValue(chart, from, to, values[place] as number);
    }
  }

  private addValue(at: number, from: number, to: number, value: number): void {
    if (Number.isNaN(value)) return;
    this.charts[at] ??= new StripChart();
    this.charts[at].add(from, to, value);
  }
}
