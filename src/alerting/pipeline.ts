import { setImmediate as nextTurn } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { FindingChange } from '../engine/findings/finding.js';
import { readState, retentionTime } from '../reporting/ledger/state.js';
import { type Change, FencedError, type Lease } from '../store/store.js';
import { watchTable } from '../store/watch-table.js';
import { describeError } from '../util/errors.js';
import { HOUR, MINUTE } from '../util/time.js';
import { type AlertingContext, WarnOnChange } from './context.js';
import { showLinkRequest, tellOncall } from './dispatch/notes.js';
import { dispatchToOncall } from './dispatch/oncall.js';
import { refreshExemptions } from './exemptions/stored.js';
import { summariseChangedJobs } from './groups/changed-jobs.js';
import type { LiveFleet } from './leader.js';
import { type LeaderCommand, mailbox, replies } from './mailbox.js';
import { Transaction } from './outbox/transaction.js';
import { linkRequests } from './owners/owners.js';
import { deleteExpired, forgetExpiredMessages } from './retention.js';
import { loadStages, type StageOptions, type Stages } from './stages.js';

const COMMANDS_AT_ONCE = 200;

export interface PipelineOptions extends StageOptions {
  /** Called after each stored evaluation, while messages get through. */
  onHealthy(now: number): Promise<void>;
}

/**
 * Findings in, messages out, for as long as one replica leads:
 *
 *     findings -> alert groups (groups/) -> decide() (policy/) -> outbox (outbox/) -> Slack (transports/)
 *
 * The files in dispatch/ ask `decide` about each group and act on its answer. Nothing is sent before the leader's first
 * evaluation has been stored.
 */
export class AlertPipeline {
  private stages!: Stages;
  private state: 'new' | 'running' | 'stopped' = 'new';
  private readonly background = new Set<Promise<unknown>>();
  private readonly periodic = new Map<string, { at: number; isRunning: boolean }>();
  private readonly rounds = new PQueue({ concurrency: 1 });
  private readonly warnings: WarnOnChange;
  private sending: Promise<void> | undefined;
  private stopWatchingMailbox?: () => void;
  /** The exemptions under which the open findings were last grouped, as JSON. */
  private groupedUnder = '';

  private constructor(
    private readonly context: AlertingContext,
    private readonly transaction: Transaction,
    private readonly options: PipelineOptions,
  ) {
    this.warnings = new WarnOnChange(context.log);
  }

  static async open(
    context: AlertingContext,
    core: LiveFleet,
    lease: Lease,
    options: PipelineOptions,
  ): Promise<AlertPipeline> {
    const transaction = new Transaction(context.records, lease);
    const pipeline = new AlertPipeline(context, transaction, options);
    const inBackground = (work: Promise<unknown>): void => pipeline.inBackground(work);
    pipeline.stages = await loadStages({ ...context, core, transaction, inBackground }, options);
    pipeline.groupedUnder = JSON.stringify(context.config.exemptions);
    return pipeline;
  }

  /** Groups an evaluation's findings, and returns what must be stored in one batch with them. Then call `committed`. */
  async plan(now: number, evaluated: readonly FindingChange[]): Promise<Change[]> {
    const { leader, grouping, archive, owners, oncall } = this.stages;
    const changes = [...evaluated, ...(await this.findingsToRegroup(now))];
    const jobs = await summariseChangedJobs(leader.core, changes);
    await archive.recall(grouping.workloadsAffectedBy(changes, jobs));
    return this.transaction.handOver(() => {
      for (const group of grouping.apply(changes, jobs, now)) owners.invalidate(group);
      for (const workload of this.stages.profiler.takeJudged())
        for (const group of leader.groups.by('workload', workload)) owners.decideSoon(group.id);
      oncall.apply(changes, jobs, now);
      dispatchToOncall(leader, oncall, now);
      archive.archiveFinished(now, (group) => owners.isInUse(group));
    });
  }

  committed(): void {
    this.transaction.committed();
    if (this.state === 'stopped') return;
    if (this.state === 'new')
      this.stopWatchingMailbox = watchTable(this.context.records, mailbox.name, () => this.checkMailbox());
    this.state = 'running';
    const { leader, digest, summaries } = this.stages;
    this.inBackground(this.round());
    this.every(HOUR, 'retention', async (now) => this.forgetOld(retentionTime(await readState(leader.records), now)));
    if (this.options.onlyFirstMessages) return;
    this.every(0, 'watches', () => this.stages.watcher.check());
    this.every(0, 'digest', () => digest.sendIfDue());
    this.every(MINUTE, 'summaries', (now) => summaries.send(now));
    this.every(MINUTE, 'statements', (now) => this.stages.statements.sendIfDue(now));
    this.every(MINUTE, 'chronic', (now) => this.stages.chronic.advance(now));
    if (leader.outbox.isDelivering()) this.every(0, 'heartbeat', this.options.onHealthy);
  }

  watchedRunKeys(): Set<string> {
    return this.stages.watcher.watchedRunKeys();
  }

  /** Posts at most once a day for each key. */
  tellOncall(key: string, text: string): void {
    tellOncall(this.stages.leader, key, text);
    this.inBackground(Promise.resolve());
  }

  /** Resolves when nothing more can be sent now. */
  async flush(): Promise<void> {
    // The second round takes note of what the first one delivered.
    for (let pass = 0; pass < 2 && this.state === 'running'; pass++) {
      this.inBackground(this.round());
      while (this.background.size > 0) await Promise.all(this.background);
      await this.stages.leader.outbox.idle();
    }
  }

