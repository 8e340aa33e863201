import { z } from 'zod';
import { type Holder, REPORT_LIMITS, type Report, type ReportBody } from '../../engine/telemetry/report.js';
import { insert, known, median, sum } from '../../util/statistics.js';
import { MINUTE } from '../../util/time.js';
import { type Catalogue, KNOWN_METRICS } from '../exporters/formats/catalogue.js';
import { identifyOthers, type OtherSeries } from '../exporters/formats/other-series.js';
import { relabel } from '../exporters/formats/relabel.js';
import { type GpuSeries, identifySeries, withoutPort } from '../exporters/gpu-series.js';
import { shortName } from '../exporters/node-names.js';
import { NodeReader } from '../exporters/node-reader.js';
import { hostsOf, JobCpu, SAMPLE_LASTS } from './job-cpu.js';
import { ScrapeTable, type ScrapeTimes, type Track } from './scrape-table.js';

/** One entry of a matrix response. The samples, `[time, "value"]`, are many, so they are checked as they are used. */
export const rangeSeriesSchema = z.object({
  metric: z.record(z.string(), z.string()),
  values: z.custom<readonly unknown[]>(Array.isArray, 'expected a list of samples'),
});

export type RangeSeries = z.output<typeof rangeSeriesSchema>;

export interface DecodedSeries {
  metric: Record<string, string>;
  /** Times and values in turn, in time order. */
  samples: Float64Array;
}

export interface RangeOptions {
  cluster?: string;
  /** The label with the node's name, where the usual ones are wrong. */
  nodeLabel?: string;
  /** What a node's first sample covers when there is no second to tell the interval. */
  assumedInterval?: number;
  catalogue?: Catalogue;
  /** How many times faster than the wall's the service's clock runs. */
  timeScale?: number;
  /** Most reports then have their readings in `columns`, which is several times quicker. */
  inColumns?: boolean;
}

interface NodeState {
  name: string;
  source: string;
  /** The names by which the series of its jobs' cgroups may know it. */
  hosts: string[];
  reader: NodeReader;
  tracks: Track[];
  /** Within a batch, the next scrapes, if they are like the last. */
  table: ScrapeTable | undefined;
  lastAt: number;
  interval?: number;
}

interface Scrape extends ScrapeTimes {
  node: NodeState;
  seconds: number;
  next: Scrape | undefined;
}

const LONGEST_GUESSED_INTERVAL = 2 * MINUTE;
const MOST_COMPARED = 16;
const SCRAPES_IN_TABLE = 240;

export function decodeSeries({ metric, values }: RangeSeries): DecodedSeries {
  const samples = new Float64Array(2 * values.length);
  let end = 0;
  for (const pair of values) {
    if (!Array.isArray(pair) || !Number.isFinite(pair[0])) continue;
    const written: unknown = pair[1];
    const value = typeof written === 'number' || typeof written === 'string' ? Number(written) : Number.NaN;
    // Number() reads a blank as 0.
    if (Number.isNaN(value) || (value === 0 && String(written).trim() === '')) continue;
    if (end > 0 && pair[0] < (samples[end - 2] as number)) return decodeSeries({ metric, values: inOrder(values) });
    samples[end++] = pair[0];
    samples[end++] = value;
  }
  return { metric, samples: samples.subarray(0, end) };
}

const inOrder = (values: readonly unknown[]): unknown[] =>
  values
    .filter((pair): pair is [number] => Array.isArray(pair) && Number.isFinite(pair[0]))
    .sort((a, b) => a[0] - b[0]);

/** Whether each time of `samples` is also in `among`, in an unbroken row. */
function hasTimesOf(among: Float64Array, samples: Float64Array): boolean {
  if ((among[among.length - 2] as number) < (samples[samples.length - 2] as number)) return false;
  let place = 0;
  while (place < among.length && (among[place] as number) < (samples[0] as number)) place += 2;
  if (place + samples.length > among.length) return false;
  for (let at = 0; at < samples.length; at += 2) if (samples[at] !== among[place + at]) return false;
  return true;
}

