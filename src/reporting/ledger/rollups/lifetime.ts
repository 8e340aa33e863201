import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { dayAt, spanKey } from '../spans.js';
import { accountRollups, lifetimeRollups } from '../state.js';
import type { LedgerWrite, Transaction } from '../transaction.js';
import type { HourOfUsage } from './hourly-usage.js';
import { type AccountRow, accountRollup, fleetRollup, publicTeam, teamKey } from './rollup.js';

/** A site with fewer rows than this keeps them all, since they cost nothing. */
const RETIRE = { aboveRows: 2000, afterDays: 30 };

const keyOf = (row: AccountRow): string[] => [row.cluster, '', publicTeam(row), '', row.cause];

export async function addToLifetime(transaction: Transaction, added: HourOfUsage): Promise<void> {
  const fleet = fleetRollup(await lifetimeRollups.get(transaction, 'fleet'));
  const teams = accountRollup(await lifetimeRollups.get(transaction, 'teams'));
  fleet.merge(added.fleet.toStored());
  await added.accounts.eachRow((row) => teams.add(keyOf(row), row.totals));
  transaction.write(lifetimeRollups.put('fleet', fleet.toStored()), lifetimeRollups.put('teams', teams.toStored()));
}

/** Drops the totals of teams that are in none of the last stored days. One that returns counts from 0 again. */
export async function retireTeams({ transaction, state }: LedgerWrite): Promise<void> {
  const rows = accountRollup(await lifetimeRollups.get(transaction, 'teams')).rows();
  if (rows.length <= RETIRE.aboveRows) return;
  const recent = new Set<string>();
  for (const day of state.days.toSorted((a, b) => b - a).slice(0, RETIRE.afterDays)) {
    const accounts = accountRollup(await accountRollups.get(transaction, spanKey(dayAt(day))));
    await accounts.eachRow((row) => recent.add(teamKey(row)));
    await yieldToEventLoop();
  }
  const kept = accountRollup();
  for (const row of rows) if (recent.has(teamKey(row))) kept.add(keyOf(row), row.totals);
  transaction.write(lifetimeRollups.put('teams', kept.toStored()));
}
