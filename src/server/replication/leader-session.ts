import PQueue from 'p-queue';
import { type AlertingContext, query } from '../../alerting/context.js';
import { leaderCommand } from '../../alerting/mailbox.js';
import type { AlertPipeline } from '../../alerting/pipeline.js';
import { Core } from '../../engine/core.js';
import type { Finding, FindingChange } from '../../engine/findings/finding.js';
import type { Schedule } from '../../engine/jobs/schedule.js';
import type { AddressableJob } from '../../engine/progress/directory.js';
import { firstOpenMinuteAt } from '../../engine/usage/usage-records.js';
import { recordSealed } from '../../reporting/ledger/record.js';
import { prepareRankings } from '../../reporting/queries/prepare-rankings.js';
import type { Messaging } from '../../slack/messaging.js';
import { readPointer, readPosition, readSnapshot, writeSnapshot } from '../../store/snapshot.js';
import type { Change, Lease } from '../../store/store.js';
import { Table } from '../../store/table.js';
import { describeError } from '../../util/errors.js';
import { formatDuration } from '../../util/format.js';
import { poll } from '../../util/poll.js';
import { MINUTE, wallMilliseconds } from '../../util/time.js';
import { putCoreTime } from '../clock/service-time.js';
import { recordNextBatch, watchInbox } from '../history/inbox.js';
import { Collectors } from '../ingest/collectors.js';
import { LogConsumer } from '../ingest/log-consumer.js';
import { putPacePlan } from '../ingest/pacer.js';
import { migrate } from '../migrations/migrate.js';
import { LeaderView } from './leader-view.js';
import { PackedUsage } from './packed-usage.js';
import { Publisher } from './publisher.js';
import { repeat } from './repeat.js';
import type { Replica } from './replica.js';

const CHECKPOINT_EVERY = 5 * MINUTE;
const POLL_MILLISECONDS = 200;
const QUIET_LOG_MILLISECONDS = 1000;
/** A tick this late means that the process was paused, and so received no reports. */
const STALL = { seconds: MINUTE, minMilliseconds: 2000 };

const openFindings = new Table<Finding>('findings');

const storedChange = ({ kind, finding }: FindingChange): Change =>
  kind === 'closed' ? openFindings.remove(finding.key) : openFindings.put(finding.key, finding);

function pacePlanOf(core: Core, leading: AlertPipeline): Change {
  if (!core.hasLargeFleet) return putPacePlan({ nodes: 0, quickNodes: [] });
  return putPacePlan({ nodes: core.nodeCount, quickNodes: core.nodesUnderScrutiny(leading.watchedRunKeys()) });
}

/**
 * Everything that a replica runs while it has the lease. The core is ahead of the store between commits, so after any
 * failure the session is thrown away, and the next one starts from what was stored.
 */
export class LeaderSession {
  readonly view: LeaderView;
  readonly collectors = new Collectors();
  evaluatedAt: number | undefined;
  private readonly ticks = new PQueue({ concurrency: 1 });
  private readonly stopTimers: (() => void)[] = [];
  private stopFilling?: () => Promise<void>;
  private wasLargeFleet: boolean;
  private ended = false;
  private failed = false;

  private constructor(
    private readonly replica: Replica,
    private readonly lease: Lease,
    private readonly core: Core,
    private readonly consumer: LogConsumer,
    /** Absent when there can be no other replica. */
    private readonly publisher: Publisher | undefined,
    readonly leading: AlertPipeline,
    private readonly alerting: AlertingContext,
    private checkpointedAt: number,
  ) {
    this.view = new LeaderView(core);
    this.wasLargeFleet = this.hasLargeFleet;
  }

  static async restore(replica: Replica, lease: Lease, messaging: Messaging): Promise<LeaderSession> {
    const { store, config, clock, log, ingester } = replica;
    await migrate(store, lease, log);
    const scheduledClusters = config.schedulers.map(({ cluster }) => cluster);
    const settings = {
      grace: config.grace,
      scheduledClusters,
      benchmarks: config.progress.benchmarks,
      isLive: replica.ticksItself,
    };
    const core = new Core(replica.evaluator, settings);
    const pointer = await readPointer(store);
    if (pointer) for await (const part of readSnapshot(store, pointer)) core.restore(part);
    const consumer = new LogConsumer(store, core, await readPosition(store), log);
    ingester.listener = (event, position) => consumer.offer(event, position);
    await consumer.catchUp();
    core.restoreFindings([...(await openFindings.all(store)).values()]);
    const publisher = store.shared ? new Publisher(store, lease) : undefined;
    if (publisher) await store.commit(await publisher.full(core), lease);
    const leading = await messaging.lead(lease, core);
    await store.commit([pacePlanOf(core, leading)], lease);
    return new LeaderSession(
      replica,
      lease,
      core,
      consumer,
      publisher,
      leading,
      messaging.alerting,
      pointer?.at ?? clock.now(),
    );
  }

