import { setTimeout as sleep } from 'node:timers/promises';
import { POST_EVERY } from '../../engine/telemetry/pace.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import { formatDuration } from '../../util/format.js';
import { LEAST_STEP, MINUTE, steadyTime } from '../../util/time.js';
import { agree, Witnesses } from './witnesses.js';

/** A single node may be the service's own machine, with the same wrong clock, so its word counts only after a while. */
const ONE_NODE_AFTER = 5;
/** With no word from any agent, the machine's clock is believed after this long. A site may have no agents at all. */
const UNWITNESSED_AFTER = { start: 20, step: MINUTE };
/** It takes this many nodes, for this long, to overrule a clock that has given no other cause for doubt. */
const OVERRULE = { nodes: 3, after: MINUTE };
const POLL_MILLISECONDS = 100;
/** Counting the votes of a large fleet takes a millisecond or two. */
const COUNT = { everyVoteUpTo: 100, every: 0.25 };

const FIX = 'Check its time service, and that its hardware clock keeps UTC.';

const apart = (seconds: number): string => `${formatDuration(Math.abs(seconds))} ${seconds > 0 ? 'ahead' : 'behind'}`;

/** How a guard reads the machine. All are in seconds. */
export interface Timepieces {
  wall(): number;
  /** It follows the wall clock but for its steps. */
  steady(): number;
  /** The monotonic clock, which times the guard's own waits. */
  uptime(): number;
}

const MACHINE: Timepieces = { wall: () => Date.now() / 1000, steady: steadyTime, uptime: process.uptime };

/**
 * The time of day, as far as it can be believed. The service seals and deletes by it, which cannot be undone, so a step of
 * the machine's clock is followed only once the agents' clocks agree. Times here are offsets from steady time.
 */
export class ClockGuard {
  private offset: number;
  private wallOffset: number;
  /** Set until a step, or a start long after the store's last time, has been settled. */
  private doubt: { since: number; after: 'start' | 'step' } | undefined;
  /** The clock was believed only for want of any word from the agents. */
  private isUnconfirmed = false;
  private dissentSince: number | undefined;
  private countedAt = Number.NEGATIVE_INFINITY;
  private readonly witnesses = new Witnesses();
  /** Where the clock would be had the service never stopped. The true time cannot be earlier. */
  private readonly storedOffset: number;
  private readonly unwitnessedAfter: typeof UNWITNESSED_AFTER;

  /**
   * `storedTime` is when a leader last evaluated. `onFault` gets a sentence for operators about a wrong clock. `isPaced`
   * means that the agents may have been told to post only once a minute.
   */
  constructor(
    storedTime: number | undefined,
    private readonly onFault: (text: string) => void,
    private readonly machine = MACHINE,
    isPaced = false,
  ) {
    this.unwitnessedAfter = isPaced ? { ...UNWITNESSED_AFTER, start: POST_EVERY.slow } : UNWITNESSED_AFTER;
    const steady = machine.steady();
    this.offset = this.wallOffset = machine.wall() - steady;
    this.storedOffset = storedTime === undefined ? Number.NEGATIVE_INFINITY : storedTime - steady;
    if (storedTime !== undefined && !agree(this.offset, this.storedOffset))
      this.doubt = { since: machine.uptime(), after: 'start' };
  }

  now(): number {
    const steady = this.machine.steady();
    const wall = this.machine.wall();
    if (!agree(wall - steady, this.wallOffset)) this.noteStep(wall - steady);
    if (this.doubt && this.machine.uptime() - this.doubt.since >= this.unwitnessedAfter[this.doubt.after]) {
      this.settle(this.wallOffset);
      this.isUnconfirmed = true;
    }
    return this.offset === this.wallOffset ? wall : steady + this.offset;
  }

  /** After a step the monotonic clock carries the time on, but after a start there is nothing to go by. */
  get isKnown(): boolean {
    this.now();
    return this.doubt?.after !== 'start';
  }

  /** What is wrong now, in words for an operator. */
  get problem(): string | undefined {
    this.now();
    if (this.doubt || agree(this.offset, this.wallOffset)) return undefined;
    return `this machine's clock is ${apart(this.wallOffset - this.offset)} by the agents' clocks, so their time is used`;
  }

