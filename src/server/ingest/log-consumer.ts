import PQueue from 'p-queue';
import type { Core, CoreEvent } from '../../engine/core.js';
import type { Schedule } from '../../engine/jobs/schedule.js';
import type { LogPosition, Store } from '../../store/store.js';
import { describeError } from '../../util/errors.js';
import type { Log } from '../../util/log.js';
import { nextFreeTurn } from '../../util/turns.js';
import { oncePerMinute } from '../logging.js';
import { eventIn } from './log-entry.js';

const PAGE_BYTES = 2 << 20;
const PAGE_ENTRIES = { min: 16, max: 128 };

/** Applies every entry of the store's log to the core, exactly once and in order. */
export class LogConsumer {
  /** The latest schedule of each cluster. */
  readonly schedules = new Map<string, Schedule>();
  isPaused = false;
  private readonly queue = new PQueue({ concurrency: 1 });
  private readonly logError = oncePerMinute((message) => this.log.error(message));
  /** Whether the log may hold entries that the core has not seen. */
  private behind = true;
  private pageEntries = PAGE_ENTRIES.min;

  constructor(
    private readonly store: Store,
    private readonly core: Pick<Core, 'apply' | 'sealsBefore' | 'sealBefore'>,
    public position: LogPosition | undefined,
    private readonly log: Log,
  ) {}

  /** Takes an entry that this process has just stored. If it is the next one and the core is idle, no read is needed. */
  offer(event: CoreEvent, position: LogPosition): void {
    if (this.position !== undefined && position <= this.position) return;
    const isNext = this.store.follows?.(position, this.position) ?? !this.behind;
    // A shared log is read at every catch-up anyway.
    if (!isNext || this.queue.pending > 0) this.behind ||= !this.store.shared;
    else if (!this.core.sealsBefore(event)) this.apply(event, position);
    else {
      this.behind = true;
      // If the log cannot be read, the next tick finds that out too.
      this.catchUp().catch(() => {});
    }
  }

  /** Resolves once the core has everything that was stored before the call. */
  async catchUp(): Promise<void> {
    if (this.behind || this.store.shared || this.queue.pending > 0) await this.queue.add(() => this.drain());
  }

  /** Catches up, then applies no entry while `task` runs. New entries wait in the log, so they use no memory. */
  async whilePaused<T>(task: () => Promise<T>): Promise<T> {
    const result = await this.queue.add(async () => {
      await this.drain();
      return this.pausedFor(task);
    });
    await this.catchUp();
    return result;
  }

  private pausedFor<T>(task: () => Promise<T>): Promise<T> {
    this.isPaused = true;
    return task().finally(() => (this.isPaused = false));
  }

  private async drain(): Promise<void> {
    for (let more = this.behind || this.store.shared; more; ) {
      this.behind = false;
      const entries = await this.store.readLog(this.position, this.pageEntries).catch((error: unknown) => {
        this.behind = true;
        throw error;
      });
      for (const { value, position } of entries) {
        try {
          const event = eventIn(value);
          if (this.core.sealsBefore(event)) await this.pausedFor(() => this.core.sealBefore(event));
          this.apply(event, position);
        } catch (error) {
          this.skip(position, error);
        }
      }
      const full = entries.length === this.pageEntries;
      more = full || this.behind;
      if (!full) continue;
      const bytes = entries.reduce((sum, { value }) => sum + value.length, 0);
      const fitting = Math.floor((entries.length * PAGE_BYTES) / bytes);
      this.pageEntries = Math.max(PAGE_ENTRIES.min, Math.min(PAGE_ENTRIES.max, fitting));
      await nextFreeTurn();
    }
  }

  private apply(event: CoreEvent, position: LogPosition): void {
    this.position = position;
    try {
      if (event.kind === 'schedule') this.schedules.set(event.schedule.cluster, event.schedule);
      this.core.apply(event);
    } catch (error) {
      this.skip(position, error);
    }
  }

  /** An entry that throws would otherwise stop every leader at the same place for ever. */
  private skip(position: LogPosition, error: unknown): void {
    this.position = position;
    this.logError(`skipped log entry ${position}; please report this: ${describeError(error)}`);
  }
}