/** The times of the tracks' samples, in order and some repeated. Most tracks have the same times as another. */
function timesOf(tracks: readonly Track[]): Float64Array {
  const times: number[] = [];
  const counted: Float64Array[] = [];
  for (const { samples } of tracks) {
    if (counted.some((among) => hasTimesOf(among, samples))) continue;
    if (counted.length < MOST_COMPARED) counted.push(samples);
    for (let at = 0; at < samples.length; at += 2) times.push(samples[at] as number);
  }
  return new Float64Array(times).sort();
}

const nodeNameOf = ({ node }: GpuSeries, { instance = '' }: Record<string, string>): string =>
  node ?? (withoutPort(instance).slice(0, REPORT_LIMITS.idLength) || 'unknown');

function medianGap(tracks: Track[]): number | undefined {
  const { samples } = tracks.reduce((a, b) => (b.samples.length > a.samples.length ? b : a));
  const gaps: number[] = [];
  for (let at = 2; at < samples.length; at += 2) gaps.push((samples[at] ?? 0) - (samples[at - 2] ?? 0));
  return known(median(gaps.filter((gap) => gap > 0)));
}

/** Turns series into report bodies, batch after batch. Samples that an earlier batch has covered are left out. */
export class RangeReader {
  /** Gets the labels of every GPU series, as dcgm-exporter would have written them. */
  onLabels?: (labels: Record<string, string>) => void;
  private readonly nodes = new Map<string, NodeState>();
  private readonly jobCpu: JobCpu;
  /** Other exporters' series wait here until the batch is whole, since they complete each other's labels. */
  private others: (OtherSeries & { samples: Float64Array })[] = [];

  constructor(private readonly options: RangeOptions = {}) {
    this.jobCpu = new JobCpu(options.nodeLabel, SAMPLE_LASTS / (options.timeScale ?? 1));
  }

  /** Returns false for a series that is not one of those that we read. */
  add(added: RangeSeries | DecodedSeries): boolean {
    const { metric: written, samples } = 'samples' in added ? added : decodeSeries(added);
    const metric = (this.options.catalogue ?? KNOWN_METRICS).metricOf(written.__name__ ?? '');
    const labels = relabel(written, metric?.format);
    if (!metric) return this.jobCpu.add(labels, samples);
    if (metric.format) {
      this.others.push({ metric, labels, samples, value: samples.at(-1) });
      return true;
    }
    const series = identifySeries(labels, this.options.nodeLabel);
    if (series) this.addTrack({ series, metric, samples, first: 0, next: 0 }, labels);
    return series !== undefined;
  }

  /** How many of the batch's series are about a GPU. */
  get gpuSeries(): number {
    return sum(this.settled().map(({ tracks }) => tracks.length));
  }

  /** The jobs and pods that the batch's series name. */
  holders(): Holder[] {
    const ofTrack = ({ series, metric, samples }: Track): Holder[] => {
      if (metric.naming !== 'slurmJob') return series.holders;
      const ids = new Set(samples.filter((value, place) => place % 2 === 1 && value > 0));
      return [...ids].map((id) => ({ slurmJob: String(id) }));
    };
    return this.settled().flatMap(({ tracks }) => tracks.flatMap(ofTrack));
  }

  /** Drops a batch that could not be read completely. */
  discard(): void {
    for (const node of this.nodes.values()) [node.tracks, node.table] = [[], undefined];
    this.others = [];
    this.jobCpu.clear();
  }

  /** Bounds memory, since nodes on a cloud come and go by the thousand. */
  forgetNodesSilentSince(time: number): void {
    for (const [name, node] of this.nodes) if (node.lastAt < time) this.nodes.delete(name);
  }

