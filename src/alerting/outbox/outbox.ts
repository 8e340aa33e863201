import { FencedError, type Records } from '../../store/store.js';
import { describeError } from '../../util/errors.js';
import type { Log } from '../../util/log.js';
import { type Clock, steadyMilliseconds } from '../../util/time.js';
import { WarnOnChange } from '../context.js';
import { type Address, NotDelivered, type Step, type Timeouts, type Transport } from '../transports/transport.js';
import { type DesiredMessage, nextStep, type OutboxEntry, STEPS } from './entry.js';
import type { CachedTable, Transaction } from './transaction.js';

export const MAX_WAITING = 10_000;
const MOST_AT_ONCE = 4;
const LONGEST_RETRY = 60_000;
/** An edit may be turned down for good, and many such must not use up the rate limit. */
const LONGEST_RETRY_OF_EDIT = 15 * 60_000;
const STUCK_AFTER = 5 * 60_000;
const PRIORITY: Record<Step, number> = { find: 0, post: 1, edit: 2, check: 3 };

/** All mail goes through one server, which must not take every slot when it is slow. */
const laneOf = ({ kind, id }: Address): string => (kind === 'email' ? kind : id);

/** An entry with work left. Times are milliseconds on the wall. */
interface Waiting {
  key: string;
  notBefore: number;
  checkAt?: number;
  /** What `choose` last found: how urgent the next step is, and when it could be taken at the earliest. */
  known?: { rank: number; readyAt: number };
  failures: number;
  failingSince?: number;
  wasRefused?: boolean;
}

export interface OutboxOptions {
  transaction: Transaction;
  records: Records;
  clock: Clock;
  log: Log;
  timeouts: Timeouts;
  transportFor(to: Address): Transport;
  /** A message was posted, or its address would not take it. */
  onOutcome(entry: OutboxEntry): void;
}

/** Posts and edits messages until they match the stored entries. Only an entry's latest content counts, so edits merge. */
export class Outbox {
  private readonly waiting = new Map<string, Waiting>();
  /** By address: one call at a time keeps a channel's order, and a slow address delays no other. */
  private readonly inFlight = new Map<string, Promise<void>>();
  private timer?: NodeJS.Timeout;
  private isStopped = false;
  private readonly warnings: WarnOnChange;

  constructor(
    private readonly entries: CachedTable<OutboxEntry>,
    private readonly options: OutboxOptions,
  ) {
    this.warnings = new WarnOnChange(options.log);
    for (const [key, entry] of entries.rows) {
      const notBefore = entry.intentAt === undefined ? 0 : steadyMilliseconds() + options.timeouts.settle;
      if (nextStep(entry)) this.waiting.set(key, { key, notBefore, failures: 0 });
    }
  }

  get(key: string | undefined): Readonly<OutboxEntry> | undefined {
    return key === undefined ? undefined : this.entries.get(key);
  }

  /** Whether the address refused the last attempt to post it, as Slack does for a deactivated member. */
  wasRefused(key: string | undefined): boolean {
    return this.waiting.get(key ?? '')?.wasRefused === true;
  }

  /** Says how the message under `key` should read. It is then posted, or edited if it has been. */
  put(key: string, desired: DesiredMessage): void {
    const known = this.entries.get(key);
    if (!known && this.waiting.size >= MAX_WAITING) {
      this.warnings.warn(
        `${MAX_WAITING} messages are waiting for Slack, so new ones are not queued; fix the connection`,
      );
      return;
    }
    const changed = JSON.stringify(known?.content) !== JSON.stringify(desired.content);
    if (known && !changed && !known.withdrawn && known.expiresAt >= desired.expiresAt) return;
    const entry: OutboxEntry = Object.assign(known ?? { version: 0, shownVersion: 0 }, desired, { withdrawn: false });
    if (changed) entry.version++;
    this.store(key, entry);
  }

  /** Keeps a message from being posted. It has no effect on one that has been. */
  withdraw(key: string | undefined): void {
    const entry = this.entries.get(key ?? '');
    if (key === undefined || !entry || entry.posted || entry.withdrawn) return;
    entry.withdrawn = true;
    this.store(key, entry);
  }

  /** Brings a stored entry with no work left into memory. */
  load(key: string, entry: OutboxEntry): void {
    this.entries.rows.set(key, entry);
  }

  unload(key: string): void {
    this.entries.rows.delete(key);
    this.waiting.delete(key);
  }

  forget(isOver: (entry: OutboxEntry) => boolean): void {
    for (const [key, entry] of this.entries.rows) {
      if (!isOver(entry)) continue;
      this.entries.delete(key);
      this.waiting.delete(key);
    }
  }

  /** False once a message has been failing for minutes. One owner who cannot be reached does not count. */
  isDelivering(): boolean {
    return ![...this.waiting.values()].some(({ key, failingSince = Infinity, wasRefused }) => {
      const entry = this.entries.get(key);
      const isOneOwner =
        entry?.to.kind === 'email' || (wasRefused && (entry?.to.kind === 'person' || entry?.content.kind === 'owner'));
      return steadyMilliseconds() - failingSince > STUCK_AFTER && !isOneOwner;
    });
  }

