import { type Logger, LogLevel, webApi } from '@slack/bolt';
import type { Dispatcher } from 'undici';
import { NotDelivered } from '../../alerting/transports/transport.js';
import { describeError } from '../../util/errors.js';
import type { Log } from '../../util/log.js';
import { steadyMilliseconds } from '../../util/time.js';
import { type Rate, TokenBuckets } from '../../util/token-bucket.js';
import { fetchThrough } from './http.js';
import { Refused } from './refusals.js';

/** Slack's published limits, in calls a minute. */
const PER_MINUTE = {
  'apps.connections.open': 50,
  'auth.test': 100,
  'chat.delete': 50,
  'chat.deleteScheduledMessage': 50,
  'chat.postEphemeral': 100,
  'chat.postMessage': 300,
  'chat.scheduleMessage': 50,
  'chat.update': 50,
  'conversations.history': 50,
  'conversations.open': 50,
  'conversations.replies': 50,
  'files.completeUploadExternal': 100,
  'files.delete': 50,
  'files.getUploadURLExternal': 100,
  'users.info': 100,
  'users.list': 20,
  'users.lookupByEmail': 50,
  'views.open': 100,
  'views.publish': 100,
} as const;

type Method = keyof typeof PER_MINUTE;

/** The SDK's function for a method such as `chat.update`, which is where its options and its result get their types. */
type At<Parent, Path> = Path extends `${infer Key}.${infer Rest}`
  ? At<Parent[Key & keyof Parent], Rest>
  : Parent[Path & keyof Parent];
type Call<M extends Method> = Extract<At<webApi.WebClient, M>, (options: never) => unknown>;
type Result<M extends Method> = Awaited<ReturnType<Call<M>>>;

/** Makes Slack show a message's text as it is, with no formatting, mentions or previews. */
export const AS_WRITTEN = { parse: 'none', mrkdwn: false, unfurl_links: false, unfurl_media: false } as const;

const BAD_TOKEN = ['invalid_auth', 'not_authed', 'token_revoked', 'token_expired', 'account_inactive'];
const TRY_LATER = [
  'ratelimited',
  'rate_limited',
  'service_unavailable',
  'team_added_to_org',
  'org_login_required',
  'message_limit_exceeded',
  'external_channel_migrating',
  'file_update_failed',
];
const MAY_HAVE_WORKED = ['fatal_error', 'internal_error', 'request_timeout'];
/** The service does without these where the app lacks their scope, as one that was installed for 1.0.0 may. */
const OPTIONAL = /^(files\.|conversations\.(history|replies)$)/;
const LATER_MILLISECONDS = { busy: 10_000, misconfigured: 30_000 };

/** Silences the SDK, whose log repeats what we report ourselves, and at its lower levels includes tokens. */
export const quietLogger: Logger = {
  ...{ debug() {}, info() {}, warn() {}, error() {}, setLevel() {}, setName() {} },
  getLevel: () => LogLevel.ERROR,
};

interface ApiSettings {
  token: string;
  url?: string;
  dispatcher: Dispatcher;
  timeout: number;
  /** Tests that make time run faster make the rate limits pass faster too. */
  scale: number;
  log: Log;
}

/** Every call to Slack: within its rate limits, never repeated by the SDK, and with its failure sorted by outcome. */
export class SlackApi {
  private readonly client: webApi.WebClient;
  private readonly buckets = new TokenBuckets();
  /** The waits that Slack has asked for, by method. */
  private readonly pausedUntil = new Map<Method, number>();
  private readonly openProblems = new Map<string, string>();
  private readonly warned = new Set<string>();

  constructor(readonly settings: ApiSettings) {
    this.client = new webApi.WebClient(settings.token, { ...this.clientOptions(), logger: quietLogger });
  }

  /** Always a new object, since Bolt changes the one that it is given. */
  clientOptions(): webApi.WebClientOptions {
    const { url, dispatcher, timeout } = this.settings;
    return {
      ...(url && { slackApiUrl: url }),
      retryConfig: { retries: 0 },
      rejectRateLimitedCalls: true,
      timeout,
      fetch: fetchThrough(dispatcher, timeout),
    };
  }

