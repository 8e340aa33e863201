import { MINUTE } from '../../util/time.js';
import { type PrometheusClient, QueryError, type Samples } from './client.js';
import type { Matcher } from './selector.js';

/** Servers and their proxies commonly refuse a URL of more than 8 KiB. */
const LONGEST_PATTERN = 3500;
const LIST_LASTS_MILLISECONDS = 10 * MINUTE * 1000;
const ANY_PREFIX = '(.*_)?';

export const withAnyPrefix = (name: string): string => ANY_PREFIX + name;

/** A regular expression that matches just this text. */
export const literally = (text: string): string => text.replace(/[\\.*+?()[\]{}|^$]/g, '\\$&');

/** Divides regular expressions into groups that each fit in one query. */
export function inGroups(patterns: Iterable<string>): string[][] {
  const groups: string[][] = [];
  let length = Number.POSITIVE_INFINITY;
  for (const pattern of patterns) {
    if (length + pattern.length > LONGEST_PATTERN) {
      groups.push([]);
      length = 0;
    }
    groups.at(-1)?.push(pattern);
    length += pattern.length + 1;
  }
  return groups;
}

/** As `PrometheusClient.samples` takes them. */
export type Times = [from: number, to: number, fetchUntil?: number];

const isRefusal = (error: unknown): boolean => error instanceof QueryError && error.failure === 'refused';

/**
 * Asks for many metrics at once where the server allows it. Google's managed Prometheus refuses a regular expression
 * for a metric's name, so such a server is asked which metrics it has, and then for each of them.
 */
export class MetricQueries {
  private oneByOne = false;
  private listed: { names: string[] | undefined; at: number } | undefined;

  constructor(private readonly client: PrometheusClient) {}

  /** The answers for these metrics, each given by its name or by `withAnyPrefix`. */
  async *samples(metrics: string[], matchers: Matcher[], ...times: Times): AsyncGenerator<Samples> {
    for (const group of this.oneByOne ? [] : inGroups(metrics)) {
      try {
        yield await this.client.samples([['__name__', '=~', group.join('|')], ...matchers], ...times);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        this.oneByOne = true;
        break;
      }
    }
    if (!this.oneByOne) return;
    for (const name of await this.namesOf(metrics)) {
      const answer = await this.client.samples([['__name__', '=', name], ...matchers], ...times);
      for (const { metric } of answer.series) metric.__name__ ??= name;
      yield answer;
    }
  }

  private async namesOf(metrics: string[]): Promise<string[]> {
    if (!this.listed || performance.now() - this.listed.at > LIST_LASTS_MILLISECONDS)
      this.listed = { names: await this.client.metricNames(), at: performance.now() };
    const { names } = this.listed;
    if (!names) return metrics.map((metric) => metric.replace(ANY_PREFIX, ''));
    const wanted = new RegExp(`^(${metrics.join('|')})$`, 'i');
    return names.filter((name) => /^[\w:]{1,256}$/.test(name) && wanted.test(name));
  }
}
