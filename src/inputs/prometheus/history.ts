import { setTimeout } from 'node:timers/promises';
import type { Interval } from '../../engine/jobs/run.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import { groupBy, sum } from '../../util/statistics.js';
import { DAY, HOUR, MINUTE } from '../../util/time.js';
import type { PrometheusSource } from '../config.js';
import { AMD_FIELDS, type ReadingName } from '../exporters/dcgm-fields.js';
import { Catalogue, type Metric } from '../exporters/formats/catalogue.js';
import { type Batches, timeOf } from '../files/recording.js';
import { PrometheusClient, QueryError, type Samples } from './client.js';
import { SAMPLE_LASTS } from './job-cpu.js';
import { fetchJobCpu } from './job-cpu-queries.js';
import { MetricQueries, type Times, withAnyPrefix } from './metric-names.js';
import { type RangeOptions, RangeReader } from './range.js';
import type { Matcher } from './selector.js';

/** A batch is kept in memory in full, to be put in time order. */
const SAMPLES_IN_BATCH = { fromQueries: 1_000_000, fromChunks: 3_000_000 };
/** A server works again for each series and batch, and reads the chunks at a batch's edges twice. */
const LONGEST_SPAN = 12 * HOUR;
/** Chunks are far smaller than their samples, so several batches' are fetched at once. The half lets batches grow. */
const BATCHES_IN_FETCH = 4.5;
/** From one batch's span to the next's. A short read of chunks costs the server nearly as much as a long one. */
const MOST_GROWTH = { fromQueries: 4, fromChunks: 64 };
const SERIES_IN_ONE_QUERY = 5000;
const RETRY_MILLISECONDS = [500, 2000, 8000, 30_000];

/** Neither the hours of waste nor an ended job's record comes from these. */
const ONLY_FOR_RULES = new Set<ReadingName | undefined>([
  'smOccupancy',
  'fp64Active',
  'fp32Active',
  'fp16Active',
  'smClockHertz',
  'maxSmClockHertz',
]);

/** How finely the series are divided among queries. */
export type Sharding = 'none' | 'byReading' | 'byReadingAndIndex';

/** The ways in which a server may spell a metric's name. Some collectors turn every name into lower case. */
function spellingsOf({ name, field, format }: Metric): string[] {
  if (!format && field && AMD_FIELDS.includes(field)) return [withAnyPrefix(name)];
  return [name, name.toLowerCase()];
}

function indexLabelOf({ field, format }: Metric): string {
  return format?.labels?.uuid ?? format?.labels?.index ?? (field && AMD_FIELDS.includes(field) ? 'gpu_id' : 'gpu');
}

/** These divide series by the last digit of the GPU's index. The last one also matches series without the label. */
const indexShards = (label: string): Matcher[] => [
  ...[...'012345678'].map((digit): Matcher => [label, '=~', `.*${digit}`]),
  [label, '!~', '.*[0-8]'],
];

/** Groups that together have every GPU metric that we read, each under a key that stays the same. */
function groupsOf(metrics: readonly Metric[], sharding: Sharding): Map<string, Metric[]> {
  return groupBy(metrics, (metric) => {
    const reading = metric.field?.reading ?? 'names';
    return { none: '', byReading: reading, byReadingAndIndex: `${reading} ${indexLabelOf(metric)}` }[sharding];
  });
}

const samplesIn = ({ series }: Samples): number => sum(series.map(({ samples }) => samples.length / 2));

export interface Batch {
  until: number;
  series: number;
  /** Why the batch lacks some of the data, if the server said so. */
  partial?: string;
  /** These must be read before the next batch is fetched. */
  bodies: Iterable<ReportBody>;
}

/** The queries for the GPUs' series of one batch. */
interface Request {
  from: number;
  until: number;
  sharding: Sharding;
  answers: Promise<Samples[]>;
}

/** Reads a stretch of time in batches, learning how much the server will return for one query. */
export class BatchReader {
  readonly range: RangeReader;
  private readonly metrics: readonly Metric[];
  private readonly queries: MetricQueries;
  private readonly shortestSpan: number;
  private span: number;
  private spanCeiling = LONGEST_SPAN;
  /** The coarsest sharding that the server has not refused. */
  private coarsest: Sharding = 'none';
  private fleetIsSmall = false;
  private ahead: Request | undefined;
  /** The groups of metrics that must be divided by index. Most have no series at a site, and need not be. */
  private readonly tooLarge = new Set<string>();