  /** Takes a posted body's word on the time. Resolves to whether the time is sure enough to date its reports. */
  async hear({ node, sentAt, reports }: ReportBody): Promise<boolean> {
    this.now();
    const steady = this.machine.steady();
    const offset = (sentAt ?? reports.at(-1)?.at ?? Number.NaN) - steady;
    // A report may be late, so its own time can confirm a time that is in question, and never propose another.
    const inQuestion = [this.wallOffset, this.doubt?.after === 'start' ? this.storedOffset : this.offset];
    const confirms = inQuestion.some((each) => agree(offset, each));
    const votes = confirms || (sentAt !== undefined && offset >= this.storedOffset);
    if (votes && !this.mayPredateStep(offset)) this.witnesses.hear(node, offset, steady);
    if (!this.doubt && !this.isUnconfirmed && this.dissentSince === undefined && agree(offset, this.offset))
      return true;

    const isSure = (): boolean => {
      this.count();
      return !this.doubt || (this.doubt.after === 'step' && agree(offset, this.offset));
    };
    for (let waited = 0; waited <= (ONE_NODE_AFTER + 1) * 1000; waited += POLL_MILLISECONDS) {
      if (isSure()) return true;
      await sleep(POLL_MILLISECONDS);
    }
    return false;
  }

  /** The first posts after a step may have waited in their sockets while the machine was suspended, and give the old time. */
  private mayPredateStep(offset: number): boolean {
    if (this.doubt?.after !== 'step' || agree(offset, this.wallOffset)) return false;
    return this.machine.uptime() - this.doubt.since < ONE_NODE_AFTER;
  }

  private noteStep(wallOffset: number): void {
    const since = this.machine.uptime();
    const wasOff = this.wallOffset - this.offset;
    this.wallOffset = wallOffset;
    // What the nodes said before the step says nothing of it, since the machine may have been suspended.
    this.witnesses.clear();
    this.dissentSince = undefined;
    if (this.doubt?.after === 'start') {
      if (!agree(wallOffset, this.storedOffset)) [this.offset, this.doubt.since] = [wallOffset, since];
      else this.settleAfterFault(this.offset - wallOffset);
    } else if (!agree(wallOffset, this.offset)) this.doubt = { since, after: 'step' };
    else if (this.doubt) this.settleAfterFault(wasOff);
    else this.settle(wallOffset);
  }

  private settleAfterFault(wasOff: number): void {
    this.settle(this.wallOffset);
    this.onFault(
      `The service's clock was ${apart(wasOff)} for a moment. That was ignored, and nothing was lost. ${FIX}`,
    );
  }

  private count(): void {
    this.now();
    const uptime = this.machine.uptime();
    if (this.witnesses.size > COUNT.everyVoteUpTo && uptime - this.countedAt < COUNT.every) return;
    this.countedAt = uptime;
    const majority = this.witnesses.majority(this.machine.steady());
    const backsWall = majority && agree(majority.offset, this.wallOffset);
    const backsOurs = majority && agree(majority.offset, this.offset);
    if (!majority || (backsOurs && !this.doubt)) {
      this.dissentSince = undefined;
      this.isUnconfirmed &&= !backsOurs;
      return;
    }
    this.dissentSince ??= uptime;
    const lasted = uptime - (this.doubt?.since ?? this.dissentSince);
    const isInQuestion = this.doubt || this.isUnconfirmed || !agree(this.offset, this.wallOffset);
    // Requests that waited in their sockets through a pause seem to be against the clock, so those must last too.
    const isBackedAtOnce = backsWall && (majority.nodes > 1 || this.doubt?.after === 'start');
    const wins = isInQuestion
      ? isBackedAtOnce || lasted >= ONE_NODE_AFTER
      : majority.nodes >= OVERRULE.nodes && lasted >= OVERRULE.after;
    if (!wins) return;
    this.settle(backsWall ? this.wallOffset : backsOurs ? this.offset : majority.offset);
    if (Math.abs(this.wallOffset - this.offset) > LEAST_STEP)
      this.onFault(
        `The service's clock is ${apart(this.wallOffset - this.offset)} by the agents' clocks, so it goes by theirs. ${FIX}`,
      );
  }

  private settle(offset: number): void {
    this.offset = offset;
    this.doubt = this.dissentSince = undefined;
    this.isUnconfirmed = false;
  }
}
