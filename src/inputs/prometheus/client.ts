import { parse } from 'yaml';
import { z } from 'zod';
import { describeError, UserError } from '../../util/errors.js';
import { parseJson } from '../../util/files/decode.js';
import { readSecret } from '../../util/files/text-file.js';
import { printable } from '../../util/format.js';
import type { PrometheusSource } from '../config.js';
import { describeStatus, HttpReader, ResponseTimeout, ResponseTooLarge } from '../http-reader.js';
import { ChunkReader } from './chunk-reader.js';
import { parseMatrix } from './matrix-json.js';
import { type DecodedSeries, decodeSeries, rangeSeriesSchema } from './range.js';
import { type Matcher, selectorOf } from './selector.js';

/** A smaller query may fix a `size` or `time` failure, a simpler one a `refused` one, and a retry a `transient` one. */
export type Failure = 'size' | 'time' | 'refused' | 'transient' | 'permanent';

export class QueryError extends UserError {
  constructor(
    message: string,
    readonly failure: Failure,
  ) {
    super(message);
  }
}

const MAX_RESPONSE_BYTES = 128 * 1024 * 1024;

export const partialSchema = z.object({
  warnings: z.array(z.string()).catch([]),
  isPartial: z.boolean().catch(false),
});
const responseSchema = partialSchema.extend({ data: z.object({ result: z.array(z.unknown()) }) });
const seriesSchema = rangeSeriesSchema.extend({ values: z.number().or(rangeSeriesSchema.shape.values) });
const namesSchema = z.object({ data: z.array(z.string()) });
const statusSchema = z.object({ data: z.object({ yaml: z.string() }) });
/** A server that itself reads from others says that one of them failed only in the answer to a query. */
const selfContainedSchema = z.object({
  global: z.object({ external_labels: z.record(z.string(), z.string()).default({}) }),
  remote_read: z.never().optional(),
});
/** Prometheus's own errors are text. Google and Azure put theirs in an object, and Amazon under `message`. */
const errorSchema = z.union([
  z.object({ error: z.string() }).transform(({ error }) => error),
  z.object({ error: z.object({ message: z.string() }) }).transform(({ error }) => error.message),
  z.object({ message: z.string() }).transform(({ message }) => message),
]);

const UNSIGNED = /missing authentication token|authorization header requires|key=value pair/i;
const SIGN_IT = "; Amazon's service needs requests signed with SigV4, so give the url of an aws-sigv4-proxy";

// Prometheus, Thanos, Mimir and VictoriaMetrics each word and number their limits differently.
function failureOf(status: number, message: string): Failure {
  if (status === 429) return 'transient';
  if (status === 504 || /timed? ?out|deadline/i.test(message)) return 'time';
  if (status === 413 || /too many|too large|limit|exceed|more than/i.test(message)) return 'size';
  if ([400, 422, 501].includes(status)) return 'refused';
  return status >= 500 ? 'transient' : 'permanent';
}

/**
 * Thanos, and Prometheus with remote read, put a store that did not answer under `warnings`. VictoriaMetrics sets
 * `isPartial`. The query engine's own remarks are warnings too, but do not mean that data is missing.
 */
export function whyPartial({ warnings, isPartial }: z.output<typeof partialSchema>): string | undefined {
  const warning = warnings.find((text) => !/^PromQL (info|warning)/.test(text));
  if (warning !== undefined) return printable(warning.slice(0, 300)) || 'it gave a warning';
  return isPartial ? 'some storage nodes did not answer' : undefined;
}

const inMilliseconds = (time: number): number => Math.round(Number(time.toFixed(3)) * 1000);

export interface Samples {
  series: DecodedSeries[];
  /** Set when the server says that the answer lacks some of the data: the reason, with the server's name. */
  partial?: string;
}

export class PrometheusClient {
  readonly name: string;
  readonly http: HttpReader;
  private readonly url: URL;
  private chunks: ChunkReader | undefined;

  constructor(source: PrometheusSource, env: NodeJS.ProcessEnv) {
    this.url = new URL(source.url);
    this.url.pathname = `${this.url.pathname.replace(/(\/api\/v1(\/query(_range)?)?)?\/?$/, '')}/api/v1`;
    this.name = `Prometheus at ${this.url.host}`;
    const token = readSecret('GPU_WASTE_PROMETHEUS_TOKEN', env);
    const headers = { 'accept-encoding': 'gzip', ...(token && { authorization: `Bearer ${token}` }) };
    this.http = new HttpReader(source, env, { timeout: source.timeout, maxBytes: MAX_RESPONSE_BYTES, headers });
  }

