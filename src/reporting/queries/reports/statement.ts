import { heldHours, wastedHours } from '../../../engine/usage/totals.js';
import { formatNumber } from '../../../util/format.js';
import type { Prices } from '../../ledger/prices.js';
import type { AccountRow } from '../../ledger/rollups/rollup.js';
import type { Answer, AnswerSection } from '../../render/answer.js';
import { type Column, formatMoney, moneyCell, numberCell, percentCell, tableOf } from '../../render/cells.js';
import { ask } from '../ask.js';
import { answerOver, type QueryContext } from '../context.js';
import { ownerNames } from '../owner-names.js';
import { parsePeriod } from '../period.js';
import { summarySection, withApproved } from '../sections/summary.js';
import { type Group, total, totalCost, totalsBy, wastedShare } from '../sums.js';
import { rankingSections } from './rankings.js';

const OWNERS_IN_BRIEF = 8;
const LEFT_TO_THE_PAGE = ['Runs', 'Of its time', 'Recoverable'];
const LABELS = { user: 'Owner', model: 'Card' } as const;

const costColumns = (prices: Prices): Column<Group<AccountRow>>[] => [
  ['Held GPU-h', ({ totals }) => numberCell(heldHours(totals))],
  ['Cost held', ({ rows }) => moneyCell(totalCost(rows, prices, heldHours), prices), 'optional'],
  ['Wasted GPU-h', ({ totals }) => numberCell(wastedHours(totals))],
  ['Of its time', ({ totals }) => percentCell(wastedShare(totals))],
  ['Cost wasted', ({ rows }) => moneyCell(totalCost(rows, prices), prices), 'optional'],
];

function costSection(
  rows: readonly AccountRow[],
  label: keyof typeof LABELS,
  prices: Prices,
  most = Infinity,
): AnswerSection {
  const groups = totalsBy(rows, (row) => row[label], heldHours);
  const table = tableOf(groups.slice(0, most), [
    [LABELS[label], ({ name }) => name || '(unknown)'],
    ...costColumns(prices),
  ]);
  const lines = groups.length > most ? [`The ${most} largest of ${formatNumber(groups.length)}.`] : [];
  return { heading: `Costs by ${LABELS[label].toLowerCase()}`, lines, table };
}

/** One table whose rows add up to the month, for a spreadsheet. */
function itemised(rows: readonly AccountRow[], team: string, month: string, prices: Prices): Answer {
  const items = totalsBy(rows, ({ user, cluster, model }) => JSON.stringify([user, cluster, model]), heldHours);
  const table = tableOf(items, [
    ['Month', () => month],
    ['Team', () => team],
    ['Owner', ({ rows }) => rows[0]?.user ?? ''],
    ['Cluster', ({ rows }) => rows[0]?.cluster ?? ''],
    ['Card', ({ rows }) => rows[0]?.model ?? ''],
    ...costColumns(prices),
    ['Currency', () => prices.currency],
  ]);
  return { title: team, sections: [{ table }] };
}

/** A message has less room than a page. */
function narrowTable({ table, ...section }: AnswerSection): AnswerSection {
  const fits = (_: unknown, at: number): boolean => !LEFT_TO_THE_PAGE.includes(table?.columns[at] ?? '');
  return {
    ...section,
    table: table && { columns: table.columns.filter(fits), rows: table.rows.map((row) => row.filter(fits)) },
  };
}

function costLine(rows: readonly AccountRow[], prices: Prices): string {
  const cost = totalCost(rows, prices, heldHours);
  return cost === undefined
    ? "No price is set for the team's cards, so this statement has hours and no costs."
    : `The team's GPU time cost ${formatMoney(cost, prices)}.`;
}

export interface Statement {
  brief: Answer;
  /** With the team's whole report. */
  full: Answer;
  items: Answer;
}

/** A team's month, such as `2026-03`, as its lead may see it. Undefined if the team held no GPUs. */
export async function teamStatement(
  context: QueryContext,
  team: string,
  month: string,
): Promise<Statement | undefined> {
  const { prices, now } = context;
  const asker = { users: [], seesEveryone: false, leads: [team] };
  let rows: readonly AccountRow[] = [];
  const brief = await answerOver({ ...context, scope: { team } }, asker, parsePeriod([month], now), async (context) => {
    const accounts = await context.ledger.accounts();
    const ownerOf = await ownerNames(context, accounts);
    rows = accounts.map((row) => ({ ...row, user: ownerOf.get(row.user) ?? row.user }));
    const { lines = [] } = withApproved(context, summarySection(context, rows, team), accounts);
    const sections = [
      { lines: [costLine(rows, prices), ...lines] },
      costSection(rows, 'user', prices, OWNERS_IN_BRIEF),
      ...(await rankingSections(context, ['workloads'], { count: 3 })).map(narrowTable),
    ];
    return { title: `Statement for ${team}`, sections };
  });
  if (heldHours(total(rows)) === 0) return undefined;

  const { sections } = await ask(context, ['report', month, `team=${team}`], asker);
  const firstHeading = sections.findIndex(({ heading }) => heading !== undefined);
  const costs = [costSection(rows, 'model', prices), costSection(rows, 'user', prices)];
  const full = { title: brief.title, sections: sections.toSpliced(firstHeading, 0, ...costs) };
  return { brief, full, items: itemised(rows, team, month, prices) };
}
