import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Table } from '../../../store/table.js';
import type { Transaction } from '../transaction.js';
import { type AccountRow, accountRollup } from './rollup.js';
import type { Rollup, StoredRollup } from './summed-rows.js';

/**
 * Adds accounts to a stored rollup, and returns the numbers that their rows have there. Each stage takes some
 * milliseconds for a large fleet, so the event loop runs between them.
 */
export async function addToStored(
  transaction: Transaction,
  table: Table<StoredRollup>,
  key: string,
  added: readonly Rollup<AccountRow>[],
): Promise<number[]> {
  const rollup = accountRollup(await table.get(transaction, key));
  let rows: number[] = [];
  for (const accounts of added) {
    await yieldToEventLoop();
    rows = rows.concat(rollup.merge(accounts.toStored()));
  }
  await yieldToEventLoop();
  transaction.write(table.put(key, rollup.toStored()));
  await yieldToEventLoop();
  return rows;
}
