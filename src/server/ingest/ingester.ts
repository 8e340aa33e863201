import type { CoreEvent } from '../../engine/core.js';
import type { Schedule } from '../../engine/jobs/schedule.js';
import {
  clockCorrection,
  countReports,
  type ReportBody,
  toCoreTime,
  withTimelyReports,
} from '../../engine/telemetry/report.js';
import type { LogPosition, Store } from '../../store/store.js';
import { pack } from '../../store/table.js';
import { describeError } from '../../util/errors.js';
import type { Log } from '../../util/log.js';
import { type Clock, steadyMilliseconds } from '../../util/time.js';
import type { Config } from '../config.js';
import { unavailable } from '../http/http-error.js';
import { oncePerMinute } from '../logging.js';
import { postedEntry } from './log-entry.js';
import { Senders } from './senders.js';

export interface Receipt {
  accepted: number;
  dropped: number;
}

/** Appends events to the store's log. Posted reports, polled sources and schedulers all go through it. */
export class Ingester {
  readonly senders: Senders;
  readonly totals: Receipt = { accepted: 0, dropped: 0 };
  /** When the store refused the latest event, in wall milliseconds, or 0 if it took it. */
  failedAt = 0;
  /** Called for each stored event, in log order. */
  listener: ((event: CoreEvent, position: LogPosition) => void) | undefined;
  private readonly logError = oncePerMinute((message) => this.log.error(message));

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    limits: Config['limits'],
    private readonly log: Log,
  ) {
    this.senders = new Senders(limits);
  }

  /**
   * Stores the reports that are not too late. The body's times are converted in place from wall time to core time.
   * `compact` is the body as it was posted, which is logged as it is if nothing had to be changed.
   */
  async submit(sent: ReportBody, receivedAt = this.clock.now(), compact?: Uint8Array): Promise<Receipt> {
    // With `timeScale`, network delay would be multiplied too, and then mistaken for skew of the node's clock.
    if (this.clock.scale > 1 && clockCorrection(sent, this.clock.wallNow()) === 0) sent.sentAt = undefined;
    const body = withTimelyReports(toCoreTime(sent, this.clock), receivedAt);
    const receipt = { accepted: countReports(body), dropped: countReports(sent) - countReports(body) };
    if (receipt.accepted > 0) {
      this.senders.admit(body, receivedAt);
      const isAsPosted = compact && body === sent && this.clock.scale === 1;
      await this.record(
        { kind: 'reports', receivedAt, body },
        isAsPosted ? postedEntry(receivedAt, compact, body.tie) : undefined,
      );
    }
    this.totals.accepted += receipt.accepted;
    this.totals.dropped += receipt.dropped;
    return receipt;
  }

  submitSchedule(schedule: Schedule): Promise<void> {
    return this.record({ kind: 'schedule', receivedAt: this.clock.now(), schedule });
  }

  /** The event is durable once this resolves. */
  async record(event: CoreEvent, entry = pack(event)): Promise<void> {
    let position: LogPosition;
    try {
      position = await this.store.append(entry);
    } catch (error) {
      this.failedAt = steadyMilliseconds();
      this.logError(`refusing reports until they can be stored: ${describeError(error)}`);
      throw unavailable('the store cannot be written');
    }
    this.failedAt = 0;
    this.listener?.(event, position);
  }
}
