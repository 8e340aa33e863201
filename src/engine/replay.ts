import { HOUR, MINUTE } from '../util/time.js';
import type { Core, CoreEvent } from './core.js';
import type { FindingChange } from './findings/finding.js';
import type { Evaluator } from './rules/verdict.js';
import type { ReportBody } from './telemetry/report.js';
import type { Sealed } from './views.js';

/** By default, ticks fall this many seconds into a minute, late enough for the core to judge the minute before. */
export const TICK_SECOND = 30;
/** After this long without a report every minute is sealed, so the replay skips ahead to the next report. */
const SETTLED_AFTER = 2 * HOUR;

/** For a replay that only sums hours. The waste metric needs no rule, and judging takes most of the time. */
export const NO_RULES: Evaluator = { rules: [], judge: () => [], explain: async () => [] };

export interface ReplayListener {
  beforeTick?(now: number): void;
  onTick?(now: number, changes: FindingChange[]): void | Promise<void>;
  /** Gets what the service would write to its ledger. When the replay ends, the rest is in `core.pendingUsage()`. */
  onSealed?(sealed: Sealed): void | Promise<void>;
  /** Calls `onSealed` only when a whole hour has been sealed, which makes far fewer usage records. */
  takesWholeHours?: boolean;
}

/**
 * Drives a core through recorded or simulated time, evaluating the rules as the service's timer would. Give it
 * recorded reports with `feed`, or a simulation's events with `step`, in order of time.
 */
export class Replay {
  /** The time that the input has covered so far. `from` is after `to` until there is some. */
  from = Number.POSITIVE_INFINITY;
  to = Number.NEGATIVE_INFINITY;
  private nextTick = Number.POSITIVE_INFINITY;
  private openHour = 0;

  constructor(
    readonly core: Core,
    private readonly listener: ReplayListener = {},
    private readonly ticks = { every: MINUTE, offset: TICK_SECOND },
  ) {}

  /** Each report reaches the core by itself, at the end of the interval that it covers. */
  async feed(bodies: Iterable<ReportBody>): Promise<void> {
    for (const body of bodies) {
      for (const report of body.reports) {
        const start = report.at - report.seconds;
        // A tick within the report's interval would take a slow logger for a silent node.
        if (this.nextTick <= start) await this.tickUntil(start);
        this.cover(start, report.at);
        const single = body.reports.length === 1 && body.sentAt === undefined;
        const sent = single ? body : { ...body, sentAt: undefined, reports: [report] };
        this.core.apply({ kind: 'reports', receivedAt: report.at, body: sent });
      }
    }
  }

  /** Applies the events that have arrived by `now`, then ticks if it is time. Steps must end on every tick. */
  async step(events: Iterable<CoreEvent>, now: number): Promise<void> {
    for (const event of events) this.core.apply(event);
    this.cover(now, now);
    await this.tickUntil(now);
  }

  /** Whether a report that begins at `time` would be the first, or come after another tick. */
  ticksBefore(time: number): boolean {
    return this.from > this.to || this.nextTick <= time;
  }

  /** Evaluates the last complete minute. */
  async finish(): Promise<void> {
    if (this.from <= this.to) await this.tickUntil(Math.floor(this.to / MINUTE) * MINUTE + TICK_SECOND);
  }

  private cover(from: number, to: number): void {
    if (this.from > this.to) this.nextTick = this.tickAfter(from);
    this.from = Math.min(this.from, from);
    this.to = Math.max(this.to, to);
  }

  private async tickUntil(time: number): Promise<void> {
    while (this.nextTick <= time) {
      const now = this.nextTick;
      this.listener.beforeTick?.(now);
      const changes = await this.core.tick(now);
      await this.listener.onTick?.(now, changes);
      await this.handOverSealed();
      this.nextTick = this.tickAfter(now > this.to + SETTLED_AFTER ? time : now);
    }
  }

  private async handOverSealed(): Promise<void> {
    const openHour = Math.floor((this.core.firstOpenMinute * MINUTE) / HOUR);
    if (this.listener.takesWholeHours && openHour === this.openHour) return;
    this.openHour = openHour;
    const sealed = this.core.takeSealed();
    await this.listener.onSealed?.(sealed);
  }

  private tickAfter(time: number): number {
    const { every, offset } = this.ticks;
    return (Math.floor((time - offset) / every) + 1) * every + offset;
  }
}
