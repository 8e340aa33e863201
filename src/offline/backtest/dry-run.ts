import type { NotifyConfig } from '../../alerting/config.js';
import { type AlertingContext, NO_CHANNEL } from '../../alerting/context.js';
import { isForOwner } from '../../alerting/groups/owner-grouping.js';
import type { LiveFleet } from '../../alerting/leader.js';
import { accountsAsPeople } from '../../alerting/owners/owners.js';
import { AlertPipeline } from '../../alerting/pipeline.js';
import { isExempt, type Reason } from '../../alerting/policy/decide.js';
import { DEFAULT_TIMEOUTS, type Message, writeOnlyTransport } from '../../alerting/transports/transport.js';
import type { FindingChange } from '../../engine/findings/finding.js';
import { type Confidence, causeOf } from '../../engine/rules/verdict.js';
import { MemoryRecords } from '../../store/memory-records.js';
import { silentLog } from '../../util/log.js';
import { ManualClock } from '../../util/time.js';

/** A DM that would have been sent. */
export interface PlannedMessage {
  at: number;
  cluster: string;
  /** Absent where the history names no user. */
  user?: string;
  namespace?: string;
  job: string;
  name?: string;
  workload: string;
  gpus: number;
  rule: string;
  confidence: Confidence;
  cause: string;
  headline: string;
  evidence: string[];
  recoverableGpus: number;
}

/** How many messages never went, by their last reason. Exemptions count jobs, since an exempt job joins no group. */
export type HeldBack = Partial<Record<Reason, number>>;

/** These say only that the waste ended, or may have, so they do not replace the reason that came before them. */
const TRANSIENT: readonly Reason[] = ['resolved', 'recovering', 'unconfirmed'];

/** The service's own alerting pipeline, with its records in memory and its DMs in a list. */
export class DryRun {
  readonly sent: PlannedMessage[] = [];
  private readonly unsent = new Map<string, Reason>();
  /** For each job whose owner has had its message, the key of the finding that the message is about. */
  private readonly told = new Map<string, string>();
  private readonly clock = new ManualClock(0);
  private readonly context: AlertingContext;
  private pipeline: AlertPipeline | undefined;
  private failure: string | undefined;

  constructor(
    config: NotifyConfig,
    private readonly core: LiveFleet,
  ) {
    // Chronic waste brings notes and no DM about a job, so counting it would only cost time.
    const escalate = { ...config.escalate, chronic: { ...config.escalate.chronic, enabled: false } };
    this.context = {
      // As when messages are printed, nobody is looked up in Slack, and there are no quiet hours.
      ...{
        mode: 'print',
        config: { ...config, escalate },
        oncallChannel: NO_CHANNEL,
        shadowChannel: NO_CHANNEL,
      },
      ...{
        records: new MemoryRecords(),
        fleet: core,
        clock: this.clock,
        log: { ...silentLog, warn: (message) => (this.failure ??= message) },
      },
      // Where the history names no user, each workload is taken to have an owner of its own.
      owners: { ...accountsAsPeople, teamChannelOf: ({ workload }) => ({ kind: 'person', id: workload }) },
      prices: { currency: '', perGpuHour: () => undefined },
      release: async () => ({ released: false, detail: 'a backtest touches no job' }),
    };
  }

  get heldBack(): HeldBack {
    const counts: HeldBack = { exempt: 0, belowFloor: 0, overDailyCap: 0 };
    for (const reason of this.unsent.values()) counts[reason] = (counts[reason] ?? 0) + 1;
    return counts;
  }

  async afterEvaluation(now: number, evaluated: readonly FindingChange[]): Promise<void> {
    this.clock.time = now;
    const changes = this.mayBringMessages(evaluated);
    for (const { finding } of changes) {
      const job = finding.hiddenBy ? undefined : this.core.jobSummary(finding.subject);
      if (job && isExempt({ ...this.context, now, receiver: 'owner', job, rule: finding.rule }))
        this.unsent.set(job.key, 'exempt');
    }
    this.pipeline ??= await this.openPipeline();
    await this.context.records.commit(await this.pipeline.plan(now, changes));
    this.pipeline.committed();
    await this.pipeline.flush();
    // The service would log this and try again, but here it would only leave messages uncounted.
    if (this.failure) throw new Error(this.failure);
  }

  async stop(): Promise<void> {
    await this.pipeline?.stop();
  }

  /** Leaves out what is for on-call alone, and new figures for a message that has gone. They are most of the changes. */
  private mayBringMessages(changes: readonly FindingChange[]): FindingChange[] {
    const forOwners = changes.filter(({ finding }) => isForOwner(finding));
    for (const { finding, isRefresh } of forOwners) if (!isRefresh) this.told.delete(finding.subject);
    return forOwners.filter(({ finding: { subject, key, hiddenBy } }) => {
      const told = this.told.get(subject);
      return told === undefined || (key !== told && hiddenBy === undefined);
    });
  }

  private openPipeline(): Promise<AlertPipeline> {
    const transport = writeOnlyTransport((message) => this.record(message));
    return AlertPipeline.open(
      this.context,
      this.core,
      { token: 'backtest' },
      {
        ...{ transportFor: () => transport, timeouts: DEFAULT_TIMEOUTS, onHealthy: async () => {} },
        onlyFirstMessages: true,
        onDecision: ({ id, state, lead, resolution }, decision) => {
          if (state.name === 'sent' && !resolution) this.told.set(lead.job.key, lead.finding.key);
          if (decision === 'send' || state.name === 'sent' || state.name === 'queued') this.unsent.delete(id);
          else if (!TRANSIENT.includes(decision.reason)) this.unsent.set(id, decision.reason);
        },
      },
    );
  }

  private record({ content }: Message): void {
    if (content.kind !== 'owner') return;
    const { cluster, user, namespace, id: job, name, workload } = content.job;
    const { confidence, headline, evidence } = content.diagnosis;
    const { gpus, recoverableGpus } = content.totals;
    const about = { cluster, user, namespace, job, name, workload, gpus };
    this.sent.push({
      at: this.clock.now(),
      ...about,
      rule: content.rule,
      confidence,
      cause: causeOf(content.diagnosis),
      headline,
      evidence,
      recoverableGpus,
    });
  }
}
