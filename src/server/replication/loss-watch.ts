import { leaderCommand } from '../../alerting/mailbox.js';
import { RESTORE_COMMAND } from '../../store/errors.js';
import { META } from '../../store/format.js';
import { readPointer } from '../../store/snapshot.js';
import type { Store, Upkeep } from '../../store/store.js';
import { Table } from '../../store/table.js';
import type { Log } from '../../util/log.js';
import { repeat } from './repeat.js';

const CHECK_MILLISECONDS = 1000;
/** Damage stays until it is found, so it need not be looked for as often as a loss, which a checkpoint can hide. */
const CHECKS_PER_DAMAGE_CHECK = 5;
/** Long enough for an alert on the count of problems to fire. */
const REPORTED_MILLISECONDS = 3_600_000;

/** Every replica writes this record at its start, and nothing deletes it. */
const MARK_KEY = 'in-use';
const marks = new Table<true>(META);

const WAY_BACK = `To get them back, stop every replica and run ${RESTORE_COMMAND}, before a new backup replaces the last good one.`;
const LOST = 'history, snoozes and the record of sent messages are gone, so owners may be told again';

interface StoreState {
  generation: number;
  isMarked: boolean;
}

/**
 * Redis can lose data behind the service's back, and to the service what is left looks like a newer installation.
 * The service goes on, since that is better than being blind, but says so in its log and to on-call.
 */
export class LossWatch {
  /** The count of checkpoints, which only ever rises. */
  private generation = 0;
  private loss: { text: string; until: number; isTold: boolean } | undefined;
  private damage: string | undefined;
  private checks = 0;
  private stopChecking?: () => void;

  private constructor(
    private readonly store: Store,
    private readonly upkeep: Upkeep,
    private readonly log: Log,
  ) {}

  /** Undefined for the embedded store, which is checked when it is opened. */
  static async start(store: Store, wasEmpty: boolean, log: Log): Promise<LossWatch | undefined> {
    const empty = `${store.location} held no data when the service started`;
    if (!store.upkeep) {
      if (wasEmpty) log.info(`${empty}, so there is no history yet`);
      return undefined;
    }
    const watch = new LossWatch(store, store.upkeep, log);
    if (wasEmpty && (await store.upkeep.wasFlushed()))
      watch.notice(`${empty}, and has been flushed. Unless this is the first start, ${LOST}.`);
    else if (wasEmpty) log.warn(`${empty}. Unless this is the first start, ${LOST}. ${WAY_BACK}`);
    if (!(await marks.get(store, MARK_KEY))) await store.commit([marks.put(MARK_KEY, true)]);
    // While Redis cannot be reached, others say so.
    watch.stopChecking = repeat(CHECK_MILLISECONDS, () => watch.check().catch(() => {}));
    return watch;
  }

  problems(): string[] {
    const loss = this.loss && performance.now() < this.loss.until ? this.loss.text : undefined;
    return [loss, this.damage].filter((problem) => problem !== undefined);
  }

  async stop(): Promise<void> {
    this.stopChecking?.();
  }

  private notice(what: string): void {
    this.loss = { text: `${what} ${WAY_BACK}`, until: performance.now() + REPORTED_MILLISECONDS, isTold: false };
    this.log.error(this.loss.text);
  }

  private async check(): Promise<void> {
    const isDamageCheckDue = this.checks++ % CHECKS_PER_DAMAGE_CHECK === 0;
    // A damaged table can look like a loss, or fail to be read at all.
    const state = await this.readState().catch(() => undefined);
    const loss = state && this.lossIn(state);
    if (isDamageCheckDue || !state || loss || this.damage) await this.checkForDamage();
    if (state && this.loss?.isTold !== false && !this.damage) {
      if (loss) this.notice(loss);
      this.generation = state.generation;
    }
    if (this.loss?.isTold === false) {
      // The key is the same on every replica, so on-call hears of it once.
      const command = leaderCommand({ kind: 'tell-oncall', key: 'store/lost', text: this.loss.text });
      await this.store.commit([marks.put(MARK_KEY, true), command]);
      this.loss.isTold = true;
    }
    if (isDamageCheckDue) await this.upkeep.dropAbandonedCopies();
  }

  private async readState(): Promise<StoreState> {
    const [pointer, mark] = await Promise.all([readPointer(this.store), marks.get(this.store, MARK_KEY)]);
    return { generation: pointer?.generation ?? 0, isMarked: mark === true };
  }

  private lossIn({ generation, isMarked }: StoreState): string | undefined {
    const { location } = this.store;
    if (!isMarked)
      return `${location} has lost all its data, as after a flush or a restart without persistence: ${LOST}.`;
    return generation < this.generation
      ? `${location} has gone back to an earlier state: the latest ${LOST}.`
      : undefined;
  }

  private async checkForDamage(): Promise<void> {
    const text = (await this.upkeep.findDamage())?.message;
    const isNew = this.damage === undefined;
    this.damage = text;
    if (text === undefined || !isNew) return;
    this.log.error(text);
    await this.store.commit([leaderCommand({ kind: 'tell-oncall', key: 'store/damaged', text })]);
  }
}