  constructor(
    private readonly client: PrometheusClient,
    private readonly source: PrometheusSource,
    private readonly timeScale = 1,
    private readonly options: Pick<HistoryOptions, 'samplesInBatch' | 'inColumns' | 'withoutRules'> = {},
  ) {
    const { cluster, nodeLabel, every } = source;
    const catalogue = new Catalogue(source.formats);
    this.metrics = catalogue.metrics.filter(
      ({ field }) => !options.withoutRules || !ONLY_FOR_RULES.has(field?.reading),
    );
    this.queries = new MetricQueries(client);
    const assumedInterval = Math.min(every, MINUTE) / timeScale;
    this.range = new RangeReader({
      cluster,
      nodeLabel,
      assumedInterval,
      catalogue,
      timeScale,
      inColumns: options.inColumns,
    });
    this.shortestSpan = MINUTE / timeScale;
    this.span = 2 * this.shortestSpan;
  }

  /** The first batch after `from`. */
  async next(from: number, to: number): Promise<Batch> {
    for (;;) {
      const { until, sharding, answers } = this.ahead?.from === from ? this.ahead : this.request(from, to);
      this.ahead = undefined;
      try {
        return await this.batchOf(await answers, from, until);
      } catch (error) {
        this.range.discard();
        if (!(error instanceof QueryError && this.askForLess(error, until - from, sharding))) throw error;
      }
    }
  }

  /** Lets the server work on the next batch while this one is being read. `next` reports any failure. */
  readAhead(from: number, to: number): void {
    this.ahead = this.request(from, to);
    this.ahead.answers.catch(() => {});
  }

  private get way(): 'fromChunks' | 'fromQueries' {
    return this.client.readsChunks ? 'fromChunks' : 'fromQueries';
  }

  private get samplesInBatch(): number {
    return this.options.samplesInBatch ?? SAMPLES_IN_BATCH[this.way];
  }

  private request(from: number, to: number): Request {
    const until = Math.min(to, from + this.span);
    const sharding = this.coarsest === 'none' && !this.fleetIsSmall ? 'byReading' : this.coarsest;
    const answers = this.answers([from, until, Math.min(to, from + BATCHES_IN_FETCH * this.span)], sharding);
    return { from, until, sharding, answers: this.gather(answers, until - from) };
  }

  private async gather(answers: AsyncIterable<Samples>, span: number): Promise<Samples[]> {
    const all: Samples[] = [];
    let samples = 0;
    for await (const answer of answers) {
      all.push(answer);
      samples += samplesIn(answer);
      if (samples > 4 * this.samplesInBatch && span > 2 * this.shortestSpan)
        throw new QueryError('too many samples for one batch', 'size');
    }
    return all;
  }

  /** Adds the GPUs' series, and then the CPU series of the jobs that they name. */
  private async batchOf(ofGpus: Samples[], from: number, until: number): Promise<Batch> {
    const { match, jobCpu } = this.source;
    for (const answer of ofGpus) for (const one of answer.series) this.range.add(one);
    // A rate needs two samples from before the first report.
    const since = from - (2 * SAMPLE_LASTS) / this.timeScale;
    const ofJobs = jobCpu
      ? await this.gather(fetchJobCpu(this.queries, this.range.holders(), match, [since, until]), until - from)
      : [];
    for (const answer of ofJobs) for (const one of answer.series) this.range.add(one);
    const answers = [...ofGpus, ...ofJobs];
    const [samples, partial] = [sum(answers.map(samplesIn)), answers.find((answer) => answer.partial)?.partial];
    const series = this.range.gpuSeries;
    this.fleetIsSmall = series < SERIES_IN_ONE_QUERY;
    // The server may have refused a query only because it was busy, so the ceiling slowly rises again.
    this.spanCeiling = Math.min(LONGEST_SPAN, this.spanCeiling * 1.05);
    const fitting = ((until - from) * this.samplesInBatch) / Math.max(1, samples);
    // A batch without samples says nothing of how many the next will have.
    const grown = this.span * MOST_GROWTH[samples > 0 ? this.way : 'fromQueries'];
    this.span = Math.max(this.shortestSpan, Math.min(fitting, grown, this.spanCeiling));
    return { until, series, partial, bodies: this.range.take() };
  }

