import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { errorCode } from '../util/errors.js';
import { readSecretFile } from '../util/files/text-file.js';
import { formatBytes, formatDuration } from '../util/format.js';
import { type Connections, createDispatcher } from '../util/http-client.js';
import type { Access } from './config.js';

export class ResponseTooLarge extends Error {}
export class ResponseTimeout extends Error {}

const CLOSED = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];

type RawResponse = { status: number; type: string; gzipped: boolean; body: Buffer };
type Posted = { headers: Record<string, string>; body: Buffer };

export interface ReaderOptions extends Connections {
  timeout: number;
  maxBytes: number;
  headers: Record<string, string>;
}

function authorization({ tokenFile, username, passwordFile }: Access): Record<string, string> {
  if (tokenFile) return { authorization: `Bearer ${readSecretFile(tokenFile)}` };
  if (!username) return {};
  const password = passwordFile ? readSecretFile(passwordFile) : '';
  return { authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` };
}

/** Most scrapes come in one chunk, and a copy of each would make the garbage collector run far more often. */
const joined = (chunks: Buffer[]): Buffer => (chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks));

/** What to tell an operator about a status that is not 200. */
export function describeStatus(status: number): string {
  if (status === 401 || status === 403) return `HTTP ${status}; check tokenFile, or username and passwordFile`;
  if (status >= 300 && status < 400) return `HTTP ${status}; redirects are not followed, so give the final URL`;
  return status === 404 ? 'HTTP 404; check the path' : `HTTP ${status}`;
}

/** Requests with a source's credentials, bounded in time and size. */
export class HttpReader {
  private readonly dispatcher: Dispatcher;
  private headers: Record<string, string> = {};

  constructor(
    private readonly access: Access,
    env: NodeJS.ProcessEnv,
    private readonly options: ReaderOptions,
  ) {
    this.readCredentials();
    this.dispatcher = createDispatcher(env, access, options);
  }

  /** Call this before each round, because tokens are rotated while the service runs. */
  readCredentials(): void {
    const given = Object.entries(this.access.headers).map(([name, value]) => [name.toLowerCase(), value]);
    const own = { 'user-agent': 'gpu-waste', ...this.options.headers };
    this.headers = { ...own, ...Object.fromEntries(given), ...authorization(this.access) };
  }

  async get(origin: string, path: string): Promise<{ status: number; text: string }> {
    const { status, gzipped, body } = await this.fetch(origin, path).catch((error: unknown) => {
      // The server may close an idle connection just as it is used again.
      if (this.options.idleMilliseconds && CLOSED.includes(errorCode(error) ?? '')) return this.fetch(origin, path);
      throw error;
    });
    try {
      const bytes = gzipped ? await promisify(gunzip)(body, { maxOutputLength: this.options.maxBytes }) : body;
      return { status, text: bytes.toString() };
    } catch (error) {
      throw errorCode(error) === 'ERR_BUFFER_TOO_LARGE' ? this.tooLarge() : error;
    }
  }

  /** For a query that is too long or too binary for a URL. */
  post(origin: string, path: string, posted: Posted): Promise<RawResponse> {
    return this.fetch(origin, path, posted);
  }

  /** The text of a metrics page. Throws unless the status is 200. */
  async scrape(url: URL): Promise<string> {
    const { status, text } = await this.get(url.origin, url.pathname + url.search);
    if (status !== 200) throw new Error(describeStatus(status));
    return text;
  }

  /** Fails the requests in flight. */
  close(): Promise<void> {
    return this.dispatcher.destroy();
  }

  private tooLarge(): Error {
    return new ResponseTooLarge(`the answer is larger than the limit of ${formatBytes(this.options.maxBytes)}`);
  }

  // This uses undici's lowest-level API, since a stream and an AbortSignal for each scrape cost as much as parsing it.
  private fetch(origin: string, path: string, posted?: Posted): Promise<RawResponse> {
    const { timeout, maxBytes } = this.options;
    let timer: NodeJS.Timeout | undefined;
    return new Promise<RawResponse>((resolve, reject) => {
      const chunks: Buffer[] = [];
      let [status, type, gzipped, size] = [0, '', false, 0];
      let request: Dispatcher.DispatchController | undefined;
      let overdue: Error | undefined;
      timer = setTimeout(() => {
        overdue = new ResponseTimeout(`no answer within ${formatDuration(timeout)}`);
        reject(overdue);
        request?.abort(overdue);
      }, timeout * 1000);
      this.dispatcher.dispatch(
        posted
          ? { origin, path, method: 'POST', headers: { ...this.headers, ...posted.headers }, body: posted.body }
          : { origin, path, method: 'GET', headers: this.headers },
        {
          onRequestStart(controller) {
            request = controller;
            if (overdue) controller.abort(overdue);
          },
          onResponseStart(_, statusCode, headers) {
            status = statusCode;
            type = String(headers['content-type']);
            gzipped = headers['content-encoding'] === 'gzip';
          },
          onResponseData: (controller, chunk) => {
            size += chunk.length;
            if (size > maxBytes) controller.abort(this.tooLarge());
            else chunks.push(chunk);
          },
          onResponseEnd: () => resolve({ status, type, gzipped, body: joined(chunks) }),
          onResponseError: (_, error) => reject(error),
        },
      );
    }).finally(() => clearTimeout(timer));
  }
}
