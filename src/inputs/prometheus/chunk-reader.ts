import type { HttpReader } from '../http-reader.js';
import type { DecodedSeries } from './range.js';
import {
  CHUNK_NUMBERS,
  type Milliseconds,
  READ_HEADERS,
  readRequest,
  readResponse,
  STREAMED_CHUNKS,
  type StoredSeries,
} from './remote-read.js';
import { type Matcher, selectorOf } from './selector.js';
import { SampleList } from './xor-chunk.js';

interface Fetched {
  range: Milliseconds;
  answer: Uint8Array;
  series: StoredSeries[];
}

function decoded({ answer, series: stored }: Fetched, [from, to]: Milliseconds): DecodedSeries[] {
  const list = new SampleList(from, to);
  const series: DecodedSeries[] = [];
  for (const { metric, chunks } of stored) {
    for (let at = 0; at < chunks.length; at += CHUNK_NUMBERS) {
      const isInRange = (chunks[at] as number) <= to && (chunks[at + 1] as number) >= from;
      if (isInRange) list.addChunk(answer.subarray(chunks[at + 2], chunks[at + 3]));
    }
    const samples = list.take();
    if (samples.length > 0) series.push({ metric, samples });
  }
  return series;
}

/**
 * Reads a server's stored chunks. For each request the server goes through every matching series of the blocks that it
 * touches, however little of them is asked for. So one request can fetch the chunks for several reads, which are kept
 * in their compressed form until they are needed.
 */
export class ChunkReader {
  private readonly fetched = new Map<string, Fetched>();
  private fetchesAhead = true;

  /** `external` has the server's external labels. */
  constructor(
    private readonly http: HttpReader,
    private readonly api: URL,
    private readonly external: ReadonlyMap<string, string>,
  ) {}

  /** If it must make a request, that reaches to `fetchUntil`. Throws if the server does not give the chunks. */
  async read(matchers: readonly Matcher[], range: Milliseconds, fetchUntil = range[1]): Promise<DecodedSeries[]> {
    const [from, to] = range;
    const selector = selectorOf(matchers);
    for (const [other, kept] of this.fetched) {
      const [first, last] = kept.range;
      const isOfUse = other === selector ? first <= from && to <= last : from <= last;
      if (!isOfUse) this.fetched.delete(other);
    }
    const fetched = this.fetched.get(selector) ?? (await this.fetchAhead(matchers, range, fetchUntil));
    if (fetched.range[1] > to) this.fetched.set(selector, fetched);
    else this.fetched.delete(selector);
    return decoded(fetched, range);
  }

  private async fetchAhead(matchers: readonly Matcher[], range: Milliseconds, until: number): Promise<Fetched> {
    if (this.fetchesAhead && until > range[1]) {
      try {
        return await this.fetch(matchers, [range[0], until]);
      } catch {
        // The longer answer may have been too large or too slow. Any other failure comes again below.
        this.fetchesAhead = false;
      }
    }
    return this.fetch(matchers, range);
  }

  private async fetch(matchers: readonly Matcher[], range: Milliseconds): Promise<Fetched> {
    const posted = { headers: READ_HEADERS, body: readRequest(matchers, range) };
    const { status, type, body } = await this.http.post(this.api.origin, `${this.api.pathname}/read`, posted);
    if (status !== 200 || !type.startsWith(STREAMED_CHUNKS)) throw new Error('the answer is not a stream of chunks');
    return { range, answer: body, series: readResponse(body, this.external) };
  }
}
