import { CURRENT_FORMAT, checkFormat, ensureFormat, formatChange, META } from '../../store/format.js';
import type { Lease, Records, Store } from '../../store/store.js';
import { Table } from '../../store/table.js';
import type { Log } from '../../util/log.js';
import { unavailable } from '../http/http-error.js';
import { migrateAlerting } from './alerting.js';
import { dropPublishedView, migrateSnapshot } from './engine.js';
import { migrateLedger } from './ledger.js';
import type { Step } from './step.js';

/** For each format, the steps that lead to it from the one before. A released list must keep its order. */
const STEPS: Record<number, readonly Step[]> = {
  2: [dropPublishedView, migrateSnapshot, migrateLedger, migrateAlerting],
};

/** Present while the migration to the stored format is unfinished. A backup includes it, and so resumes too. */
const PROGRESS_KEY = 'migration';
const progress = new Table<{ finishedSteps: number }>(META);

/**
 * Brings the store to the current format, or resumes a migration that a crash cut short. The caller renews the lease.
 * The new format number is stored before any record changes, so that older versions refuse a half-migrated store.
 */
export async function migrate(store: Store, lease: Lease, log: Log): Promise<void> {
  const stored = await ensureFormat(store, lease);
  const unfinished = await progress.get(store, PROGRESS_KEY);
  let finishedSteps = unfinished?.finishedSteps ?? 0;
  for (let format = unfinished ? stored : stored + 1; format <= CURRENT_FORMAT; format++) {
    const steps = STEPS[format];
    if (!steps) throw new Error(`there is no migration to format ${format}`);
    log.info(`migrating the stored data to format ${format}`);
    for (const step of steps.slice(finishedSteps)) {
      await store.commit([formatChange(format), progress.put(PROGRESS_KEY, { finishedSteps })], lease);
      for await (const batch of step(store)) await store.commit(batch, lease);
      finishedSteps++;
    }
    await store.commit([progress.remove(PROGRESS_KEY)], lease);
    finishedSteps = 0;
    log.info(`migrated the stored data to format ${format}`);
  }
}

/**
 * The store's records, refused with "try again shortly" until they are in the current format. During a rolling upgrade
 * a new replica follows an old leader, and then waits while the first new leader migrates.
 */
export function migratedRecords(store: Store): Records {
  let isMigrated = false;
  const check = async (): Promise<void> => {
    const format = await checkFormat(store, store.location);
    if (format === undefined) return;
    // The format is read first, because the commit that raises it also adds the progress record.
    if (format < CURRENT_FORMAT || (await progress.get(store, PROGRESS_KEY))) {
      throw unavailable('gpu-waste is being upgraded, and its stored data has not been migrated yet');
    }
    isMigrated = true;
  };
  return {
    async get(table, key) {
      if (!isMigrated) await check();
      return store.get(table, key);
    },
    async *scan(table, range) {
      if (!isMigrated) await check();
      yield* store.scan(table, range);
    },
    async commit(changes, lease) {
      if (!isMigrated) await check();
      return store.commit(changes, lease);
    },
    onWrite: store.onWrite?.bind(store),
  };
}
