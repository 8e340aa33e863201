import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Records } from '../../../store/store.js';
import { Table } from '../../../store/table.js';
import { addToStored } from '../rollups/add-to-stored.js';
import type { HourlyUsage } from '../rollups/hourly-usage.js';
import { type AccountRow, accountRollup } from '../rollups/rollup.js';
import type { Rollup, StoredRollup } from '../rollups/summed-rows.js';
import { contains, isWithin, type Span, spanKey } from '../spans.js';
import { accountRollups, type LedgerState, storedSpans } from '../state.js';
import type { LedgerWrite } from '../transaction.js';
import { isSameSpan, spansToRead, totalsKey } from './closed-spans.js';

/** Nearly every account has a row on every day, so a closed span's sum is hardly larger than one of its days. */
const accountTotals = new Table<StoredRollup>('ledger-account-totals');

export interface MergedAccounts {
  rollup: Rollup<AccountRow>;
  /** By `spanKey`, the fingerprints of the rows of each day and hour that was read by itself. */
  ids: Map<string, Float64Array>;
}

/** Merges the account rollups of a period, using stored totals wherever they fit. */
export async function mergeAccounts(records: Records, state: LedgerState, period: Span): Promise<MergedAccounts> {
  const merged: MergedAccounts = { rollup: accountRollup(), ids: new Map() };
  const summed: Span[] = [];
  for (const span of spansToRead(state.summed, period)) {
    // A checkpoint may have dropped them since `state` was read.
    const stored = await accountTotals.get(records, totalsKey(span));
    if (stored) summed.push(span);
    merged.rollup.merge(stored);
    await yieldToEventLoop();
  }
  for (const span of storedSpans(state, period)) {
    if (summed.some((outer) => isWithin(span, outer))) continue;
    const stored = await accountRollups.get(records, spanKey(span));
    if (stored) merged.ids.set(spanKey(span), stored.ids);
    merged.rollup.merge(stored);
    await yieldToEventLoop();
  }
  return merged;
}

/** Returns how many rows it read. */
export async function makeAccountTotals({ transaction, state }: LedgerWrite, span: Span): Promise<number> {
  const { rollup, ids } = await mergeAccounts(transaction, state, span);
  const stored = rollup.toStored();
  transaction.write(accountTotals.put(totalsKey(span), stored));
  state.summed.push(span);
  return [...ids.values()].reduce((rows, { length }) => rows + length, stored.ids.length);
}

/** Late usage, imported history and restated credit go into the totals as they go into their days. */
export async function addToAccountTotals({ transaction, state }: LedgerWrite, { hours }: HourlyUsage): Promise<void> {
  for (const span of state.summed) {
    const added = [...hours].flatMap(([hour, { accounts }]) => (contains(span, hour) ? accounts : []));
    if (added.length > 0) await addToStored(transaction, accountTotals, totalsKey(span), added);
  }
}

export function dropAccountTotals({ transaction, state }: LedgerWrite, span: Span): void {
  transaction.write(accountTotals.remove(totalsKey(span)));
  state.summed = state.summed.filter((other) => !isSameSpan(other, span));
}
