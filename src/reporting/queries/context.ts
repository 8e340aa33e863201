import { heldHours } from '../../engine/usage/totals.js';
import { NotFoundError, quoted } from '../../util/errors.js';
import { groupBy } from '../../util/statistics.js';
import type { Prices } from '../ledger/prices.js';
import { type LedgerSources, type PeriodReader, withPeriodReader } from '../ledger/reading/period-reader.js';
import { inScope } from '../ledger/reading/scope.js';
import type { AccountRow } from '../ledger/rollups/rollup.js';
import type { Answer } from '../render/answer.js';
import { formatHours } from '../render/cells.js';
import { formatDateTime, type Period } from './period.js';
import { gapLines } from './sections/gaps.js';
import type { Site } from './site.js';
import { total } from './sums.js';

/** Everything that a query reads. */
export interface QueryContext extends LedgerSources {
  prices: Prices;
  site?: Site;
}

/** Who is asking, which decides whose jobs an answer may name. */
export interface Asker {
  /** The cluster accounts that belong to them. */
  users: readonly string[];
  seesEveryone: boolean;
  /** The teams whose lead they are. */
  leads?: readonly string[];
}

/** What the sections of an answer about one period share. */
export interface PeriodContext extends QueryContext {
  ledger: PeriodReader;
  asker: Asker;
}

/** `words` are those that follow the query's name. A handler throws `UserError` if they make no sense. */
export type QueryHandler = (context: QueryContext, words: string[], asker: Asker) => Promise<Answer>;

/** The asker behind the API and the operators' digest, who sees every job and owns none. */
export const OPERATOR: Asker = { users: [], seesEveryone: true };

export const isOwn = (asker: Asker, user: string | undefined): boolean => !!user && asker.users.includes(user);
export const leadsTeam = ({ leads }: Asker, team: string | undefined): boolean => !!team && !!leads?.includes(team);
/** Whether answers may name anyone but the asker. */
export const seesOthers = ({ seesEveryone, leads = [] }: Asker): boolean => seesEveryone || leads.length > 0;

/** For a job or a row of usage. A lead sees what a person does in their team, and not what they do in another. */
export const maySee = (asker: Asker, { user, team }: { user?: string; team?: string }): boolean =>
  asker.seesEveryone || isOwn(asker, user) || leadsTeam(asker, team);

export const notVisible = (label: string, name: string): NotFoundError =>
  new NotFoundError(`no ${label} ${quoted(name)} that you can see in this period`);

async function refuseHidden(ledger: PeriodReader, asker: Asker): Promise<void> {
  for (const label of asker.seesEveryone ? [] : (['team', 'partition'] as const)) {
    const name = ledger.scope[label];
    if (name !== undefined && !visibleTeams(await ledger.everyAccount(), asker, label).has(name))
      throw notVisible(label, name);
  }
}

async function leftOutOfScope(ledger: PeriodReader): Promise<string[]> {
  const { partition, ...others } = ledger.scope;
  if (partition === undefined) return [];
  const old = (await ledger.everyAccount()).filter((row) => row.partition === undefined && inScope(others, row));
  const hours = heldHours(total(old));
  return hours > 0 ? [`${formatHours(hours)} GPU-hours were recorded before partitions were, and are left out.`] : [];
}

/** Opens the ledger over `period` for `write`, and adds the period's name and dates to the answer that it returns. */
export function answerOver(
  context: QueryContext,
  asker: Asker,
  period: Period,
  write: (context: PeriodContext) => Promise<Answer>,
): Promise<Answer> {
  return withPeriodReader(context, period, async (ledger) => {
    await refuseHidden(ledger, asker);
    const { title, sections } = await write({ ...context, asker, ledger });
    const { from, to } = ledger.covered;
    const dates = to > from ? [`${formatDateTime(from)} to ${formatDateTime(to)} UTC`] : [];
    const lines = [...dates, ...(await gapLines(ledger, context.now)), ...(await leftOutOfScope(ledger))];
    return { title: `${title}, ${period.label}`, sections: lines.length > 0 ? [{ lines }, ...sections] : sections };
  });
}

/** The teams or partitions that an answer may name. One with one member, or named after an account, identifies a person. */
export function visibleTeams(
  accounts: readonly AccountRow[],
  asker: Asker,
  label: 'team' | 'partition' = 'team',
): Set<string> {
  const users = new Set(
    asker.seesEveryone ? [] : [...new Set(accounts.map(({ user }) => user))].map((user) => user.toLowerCase()),
  );
  const isVisible = (team: string, rows: AccountRow[]): boolean => {
    if (asker.seesEveryone) return true;
    const namesSomeoneElse = [team, ...team.split(/[-_./: ]/)].some(
      (part) => users.has(part.toLowerCase()) && !isOwn(asker, part),
    );
    const member = rows.find(({ user }) => user !== '')?.user;
    const hasSeveral = rows.some(({ user }) => user !== '' && user !== member);
    return (hasSeveral && !namesSomeoneElse) || rows.some(({ user }) => isOwn(asker, user));
  };
  const teams = [...groupBy(accounts, (row) => row[label] ?? '')];
  const visible = teams.filter(([team, rows]) => team !== '' && isVisible(team, rows)).map(([team]) => team);
  return new Set([...visible, ...((label === 'team' && asker.leads) || [])]);
}