  /** When the rate limits next allow a call, in wall milliseconds. A `channel` takes one message a second. */
  readyAt(method: Method, channel?: string): number {
    const ofChannel = channel === undefined ? 0 : this.buckets.readyAt(channel, this.rateOf());
    return Math.max(this.buckets.readyAt(method, this.rateOf(method)), this.pausedUntil.get(method) ?? 0, ofChannel);
  }

  /** Throws `NotDelivered` when Slack surely did nothing. After any other error, it may have. */
  async call<M extends Method>(method: M, options: Parameters<Call<M>>[0], channel?: string): Promise<Result<M>> {
    const wait = this.readyAt(method, channel) - steadyMilliseconds();
    if (wait > 0) throw new NotDelivered('later', `Slack's rate limit for ${method} is used up`, wait);
    this.buckets.take(method, this.rateOf(method), steadyMilliseconds());
    if (channel !== undefined) this.buckets.take(channel, this.rateOf(), steadyMilliseconds());
    try {
      const result = (await this.client.apiCall(method, { ...options })) as Result<M>;
      for (const solved of [method, 'token', 'network']) this.openProblems.delete(solved);
      return result;
    } catch (error) {
      throw this.classify(method, error);
    }
  }

  /** After a failure, asks Slack again, so that a problem does not outlast its cause on a day without messages. */
  async isDown(): Promise<boolean> {
    const isDown = (): boolean => this.openProblems.has('token') || this.openProblems.has('network');
    if (isDown()) await this.call('auth.test', {}).catch(() => {});
    return isDown();
  }

  problems(): string[] {
    return [...this.openProblems.values()];
  }

  /** Logs a problem when it begins; `undefined` ends it. Returns whether it was open before. */
  report(key: string, problem: string | undefined): boolean {
    const wasOpen = this.openProblems.has(key);
    if (problem !== undefined && !wasOpen) this.settings.log.error(problem);
    if (problem === undefined) this.openProblems.delete(key);
    else this.openProblems.set(key, problem);
    return wasOpen;
  }

  warnOnce(warning: string): void {
    if (!this.warned.has(warning)) this.settings.log.warn(warning);
    this.warned.add(warning);
  }

  private rateOf(method?: Method): Rate {
    const { scale } = this.settings;
    if (!method) return { burst: 3, spacing: 1000 / scale };
    return { burst: PER_MINUTE[method], spacing: 60_000 / PER_MINUTE[method] / scale };
  }

  private classify(method: Method, error: unknown): Error {
    const later = (why: string, milliseconds: number): NotDelivered => {
      this.pausedUntil.set(method, steadyMilliseconds() + milliseconds);
      return new NotDelivered('later', why, milliseconds);
    };
    if (error instanceof webApi.WebAPIRateLimitedError) return later(`Slack limits ${method}`, error.retryAfter * 1000);
    // An answer that is not JSON, such as a proxy's page, arrives as a platform error too.
    const code =
      error instanceof webApi.WebAPIPlatformError && /^\w{1,80}$/.test(error.data.error) ? error.data.error : undefined;
    if (code === undefined || MAY_HAVE_WORKED.includes(code)) {
      const cause = describeError(error instanceof webApi.WebAPIRequestError ? error.original : error).slice(0, 200);
      const fix = 'check the network, and HTTPS_PROXY if there is a proxy';
      this.report('network', `no proper answer from Slack (${cause}); ${fix}`);
      return new Error(`${method}: ${cause}`);
    }
    if (TRY_LATER.includes(code)) return later(code, LATER_MILLISECONDS.busy / this.settings.scale);
    if (code === 'missing_scope' && OPTIONAL.test(method)) return new Refused(code);
    const isOurToken = method !== 'apps.connections.open';
    if (!isOurToken || (code !== 'missing_scope' && !BAD_TOKEN.includes(code))) return new Refused(code);
    const lacksScope = code === 'missing_scope';
    const problem = lacksScope
      ? `the Slack app lacks a scope for ${method}; update it from "gpu-waste slack manifest" and reinstall it`
      : `Slack refuses SLACK_BOT_TOKEN (${code}); copy the app's Bot User OAuth Token again`;
    this.report(lacksScope ? method : 'token', problem);
    return later(problem, LATER_MILLISECONDS.misconfigured / this.settings.scale);
  }
}