  private async *answers(times: Times, sharding: Sharding): AsyncGenerator<Samples> {
    const { match } = this.source;
    const matchers = Object.entries(match).map(([label, value]): Matcher => [label, '=', value]);
    for (const [key, group] of groupsOf(this.metrics, sharding)) {
      const metrics = [...new Set(group.flatMap(spellingsOf))];
      try {
        if (!this.tooLarge.has(key)) yield* this.queries.samples(metrics, matchers, ...times);
      } catch (error) {
        if (sharding !== 'byReadingAndIndex' || !(error instanceof QueryError) || error.failure !== 'size') throw error;
        this.tooLarge.add(key);
      }
      if (!this.tooLarge.has(key) || !group[0]) continue;
      for (const shard of indexShards(indexLabelOf(group[0])))
        yield* this.queries.samples(metrics, [...matchers, shard], ...times);
    }
  }

  /** Makes the next query smaller. Returns false when it cannot be smaller, or when that would not help. */
  private askForLess({ failure }: QueryError, span: number, sharding: Sharding): boolean {
    if (failure !== 'size' && failure !== 'time') return false;
    if (failure === 'size' && sharding === 'none') {
      this.coarsest = 'byReading';
    } else if (span > this.shortestSpan * 1.01) {
      this.span = this.spanCeiling = Math.max(this.shortestSpan, span / 2);
    } else if (failure === 'size' && sharding === 'byReading') {
      this.coarsest = 'byReadingAndIndex';
    } else {
      return false;
    }
    return true;
  }
}

export interface HistoryOptions {
  from: number;
  to: number;
  env: NodeJS.ProcessEnv;
  /** Gets the share that has been read, from 0 to 1. */
  onProgress?(share: number): void;
  /** Gets each stretch for which the server's answer was partial, before any of its scrapes. */
  onPartial?(interval: Interval, reason: string): void;
  onLabels?: RangeReader['onLabels'];
  timeScale?: number;
  /** Smaller batches are slower, but hold up the rest of the process for less time. */
  samplesInBatch?: number;
  inColumns?: RangeOptions['inColumns'];
  /** Leaves out the metrics that only rules read. */
  withoutRules?: boolean;
  signal?: AbortSignal;
}

async function nextWithRetries(
  reader: BatchReader,
  from: number,
  { to, signal }: HistoryOptions,
  waits: number[],
): Promise<Batch> {
  for (const wait of waits) {
    try {
      return await reader.next(from, to);
    } catch (error) {
      if (!(error instanceof QueryError) || error.failure !== 'transient') throw error;
      await setTimeout(wait, undefined, { signal });
    }
  }
  return reader.next(from, to);
}

function* notBefore(from: number, bodies: Iterable<ReportBody>): Iterable<ReportBody> {
  for (const body of bodies) if (timeOf(body) >= from) yield body;
}

/** Every scrape that the server has stored between two times, in time order. */
export async function* readHistory(source: PrometheusSource, options: HistoryOptions): Batches {
  const { from, to, env, onProgress, onPartial, signal } = options;
  const client = new PrometheusClient(source, env);
  const reader = new BatchReader(client, source, options.timeScale, options);
  reader.range.onLabels = options.onLabels;
  const abort = (): void => void client.http.close();
  signal?.addEventListener('abort', abort);
  try {
    for (let cursor = from; cursor < to; ) {
      // A wrong address should be reported at once; a long read should outlast a restart of the server.
      const waits = cursor === from ? RETRY_MILLISECONDS.slice(0, 1) : RETRY_MILLISECONDS;
      const { until, partial, bodies } = await nextWithRetries(reader, cursor, options, waits);
      if (partial) onPartial?.({ from: cursor, to: until }, partial);
      if (cursor === from && until < to && source.remoteRead) await client.preferChunks(source.match);
      if (until < to) reader.readAhead(until, to);
      yield notBefore(from, bodies);
      cursor = until;
      reader.range.forgetNodesSilentSince(cursor - DAY);
      onProgress?.((cursor - from) / (to - from));
    }
  } finally {
    signal?.removeEventListener('abort', abort);
    await client.http.close();
  }
}