  async stop(): Promise<void> {
    const { outbox } = this.stages.leader;
    this.state = 'stopped';
    this.stopWatchingMailbox?.();
    outbox.stop();
    this.transaction.abandonIfUncommitted();
    await this.stages.digest.stop();
    await outbox.idle();
    await this.transaction.save().catch((error: unknown) => this.warn(error));
    this.transaction.close();
  }

  /** Exempt findings are in no group, so all open ones are grouped again when an exemption begins or ends. */
  private async findingsToRegroup(now: number): Promise<FindingChange[]> {
    const { config, records, core } = this.stages.leader;
    await refreshExemptions(config, records, now);
    const before = this.groupedUnder;
    this.groupedUnder = JSON.stringify(config.exemptions);
    if (before === this.groupedUnder) return [];
    return (await core.openFindings()).map((finding) => ({ kind: 'updated', finding }));
  }

  private async checkMailbox(): Promise<boolean> {
    // After a failed read a round is started all the same, and reports the cause.
    const commands = await mailbox.all(this.context.records, { limit: 1 }).catch(() => undefined);
    const hasWork = commands?.size !== 0 || this.transaction.hasUnsaved;
    if (hasWork && this.state === 'running') this.every(0, 'mailbox', () => this.round(true));
    return hasWork;
  }

  /** Carries out the commands in the mailbox, and then dispatches the owners' groups that are due. */
  private round(onlyAfterCommands = false): Promise<void> {
    return this.rounds.add(async () => {
      const { records, clock } = this.context;
      // The last round's commands would be read again until their removal is saved.
      await this.transaction.save();
      const commands = await mailbox.all(records, { limit: COMMANDS_AT_ONCE });
      for (const [key, command] of commands) {
        await this.run(key, command, clock.now());
        this.transaction.add(mailbox.remove(key));
      }
      await this.stages.profiler.finishDue(clock.now());
      const hasNews = [...commands.values()].some(({ kind }) => kind !== 'job-detail');
      if (this.state === 'running' && (hasNews || !onlyAfterCommands)) this.stages.owners.dispatchDue(clock.now());
    });
  }

  private async run(key: string, command: LeaderCommand, at: number): Promise<void> {
    const { leader, archive, owners, oncall, releases } = this.stages;
    switch (command.kind) {
      case 'workload':
        await archive.recall([command.workload]);
        for (const group of leader.groups.by('workload', command.workload)) owners.invalidate(group);
        return;
      case 'everyone':
        await refreshExemptions(leader.config, leader.records, at);
        for (const group of leader.groups.allForOwners()) owners.invalidate(group);
        return;
      case 'link': {
        const request = await linkRequests.get(leader.records, command.requestId);
        return request && showLinkRequest(leader, command.requestId, request);
      }
      case 'release': {
        const group = leader.groups.forOwner(command.groupId);
        return group && this.inBackground(releases.release(group, command.jobKey, command));
      }
      case 'profile':
        return this.stages.profiler.request(key, command.jobKey, command.by, at);
      case 'profiled':
        // The command only starts a round, and every round reads the profiles that are complete.
        return;
      case 'statement':
        return this.inBackground(
          this.stages.statements.sendOnRequest(key, command.team, command.month, command.person),
        );
      case 'tell-oncall':
        return tellOncall(leader, command.key, command.text);
      case 'job-detail':
        return this.transaction.add(replies.put(key, { at, detail: await leader.core.jobDetail(command.jobKey) }));
      default:
        return oncall.answer(command.kind, command.groupId, command.by, at);
    }
  }

  private async forgetOld(now: number): Promise<void> {
    const { leader, owners, oncall, unreached, releases, archive } = this.stages;
    for (const stage of [owners, oncall, unreached, releases]) stage.forgetOld(now);
    forgetExpiredMessages(leader, now);
    // A backtest never reads those rows, and would spend more time looking through them than on its messages.
    const deleted = this.options.onlyFirstMessages ? undefined : deleteExpired(leader, now);
    await Promise.all([deleted, archive.forgetOld(now), this.stages.profiler.forgetOld(now)]);
  }

  /** Starts `work`, unless its last run is under way or began less than `seconds` ago. */
  private every(seconds: number, name: string, work: (now: number) => Promise<void>): void {
    const now = this.context.clock.now();
    const last = this.periodic.get(name);
    if (last && (last.isRunning || now - last.at < seconds)) return;
    const run = { at: now, isRunning: true };
    this.periodic.set(name, run);
    this.inBackground(work(now).finally(() => (run.isRunning = false)));
  }

  private inBackground(work: Promise<unknown>): void {
    const done = work
      .catch((error: unknown) => this.warn(error))
      .then(() => this.transaction.save())
      .then(() => (this.sending ??= this.send()))
      .catch((error: unknown) => this.warn(error))
      .then(() => void this.background.delete(done));
    this.background.add(done);
  }

  /** Runs once for all the work that ends in one turn of the event loop, because it reads every waiting message. */
  private async send(): Promise<void> {
    await nextTurn();
    this.sending = undefined;
    if (this.state !== 'running') return;
    const { leader, oncall } = this.stages;
    dispatchToOncall(leader, oncall, leader.clock.now());
    leader.outbox.send();
  }

  private warn(error: unknown): void {
    if (!(error instanceof FencedError)) this.warnings.warn(`messages are held up: ${describeError(error)}`);
  }
}
