import type { SignalName, Signals } from '../../engine/telemetry/signals.js';
import type { GpuSample } from '../../inputs/files/polls.js';
import { StripChart } from './strip-chart.js';

const CHARTED = ['duty', 'engineActive', 'smActive'] as const;
type Charted = (typeof CHARTED)[number];

export type Charts = Partial<Record<Charted, StripChart>>;

/** A chart for each measure of activity that one GPU has. Times are seconds from the start of the log. */
export class GpuCharts {
  readonly all: Charts = {};
  /** The signals of the last sample, and where the charted ones are among them. */
  private signals: readonly SignalName[] = [];
  private places: { name: Charted; at: number }[] = [];

  add(from: number, to: number, signals: Signals): void {
    for (const name of CHARTED) this.addValue(from, to, name, signals[name] ?? Number.NaN);
  }

  addSample(from: number, to: number, { signals, values }: GpuSample): void {
    if (signals !== this.signals) {
      this.signals = signals;
      this.places = CHARTED.map((name) => ({ name, at: signals.indexOf(name) })).filter(({ at }) => at >= 0);
    }
    for (const { name, at } of this.places) this.addValue(from, to, name, values[at] as number);
  }

  private addValue(from: number, to: number, name: Charted, value: number): void {
    if (Number.isNaN(value)) return;
    this.all[name] ??= new StripChart();
    this.all[name].add(from, to, value);
  }
}
