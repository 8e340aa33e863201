import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { isLargeFleet } from '../../engine/telemetry/pace.js';
import type { Messaging } from '../../slack/messaging.js';
import { FencedError, type Lease } from '../../store/store.js';
import { describeError } from '../../util/errors.js';
import { wallMilliseconds } from '../../util/time.js';
import { LeaderSession } from './leader-session.js';
import { repeat } from './repeat.js';
import type { Replica } from './replica.js';

/** `timeScale` shortens the lease, but not the pauses of a real process, which the lease must outlast. */
const MIN_LEASE_MILLISECONDS = 3000;
const CAMPAIGN_MILLISECONDS = 500;
const END_TIMEOUT_MILLISECONDS = 12_000;
const MAX_BACKOFF_MILLISECONDS = 30_000;

/** Leader election: takes the lease whenever it is free, renews it, and gives it up at the leader's first error. */
export class Election {
  /** Set while this replica leads. */
  session: LeaderSession | undefined;
  /** Why the last attempt to lead or to reach the store failed, until one succeeds. */
  lastError: string | undefined;
  /** Starts and ends leader sessions one at a time. */
  private readonly transitions = new PQueue({ concurrency: 1 });
  private readonly leaseMilliseconds: number;
  /** Kept after a session until it has been released in the store, so that no replica waits for it to expire. */
  private lease: Lease | undefined;
  private stopRenewing?: () => void;
  private stopCampaigning?: () => void;
  private failures = { inARow: 0, at: 0, checkpoints: 0 };
  private stopping = false;

  constructor(private readonly replica: Replica) {
    const lease = wallMilliseconds(replica.clock, replica.config.redis.lease);
    this.leaseMilliseconds = Math.max(MIN_LEASE_MILLISECONDS, lease);
  }

  /** The leader knows the size of the fleet. A follower goes by the devices that report to it. */
  get hasLargeFleet(): boolean {
    return this.session?.hasLargeFleet ?? isLargeFleet(this.replica.ingester.senders.deviceCount);
  }

  /** Rejects if the first attempt fails, since the operator usually has something to fix. Later ones are retried. */
  async start(messaging: Messaging): Promise<void> {
    await this.transitions.add(() => this.campaign(messaging));
    this.stopCampaigning = repeat(CAMPAIGN_MILLISECONDS, async () => {
      if (this.session || this.isBackingOff()) return;
      await this.transitions.add(() => this.campaign(messaging)).catch((error: unknown) => this.logFailure(error));
    });
  }

  /** Does nothing on a replica that does not lead. */
  async tick(): Promise<void> {
    const { session } = this;
    await session?.tick().catch((error: unknown) => {
      this.stepDown(session, error);
      throw error;
    });
  }

  async stop(): Promise<void> {
    this.stopping = true;
    this.stopCampaigning?.();
    await this.transitions.add(async () => {
      await this.leave(this.session, true);
      this.session = undefined;
    });
  }

  private async campaign(messaging: Messaging): Promise<void> {
    const { store, log, counts } = this.replica;
    if (this.stopping) return;
    await this.release();
    const lease = await store.lease(this.leaseMilliseconds);
    this.lease = lease;
    if (!lease) {
      this.lastError = undefined;
      return;
    }
    let session: LeaderSession | undefined;
    let failure: unknown;
    const fail = (error: unknown): void => {
      failure ??= error;
      if (session) this.stepDown(session, error);
    };
    this.stopRenewing = repeat(this.leaseMilliseconds / 5, () => this.renew(lease).catch(fail));
    try {
      session = await LeaderSession.restore(this.replica, lease, messaging);
      await session.start(fail);
      if (failure) throw failure;
    } catch (error) {
      this.countFailure();
      await this.leave(session, false);
      throw error;
    }
    [this.session, this.lastError] = [session, undefined];
    counts.sessions++;
    log.info('leading: this process evaluates the rules and sends the messages');
  }

  private async renew(lease: Lease): Promise<void> {
    if (!(await this.replica.store.lease(this.leaseMilliseconds, lease))) throw new FencedError('the lease ran out');
  }

  private stepDown(session: LeaderSession, error: unknown): void {
    if (this.session !== session || this.stopping) return;
    this.session = undefined;
    this.lastError = describeError(error);
    this.replica.log.warn(`no longer leading: ${this.lastError}`);
    this.countFailure();
    void this.transitions.add(() => this.leave(session, false));
  }

  private async leave(session: LeaderSession | undefined, save: boolean): Promise<void> {
    const ended = session?.end(save).catch((error: unknown) => {
      this.replica.log.warn(`left no snapshot, so the next leader will replay the log: ${describeError(error)}`);
    });
    // A failed session that hangs must not keep the lease from the next leader. Its late writes are fenced.
    await (save ? ended : Promise.race([ended, sleep(END_TIMEOUT_MILLISECONDS, undefined, { ref: false })]));
    this.replica.ingester.listener = undefined;
    this.stopRenewing?.();
    // If the store is unreachable, the next campaign releases the lease.
    await this.release().catch(() => {});
  }

  private async release(): Promise<void> {
    if (this.lease) await this.replica.store.release(this.lease);
    this.lease = undefined;
  }

  private logFailure(error: unknown): void {
    const message = describeError(error);
    if (message !== this.lastError) this.replica.log.warn(`cannot lead yet: ${message}`);
    this.lastError = message;
  }

  private countFailure(): void {
    const { checkpoints } = this.replica.counts;
    const inARow = checkpoints === this.failures.checkpoints ? this.failures.inARow + 1 : 1;
    this.failures = { inARow, at: performance.now(), checkpoints };
  }

  /** Restoring is costly, so the wait doubles after each session that fails before its first checkpoint. */
  private isBackingOff(): boolean {
    const { inARow, at } = this.failures;
    const backoff = Math.min(MAX_BACKOFF_MILLISECONDS, CAMPAIGN_MILLISECONDS * (2 ** (inARow - 1) - 1));
    return performance.now() - at < backoff / this.replica.clock.scale;
  }
}
