import { heldHours } from '../../engine/usage/totals.js';
import type { AccountRow } from '../ledger/rollups/rollup.js';
import { maySee, type PeriodContext } from './context.js';
import { hoursBy } from './sums.js';

/** For each account whose person is known, the one of that person's accounts that held most, which names them all. */
export async function ownerNames(
  { site, asker }: PeriodContext,
  rows: readonly AccountRow[],
): Promise<Map<string, string>> {
  const visible = rows.filter((row) => row.user !== '' && maySee(asker, row));
  const people = await site?.peopleOf([...new Set(visible.map(({ user }) => user))]);
  const known = people?.size ? visible.filter(({ user }) => people.has(user)) : [];
  const accounts = hoursBy(known, ({ user }) => user, heldHours).map(({ name }) => name);
  const [mainAccounts, names] = [new Map<string, string>(), new Map<string, string>()];
  for (const account of accounts) {
    const person = people?.get(account);
    if (person === undefined) continue;
    if (!mainAccounts.has(person)) mainAccounts.set(person, account);
    names.set(account, mainAccounts.get(person) ?? account);
  }
  return names;
}
