import { hostname } from 'node:os';
import { leaderCommand } from '../../alerting/mailbox.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import { META } from '../../store/format.js';
import { readPointer } from '../../store/snapshot.js';
import type { Change, Store } from '../../store/store.js';
import { Table } from '../../store/table.js';
import { describeError } from '../../util/errors.js';
import type { Log } from '../../util/log.js';
import { type Clock, MINUTE, scaledClock, steadyTime } from '../../util/time.js';
import { unavailable } from '../http/http-error.js';
import { readPacePlan } from '../ingest/pacer.js';
import { ClockGuard } from './guard.js';
import { storedAnchor } from './stored-clock.js';

/** The core's time at the leader's last evaluation. */
const coreTimes = new Table<number>(META);
const KEY = 'core-time';
const READ_EVERY_MILLISECONDS = 1000;
/** A core that is further ahead than this was moved by a wrong clock. It is well beyond what two replicas differ by. */
const MOST_AHEAD = 10 * MINUTE;

export const putCoreTime = (time: number): Change => coreTimes.put(KEY, time);

/** A replica's clock, checked against the monotonic clock, the store and the agents. */
export class ServiceTime {
  private stored: { readAt: number; time: Promise<number | undefined> } | undefined;

  /** A test or the demo gives a clock of its own and no guard, and is then believed. */
  constructor(
    readonly clock: Clock,
    private readonly store: Store,
    private readonly guard?: ClockGuard,
  ) {}

  static async open(store: Store, scale: number, log: Log): Promise<ServiceTime> {
    const anchor = await storedAnchor(store, scale);
    // Format 1 has no such record, and its last snapshot is at most five minutes older.
    const last = (await coreTimes.get(store, KEY)) ?? (await readPointer(store))?.at;
    const onFault = (fault: string): void => {
      const text = `${hostname()}: ${fault}`;
      log.warn(text);
      const told = store.commit([
        leaderCommand({ kind: 'tell-oncall', key: `clock/${text.replace(/\d+/g, '#')}`, text }),
      ]);
      told.catch((error: unknown) => log.warn(`on-call was not told of the clock: ${describeError(error)}`));
    };
    const isPaced = Boolean((await readPacePlan(store))?.nodes);
    const guard = new ClockGuard(last && anchor + (last - anchor) / scale, onFault, undefined, isPaced);
    return new ServiceTime(
      scaledClock(scale, anchor, () => guard.now()),
      store,
      guard,
    );
  }

  /** False for the first seconds after an outage, until an agent has confirmed the time. Nothing may be sealed until then. */
  get isKnown(): boolean {
    return this.guard?.isKnown ?? true;
  }

  problems(): string[] {
    const problem = this.guard?.problem;
    return problem === undefined ? [] : [problem];
  }

  /** Whether a core that has reached this time would throw away the reports of the present. */
  isFarBehind(coreTime: number): boolean {
    return this.guard !== undefined && coreTime - this.clock.now() > MOST_AHEAD * this.clock.scale;
  }

  /** Resolves to the body's time of arrival. Throws a 503, so that the sender keeps its reports, unless they will count. */
  async admit(body: ReportBody): Promise<number> {
    if (!this.guard) return this.clock.now();
    const began = steadyTime();
    if (!(await this.guard.hear(body))) throw unavailable("the service's clock is in doubt");
    // A wait for other agents or for the store must not pass for skew of the node's clock, which would move its reports.
    const receivedAt = this.clock.now() - (steadyTime() - began) * this.clock.scale;
    if (!this.stored || performance.now() - this.stored.readAt > READ_EVERY_MILLISECONDS)
      this.stored = { readAt: performance.now(), time: coreTimes.get(this.store, KEY).catch(() => undefined) };
    if (!this.isFarBehind((await this.stored.time) ?? 0)) return receivedAt;
    this.stored = undefined;
    throw unavailable("the service's clock was ahead, and it is recovering");
  }
}