  /**
   * The stored samples, each with its own time. A range query would instead repeat a series' last value for five
   * minutes after its exporter died or its pod ended. The samples up to `fetchUntil` must be final, and may be fetched
   * now for later calls.
   */
  async samples(matchers: readonly Matcher[], from: number, to: number, fetchUntil = to): Promise<Samples> {
    // Prometheus 3 and VictoriaMetrics leave out a sample at the very start of the range.
    const seconds = Math.floor(to - from) + 1;
    const end = inMilliseconds(to);
    // If the chunks cannot be read, the query gives the reason.
    const series = await this.chunks
      ?.read(matchers, [end - 1000 * seconds, end], inMilliseconds(fetchUntil))
      .catch(() => undefined);
    if (series) return { series };
    const answer = await this.query(`${selectorOf(matchers)}[${seconds}s]`, to);
    // The server is up, so it was remote read that it would not do.
    this.chunks = undefined;
    return answer;
  }

  /** From now on, reads the server's stored chunks if that is sure to give the same series as a query would. */
  async preferChunks(match: Record<string, string>): Promise<void> {
    if (this.url.search !== '') return;
    try {
      const { data } = statusSchema.parse(await this.get('status/config', new URLSearchParams()));
      const config: unknown = parse(data.yaml, { schema: 'failsafe', logLevel: 'error' });
      const external = new Map(Object.entries(selfContainedSchema.parse(config).global.external_labels));
      for (const [label, value] of external) {
        // An external label could not be told from a series' own, and the server would not match on it.
        const stored = await this.get(`label/${encodeURIComponent(label)}/values`, new URLSearchParams());
        if (match[label] === value || namesSchema.parse(stored).data.includes(value)) return;
      }
      this.chunks = new ChunkReader(this.http, this.url, external);
    } catch {
      // Only Prometheus itself shows its config, and a proxy may hide it. Queries work everywhere.
    }
  }

  get readsChunks(): boolean {
    return this.chunks !== undefined;
  }

  private async query(expression: string, at: number): Promise<Samples> {
    const query = new URLSearchParams(this.url.search);
    query.set('query', expression);
    query.set('time', at.toFixed(3));
    const { json, lists } = parseMatrix(await this.textOf('query', query));
    const answer = responseSchema.safeParse(json).data;
    if (!answer) throw new QueryError(`${this.name}: the answer is not from a query API; check the url`, 'permanent');
    const series = answer.data.result.flatMap((one) => {
      const { metric, values } = seriesSchema.safeParse(one).data ?? {};
      if (!metric || values === undefined) return [];
      if (typeof values !== 'number') return decodeSeries({ metric, values });
      const samples = lists[values];
      return samples ? { metric, samples } : [];
    });
    const reason = whyPartial(answer);
    return { series, partial: reason && `${this.name}: ${reason}` };
  }

  /** The name of every metric that the server has, or undefined if it does not list them. */
  async metricNames(): Promise<string[] | undefined> {
    try {
      return namesSchema.safeParse(await this.get('label/__name__/values', this.url.searchParams)).data?.data;
    } catch (error) {
      if (error instanceof QueryError && error.failure !== 'transient') return undefined;
      throw error;
    }
  }

  private async get(path: string, query: URLSearchParams): Promise<unknown> {
    return parseJson(await this.textOf(path, query));
  }

  private async textOf(path: string, query: URLSearchParams): Promise<string> {
    const { status, text } = await this.http
      .get(this.url.origin, `${this.url.pathname}/${path}?${query}`)
      .catch((error) => {
        const failure =
          error instanceof ResponseTooLarge ? 'size' : error instanceof ResponseTimeout ? 'time' : 'transient';
        throw new QueryError(`${this.name}: ${describeError(error)}`, failure);
      });
    if (status !== 200) {
      const reason = printable(errorSchema.safeParse(parseJson(text)).data?.slice(-300) ?? '');
      const message = `${this.name}: ${reason ? `HTTP ${status}: ${reason}` : describeStatus(status)}`;
      throw new QueryError(
        status === 403 && UNSIGNED.test(reason) ? message + SIGN_IT : message,
        failureOf(status, reason),
      );
    }
    return text;
  }
}