  /** Until the time is known, the session only answers questions. */
  async start(onFailure: (error: unknown) => void): Promise<void> {
    if (this.replica.time.isKnown) return this.begin(onFailure);
    const stopWaiting = repeat(POLL_MILLISECONDS, async () => {
      if (!this.replica.time.isKnown) return;
      stopWaiting();
      await this.ticks.add(async () => (this.ended ? undefined : this.begin(onFailure))).catch(onFailure);
    });
    this.stopTimers.push(stopWaiting);
  }

  private async begin(onFailure: (error: unknown) => void): Promise<void> {
    const { store, config, clock, ticksItself } = this.replica;
    this.core.resume(clock.now());
    const schedules = (): Schedule[] => [...this.consumer.schedules.values()];
    await this.collectors.start(this.replica, schedules, () => this.listJobs(), clock.now() - this.checkpointedAt);
    if (this.ended) return this.collectors.stop();
    const evaluateEvery = wallMilliseconds(clock, config.evaluateEvery);
    if (ticksItself) this.stopTimers.push(repeat(evaluateEvery, () => this.tick().catch(onFailure)));
    if (store.shared) this.stopTimers.push(poll(() => this.readOthersEntries(onFailure)).stop);
    this.stopTimers.push(watchInbox(store, () => this.recordWaitingHistory(), onFailure));
    if (config.sources.prometheus.length > 0) {
      const { startOutageFiller } = await import('../history/outage-filler.js');
      this.stopFilling = startOutageFiller(this.replica, this.view);
    }
  }

  get hasLargeFleet(): boolean {
    return this.core.hasLargeFleet;
  }

  async listJobs(): Promise<AddressableJob[]> {
    await this.catchUp();
    return this.core.listJobs();
  }

  /** A large fleet's evaluations and checkpoints take seconds, and its readers do not wait for their end. */
  async catchUp(): Promise<void> {
    if (!this.hasLargeFleet || !this.consumer.isPaused) await this.consumer.catchUp();
  }

  tick(): Promise<void> {
    return this.ticks.add(async () => {
      if (this.ended || !this.replica.time.isKnown) return;
      const started = performance.now();
      try {
        if (this.replica.time.isFarBehind(this.core.time)) await this.startOver();
        const now = await this.evaluate();
        this.replica.counts.evaluations++;
        this.replica.counts.evaluationSeconds += (performance.now() - started) / 1000;
        if (this.ended || now - this.checkpointedAt < CHECKPOINT_EVERY) return;
        await this.checkpoint();
        if (this.hasLargeFleet) await this.prepareRankings();
      } catch (error) {
        this.ended = this.failed = true;
        throw error;
      }
    });
  }

  /** With `save`, leaves a snapshot, so that the next leader has no log to replay. */
  async end(save: boolean): Promise<void> {
    this.ended = true;
    for (const stop of this.stopTimers) stop();
    // A failed session stops sending at once. A tick under way may still hand over a batch of messages that is never
    // committed, and the outbox would wait for that commit for ever, so it is stopped again after the tick.
    const atOnce = save ? undefined : this.leading.stop();
    const afterTick = this.ticks.onIdle().then(() => this.leading.stop());
    await Promise.allSettled([atOnce, afterTick, this.collectors.stop(), this.stopFilling?.()]);
    if (save && !this.failed && this.replica.time.isKnown) await this.checkpoint();
  }

  private async evaluate(): Promise<number> {
    const { store, clock } = this.replica;
    const [now, changes] = await this.consumer.whilePaused(async () => {
      const now = clock.now();
      if (this.hasMissedReports(now)) this.core.resume(now);
      this.core.evaluator = this.replica.evaluator;
      return [now, await this.core.tick(now)] as const;
    });
    for (const [key, text] of this.collectors.persistentProblems(now)) this.leading.tellOncall(key, text);
    const messages = await this.leading.plan(now, changes);
    const view = await this.publishAfter(changes);
    const forReplicas = [...view, pacePlanOf(this.core, this.leading), putCoreTime(this.core.time)];
    await store.commit([...changes.map(storedChange), ...messages, ...forReplicas], this.lease);
    this.leading.committed();
    this.evaluatedAt = now;
    return now;
  }

