import type { Report } from '../../engine/telemetry/report.js';
import { insert } from '../../util/statistics.js';
import { parseLabels, type Sample, scanExposition } from './exposition.js';
import { type Catalogue, KNOWN_METRICS, type Metric } from './formats/catalogue.js';
import { identifyOthers, type OtherSeries } from './formats/other-series.js';
import { relabel } from './formats/relabel.js';
import { type GpuSeries, identifySeries } from './gpu-series.js';
import { NodeReader } from './node-reader.js';
import { fitsLayout, ScrapeLayout } from './scrape-layout.js';

export interface Scrape {
  /** There is usually one node, and more where the text was gathered from several exporters. */
  nodes: { node?: string; exporter: string; report: Report }[];
  badLines: number[];
}

/** V8 keeps the whole scrape in memory for as long as any slice of it lives. */
const copyOf = (slice: string): string => Buffer.from(slice).toString();

const USUAL_EXPORTERS = { nvidia: 'dcgm-exporter', amd: 'amd-exporter' };

/** The labels of some lines, and what they say. */
interface LabelSet {
  text: string;
  series: GpuSeries | 'no GPU' | 'broken';
  /** Those of the line that last followed one of them. Every metric lists the devices in the same order. */
  next: LabelSet | undefined;
}

/** A scrape's samples of the metrics that we read, in the order of their lines. */
interface Samples {
  series: GpuSeries[];
  metrics: Metric[];
  values: number[];
}

/** The last scrape that was read in full, if those that are like it need not be. */
interface Model extends Samples {
  layout: ScrapeLayout;
  node: string | undefined;
  exporter: string;
}

function isLike({ series, metrics, values }: Samples, model: Model): boolean {
  if (series.length !== model.series.length) return false;
  for (let at = 0; at < series.length; at++) {
    const metric = metrics[at] as Metric;
    if (series[at] !== model.series[at] || metric !== model.metrics[at]) return false;
    if (!fitsLayout(metric, values[at] as number, model.values[at] as number)) return false;
  }
  return true;
}

function modelOf({ series, metrics, values }: Samples, [only, another]: Scrape['nodes']): Model | undefined {
  const all = series.map((each, at) => ({ series: each, metric: metrics[at] as Metric }));
  const layout = only && !another && ScrapeLayout.after(only.report, all);
  if (!layout) return undefined;
  // The copies have no room to grow, and there is a model for every target.
  return {
    series: series.slice(),
    metrics: metrics.slice(),
    values: values.slice(),
    layout,
    node: only.node,
    exporter: only.exporter,
  };
}

export interface ScrapeOptions {
  /** A series of a metric that we do not read adds its device and holders, without a signal. */
  everySeries?: boolean;
  /** Most reports then have their readings in `columns`, which is several times quicker. */
  inColumns?: boolean;
}

/** Reads one target's text, scrape after scrape. */
export class ScrapeReader {
  private readonly labelSets = new Map<string, LabelSet>();
  private readers = new Map<string | undefined, NodeReader>();
  private model: Model | undefined;

  constructor(
    private readonly catalogue: Catalogue = KNOWN_METRICS,
    private readonly options: ScrapeOptions = {},
  ) {}

  read(text: string, at: number, seconds: number): Scrape {
    const cachedBefore = this.labelSets.size;
    const { samples, others, unread, badLines } = this.scan(text);
    // New labels mean that a job has come or gone, and that old ones will not be seen again.
    if (cachedBefore > 0 && this.labelSets.size > cachedBefore) this.labelSets.clear();
    const mayRepeat = this.options.inColumns && others.length + unread.length === 0;
    if (mayRepeat && this.model && isLike(samples, this.model)) {
      const { layout, node, exporter } = this.model;
      const values = layout.emptyValues(1);
      for (let place = 0; place < samples.values.length; place++)
        layout.put(values, 0, place, samples.values[place] as number);
      return { nodes: [{ node, exporter, report: layout.reportOf(values, at, seconds) }], badLines };
    }
    const nodes = [...this.addAll(samples, others, unread)].map(([node, { reader, exporter }]) => ({
      node,
      exporter,
      report: reader.take(at, seconds),
    }));
    this.model = mayRepeat ? modelOf(samples, nodes) : undefined;
    return { nodes, badLines };
  }

  private scan(text: string): { samples: Samples; others: OtherSeries[]; unread: GpuSeries[]; badLines: number[] } {
    const samples: Samples = { series: [], metrics: [], values: [] };
    const others: OtherSeries[] = [];
    const unread: GpuSeries[] = [];
    const wanted = (name: string): boolean => this.options.everySeries || this.catalogue.metricOf(name) !== undefined;
    let last: LabelSet | undefined;
    let lastName: string | undefined;
    let metric: Metric | undefined;
    const visit = ({ name, labelText, value }: Sample): boolean => {
      if (name !== lastName) [lastName, metric] = [name, this.catalogue.metricOf(name)];
      if (metric?.format) {
        const labels = parseLabels(copyOf(labelText));
        if (labels) others.push({ metric, labels: relabel(labels, metric.format), value });
        return labels !== undefined;
      }
      const labelSet =
        last?.next?.text === labelText ? last.next : (this.labelSets.get(labelText) ?? this.identify(labelText));
      const { series } = labelSet;
      if (last && series !== 'broken') last.next = labelSet;
      last = labelSet;
      if (typeof series === 'string') return series === 'no GPU';
      if (metric) {
        samples.series.push(series);
        samples.metrics.push(metric);
        samples.values.push(value);
      } else unread.push(series);
      return true;
    };
    return { samples, others, unread, badLines: scanExposition(text, wanted, visit, () => last?.next?.text) };
  }

  private addAll(
    samples: Samples,
    others: OtherSeries[],
    unread: readonly GpuSeries[],
  ): Map<string | undefined, { reader: NodeReader; exporter: string }> {
    const nodes = new Map<string | undefined, { reader: NodeReader; exporter: string }>();
    const readerOf = ({ node, vendor }: GpuSeries, exporter = USUAL_EXPORTERS[vendor]): NodeReader =>
      (nodes.get(node) ?? insert(nodes, node, { reader: this.readers.get(node) ?? new NodeReader(), exporter })).reader;
    for (const [at, series] of samples.series.entries())
      readerOf(series).add(series, samples.metrics[at]?.field, samples.values[at] as number);
    const identified = identifyOthers(others);
    for (const { series, metric, value = Number.NaN } of identified)
      readerOf(series, metric.format?.name).addMetric(series, metric, value);
    // Another exporter's labels would be misread as dcgm-exporter's.
    if (identified.length === 0) for (const series of unread) readerOf(series).add(series, undefined, 0);
    if (nodes.size > 0) this.readers = new Map([...nodes].map(([node, { reader }]) => [node, reader]));
    return nodes;
  }

  private identify(slice: string): LabelSet {
    const text = copyOf(slice);
    const labels = parseLabels(text);
    const series = labels ? (identifySeries(labels) ?? 'no GPU') : 'broken';
    return insert(this.labelSets, text, { text, series, next: undefined });
  }
}