  /** One body for each scrape of each node in the batch, in time order. */
  *take(): Generator<ReportBody> {
    const { cluster = 'default' } = this.options;
    const scrapes = this.settled()
      .flatMap((node) => this.scrapesOf(node))
      .sort((a, b) => a.at - b.at);
    try {
      for (const scrape of scrapes) {
        const { node, at } = scrape;
        const report = this.reportOf(scrape);
        this.jobCpu.addTo(report, node.hosts);
        yield { version: 1, cluster, node: node.name, source: node.source, reports: [report] };
        node.lastAt = at;
      }
    } finally {
      this.discard();
    }
  }

  private reportOf(scrape: Scrape): Report {
    const { node, at, until, seconds } = scrape;
    const alike = node.table?.take(at, seconds);
    if (alike) return alike;

    for (const track of node.tracks) {
      const { samples, series, metric } = track;
      while ((samples[track.next] ?? at) < at) track.next += 2;
      for (track.first = track.next; (samples[track.next] ?? until) < until; track.next += 2)
        node.reader.addMetric(series, metric, samples[track.next + 1] as number);
    }
    const report = node.reader.take(at, seconds);
    if (!this.options.inColumns) return report;
    const following: Scrape[] = [];
    for (let { next } = scrape; next && following.length < SCRAPES_IN_TABLE; next = next.next) following.push(next);
    node.table = ScrapeTable.after(report, node.tracks, following);
    return report;
  }

  private addTrack(track: Track, labels: Record<string, string>, name = nodeNameOf(track.series, labels)): void {
    // Two exporters of one node are scraped at different times, and are kept apart like any two senders.
    const source = track.metric.format ? `prometheus/${track.metric.format.name}` : 'prometheus';
    const key = `${source} ${name.toLowerCase()}`;
    const node =
      this.nodes.get(key) ??
      insert(this.nodes, key, {
        name,
        source,
        hosts: [],
        reader: new NodeReader(),
        tracks: [],
        table: undefined,
        interval: undefined,
        lastAt: -Infinity,
      });
    if (node.tracks.push(track) === 1) node.hosts = [shortName(name), ...hostsOf(labels, this.options.nodeLabel)];
    this.onLabels?.(labels);
  }

  /** Every node, after giving the other exporters' series to theirs. */
  private settled(): NodeState[] {
    const others = identifyOthers(this.others.splice(0), this.options.nodeLabel);
    const nodeOfCard = new Map<string | undefined, string>();
    for (const { name, tracks } of others.length > 0 ? this.nodes.values() : [])
      for (const { series } of tracks) if (series.names.uuid) nodeOfCard.set(series.names.uuid, name);
    for (const { series, metric, samples, labels } of others) {
      // Where dcgm-exporter has the card too, its name for the node is better than an address.
      const node = series.node ?? nodeOfCard.get(series.names.uuid) ?? nodeNameOf(series, labels);
      this.addTrack({ series, metric, samples, first: 0, next: 0 }, { ...labels, kubernetes_node: node }, node);
    }
    return [...this.nodes.values()];
  }

  private scrapesOf(node: NodeState): Scrape[] {
    if (node.tracks.length === 0) return [];
    node.interval = medianGap(node.tracks) ?? node.interval;
    const interval = node.interval ?? this.options.assumedInterval ?? 30;
    // A longer gap is an outage, about which the sample after it says nothing.
    const longestGap = node.interval ? node.interval * 1.5 : Math.max(interval, LONGEST_GUESSED_INTERVAL);
    const scrapes: Scrape[] = [];
    let previous = node.lastAt;
    for (const at of timesOf(node.tracks)) {
      // Some collectors stamp the series of one scrape a little apart.
      if (at < previous + interval / 2) continue;
      const seconds = Math.min(at - previous <= longestGap ? at - previous : interval, REPORT_LIMITS.intervalSeconds);
      const scrape = { node, at, until: at + interval / 2, seconds, next: undefined };
      const last = scrapes.at(-1);
      if (last) last.next = scrape;
      scrapes.push(scrape);
      previous = at;
    }
    return scrapes;
  }
}