  /** Stores the core as it starts again from the present, and throws, since all else in the session has the wrong time too. */
  private async startOver(): Promise<never> {
    const { store, clock, ingester } = this.replica;
    const ahead = formatDuration(this.core.time - clock.now());
    const text =
      `The service had believed a clock that was ${ahead} ahead, and has now gone back to the right time. Running jobs ` +
      'are counted afresh from here, and any GPU time that was counted meanwhile is under the wrong date.';
    await ingester.record({ kind: 'start-over', receivedAt: clock.now() });
    this.evaluatedAt = undefined;
    await this.checkpoint();
    await store.commit(
      [putCoreTime(this.core.time), leaderCommand({ kind: 'tell-oncall', key: 'clock/start-over', text })],
      this.lease,
    );
    throw new Error(text);
  }

  /** Resolves to the milliseconds until the log should be read again. */
  private async readOthersEntries(onFailure: (error: unknown) => void): Promise<number> {
    const before = this.consumer.position;
    await this.catchUp().catch(onFailure);
    return this.hasLargeFleet && this.consumer.position === before ? QUIET_LOG_MILLISECONDS : POLL_MILLISECONDS;
  }

  /** A batch takes its turn between ticks, since checkpoints write to the ledger too. */
  private async recordWaitingHistory(): Promise<void> {
    const { store, config, clock } = this.replica;
    await this.ticks.add(async () => {
      if (!this.ended) await recordNextBatch(store, this.lease, config, clock.now(), this.alerting.site?.().approves);
    });
  }

  /** A large fleet's full view is published when it becomes large, and after that only at checkpoints. */
  private async publishAfter(changes: readonly FindingChange[]): Promise<Change[]> {
    const { publisher, view, wasLargeFleet, hasLargeFleet } = this;
    this.wasLargeFleet = hasLargeFleet;
    if (!publisher) return [];
    return wasLargeFleet && hasLargeFleet ? publisher.update(view, changes) : publisher.full(view);
  }

  /** Whether the service itself has lately been unable to take reports, so that the nodes are not to blame for a gap. */
  private hasMissedReports(now: number): boolean {
    const { clock, config, ingester, ticksItself } = this.replica;
    if (ingester.failedAt > 0) return true;
    if (!ticksItself || this.evaluatedAt === undefined) return false;
    const late = now - this.evaluatedAt - config.evaluateEvery;
    return late > STALL.seconds && wallMilliseconds(clock, late) > STALL.minMilliseconds;
  }

  /** It only saves time, so a failure is no reason to stop leading. */
  private async prepareRankings(): Promise<void> {
    await query(this.alerting, prepareRankings).catch((error: unknown) =>
      this.replica.log.warn(`cannot prepare the rankings: ${describeError(error)}`),
    );
  }

  /** Commits the snapshot together with the usage that it no longer includes, so the ledger gets each hour once. */
  private async checkpoint(): Promise<void> {
    const { store, clock, config } = this.replica;
    const at = clock.now();
    const { sealed, firstOpenMinute, position, snapshot, pendingUsage } = await this.consumer.whilePaused(async () => {
      const { position } = this.consumer;
      const sealed = this.core.takeSealed();
      this.view.beginCheckpoint(sealed);
      const snapshot = await writeSnapshot(store, this.lease, { parts: this.core.snapshot(), position, at });
      const pendingUsage = this.hasLargeFleet ? await PackedUsage.of(this.core.unsealedUsage()) : undefined;
      return { sealed, firstOpenMinute: this.core.firstOpenMinute, position, snapshot, pendingUsage };
    });
    const until = this.evaluatedAt && Math.min(firstOpenMinuteAt(this.evaluatedAt), firstOpenMinute) * MINUTE;
    const ledger = await recordSealed(store, { ...sealed, until }, config.ledger, at, this.alerting.site?.().approves);
    const view = (await this.publisher?.full(this.core, pendingUsage)) ?? [];
    await this.view.finishCheckpoint(store.commit([...snapshot, ...ledger, ...view], this.lease), pendingUsage);
    this.checkpointedAt = at;
    this.replica.counts.checkpoints++;
    if (position !== undefined) await store.trimLog(position, this.lease);
  }
}