  /** Starts every step that is ready. Nothing is sent before the first call, or after `stop`. */
  send(): void {
    clearTimeout(this.timer);
    while (!this.isStopped && this.inFlight.size < MOST_AT_ONCE) {
      const { next, wakeAt } = this.choose();
      if (!next) {
        if (wakeAt < Infinity) this.timer = setTimeout(() => this.send(), wakeAt - steadyMilliseconds() + 1).unref();
        return;
      }
      const address = laneOf(next.entry.to);
      const done = this.attempt(next.key, next.entry, next.step, next.waiting).then(() => {
        next.waiting.known = undefined;
        this.inFlight.delete(address);
        this.send();
      });
      this.inFlight.set(address, done);
    }
  }

  async idle(): Promise<void> {
    while (this.inFlight.size > 0) await Promise.all(this.inFlight.values());
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  private store(key: string, entry: OutboxEntry): void {
    this.entries.set(key, entry);
    const waiting = this.waiting.get(key);
    if (waiting) waiting.known = undefined;
    else this.waiting.set(key, { key, notBefore: 0, failures: 0 });
  }

  /** The most urgent step that is ready, or else when the first one will be. */
  private choose(): { next?: { key: string; entry: OutboxEntry; step: Step; waiting: Waiting }; wakeAt: number } {
    const now = steadyMilliseconds();
    const coreNow = this.options.clock.now();
    let wakeAt = Infinity;
    let next: ReturnType<Outbox['choose']>['next'];
    let nextRank = Infinity;
    for (const waiting of this.waiting.values()) {
      // Thousands may wait for a rate limit, and this runs several times for each call.
      const { key, known } = waiting;
      if (known && known.readyAt > now) {
        if (known.readyAt < wakeAt) wakeAt = known.readyAt;
        continue;
      }
      if (known && known.rank >= nextRank) continue;
      const entry = this.entries.get(key);
      if (entry && this.inFlight.has(laneOf(entry.to))) continue;
      const step = entry && nextStep(entry);
      if (!entry || !step) {
        this.waiting.delete(key);
        continue;
      }
      if (entry.threadOf !== undefined && !this.entries.get(entry.threadOf)?.posted) continue;
      if (step === 'post' && (coreNow < (entry.heldUntil ?? 0) || coreNow > entry.expiresAt)) continue;
      if (step === 'check')
        waiting.checkAt ??= now + (this.options.timeouts.duplicateChecks[entry.doubt?.checks ?? 0] ?? 0);
      const paused = this.options.transportFor(entry.to).readyAt(step, entry.to);
      const readyAt = Math.max(waiting.notBefore, paused, step === 'check' ? (waiting.checkAt ?? 0) : 0);
      const { content } = entry;
      const isAlarm =
        content.kind === 'owner' ? content.isUrgent : content.kind === 'oncall' || content.kind === 'page';
      const rank = PRIORITY[step] - (isAlarm ? 0.5 : 0);
      waiting.known ??= { rank, readyAt };
      waiting.known.rank = rank;
      waiting.known.readyAt = readyAt;
      if (readyAt > now) wakeAt = Math.min(wakeAt, readyAt);
      else if (rank < nextRank) [next, nextRank] = [{ key, entry, step, waiting }, rank];
    }
    return { next, wakeAt };
  }

  private async attempt(key: string, entry: OutboxEntry, step: Step, waiting: Waiting): Promise<void> {
    const { transaction, records, clock, timeouts } = this.options;
    const message = {
      key,
      to: entry.to,
      content: entry.content,
      thread: entry.thread ?? this.get(entry.threadOf)?.posted,
    };
    const save = (): Promise<void> => {
      if (this.entries.get(key) === entry) this.entries.set(key, entry);
      return transaction.save();
    };
    try {
      const transport = this.options.transportFor(entry.to);
      await STEPS[step]({ message, entry, transport, records, clock, timeouts, save });
      if (step === 'check') waiting.checkAt = undefined;
      // Finding nothing is no success: the post may fail again.
      if (step === 'find' && !entry.posted) return;
      Object.assign(waiting, { failures: 0, failingSince: undefined, wasRefused: false });
      this.warnings.reset();
      if (step === 'post' || step === 'find') this.options.onOutcome(entry);
    } catch (error) {
      if (error instanceof FencedError) this.stop();
      else this.retryLater(entry, step, waiting, error);
    }
  }

  private retryLater(entry: OutboxEntry, step: Step, waiting: Waiting, error: unknown): void {
    const { timeouts } = this.options;
    const now = steadyMilliseconds();
    waiting.failingSince ??= now;
    if (error instanceof NotDelivered && error.why === 'later') {
      waiting.notBefore = now + error.retryAfter;
      return;
    }
    const isEditTurnedDown = error instanceof NotDelivered && error.why === 'failed';
    // The transport is answering, and the message has reached its readers.
    if (isEditTurnedDown) waiting.failingSince = undefined;
    const longest = isEditTurnedDown ? LONGEST_RETRY_OF_EDIT : LONGEST_RETRY;
    const backOff = Math.min(longest, timeouts.firstRetry * 2 ** waiting.failures++);
    waiting.notBefore = now + Math.max(backOff, step === 'post' ? timeouts.settle : 0);
    this.warnings.warn(`a message for ${entry.to.id} is not delivered yet: ${describeError(error)}`);
    if (error instanceof NotDelivered && step === 'post') {
      waiting.wasRefused = true;
      this.options.onOutcome(entry);
    }
  }
}
