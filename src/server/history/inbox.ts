import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { HistoryBatch } from '../../reporting/ledger/history/batch.js';
import { recordHistory } from '../../reporting/ledger/history/record-history.js';
import type { Approves } from '../../reporting/ledger/rollups/hourly-usage.js';
import type { Span } from '../../reporting/ledger/spans.js';
import type { Lease, Records, Store } from '../../store/store.js';
import { Table } from '../../store/table.js';
import { watchTable } from '../../store/watch-table.js';
import { UserError } from '../../util/errors.js';
import type { Config } from '../config.js';

// Only the holder of the lease writes to the ledger, so a batch of history reaches it through the store.

const batches = new Table<HistoryBatch>('history-inbox');
/** Under each batch's key: the parts that the ledger took. */
const receipts = new Table<Span[]>('history-receipts');

const POLL_MILLISECONDS = 25;
const TIMEOUT_MILLISECONDS = 50_000;

/** Resolves to the parts that the ledger took. `meanwhile` runs for as long as the batch waits. */
export async function submitBatch(
  records: Records,
  batch: HistoryBatch,
  meanwhile?: () => Promise<void>,
): Promise<Span[]> {
  const key = `${Date.now()}-${randomUUID()}`;
  await records.commit([batches.put(key, batch)]);
  try {
    for (const deadline = performance.now() + TIMEOUT_MILLISECONDS; performance.now() < deadline; ) {
      await meanwhile?.();
      const taken = await receipts.get(records, key);
      if (taken) return taken;
      await sleep(POLL_MILLISECONDS);
    }
    throw new UserError("no leader recorded the history in time; see the service's log");
  } finally {
    await records.commit([batches.remove(key), receipts.remove(key)]);
  }
}

/** Records the oldest waiting batch, if there is one. */
export async function recordNextBatch(
  store: Store,
  lease: Lease,
  config: Config,
  now: number,
  approves?: Approves,
): Promise<void> {
  const [waiting] = await batches.all(store, { limit: 1 });
  if (!waiting) return;
  const [key, batch] = waiting;
  // The batch is removed first, so that one which cannot be recorded does not fail every leader in turn.
  await store.commit([batches.remove(key)], lease);
  const { changes, taken } = await recordHistory(store, batch, config.ledger, now, approves);
  // A sender that died left its receipt behind.
  const stale = await receipts.all(store, { to: String(Date.now() - 10 * TIMEOUT_MILLISECONDS) });
  await store.commit(
    [...changes, ...[...stale.keys()].map((old) => receipts.remove(old)), receipts.put(key, taken)],
    lease,
  );
}

/** Calls `record` while a batch is waiting, until the returned function is called. */
export function watchInbox(
  records: Records,
  record: () => Promise<void>,
  onFailure: (error: unknown) => void,
): () => void {
  let lastBatchAt = Number.NEGATIVE_INFINITY;
  async function check(): Promise<boolean> {
    try {
      if ((await batches.all(records, { limit: 1 })).size > 0) {
        await record();
        lastBatchAt = performance.now();
      }
      return performance.now() - lastBatchAt < TIMEOUT_MILLISECONDS;
    } catch (error) {
      onFailure(error);
      return false;
    }
  }
  return watchTable(records, batches.name, check);
}
