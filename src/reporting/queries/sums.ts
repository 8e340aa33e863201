import { addTotals, emptyTotals, measuredHours, type Totals, wastedHours } from '../../engine/usage/totals.js';
import { insert } from '../../util/statistics.js';
import type { Prices } from '../ledger/prices.js';
import type { AccountRow } from '../ledger/rollups/rollup.js';
import type { Cell } from '../render/answer.js';
import { costOf, moneyCell, shareOf } from '../render/cells.js';

export const sumOf = <Row>(rows: readonly Row[], read: (row: Row) => number): number =>
  rows.reduce((sum, row) => sum + read(row), 0);

export const total = (rows: readonly { totals: Totals }[]): Totals =>
  rows.reduce((sum, { totals }) => addTotals(sum, totals), emptyTotals());

export const totalWaste = (rows: readonly { totals: Totals }[]): number =>
  sumOf(rows, ({ totals }) => wastedHours(totals));

export interface Group<Row> {
  name: string;
  rows: Row[];
  totals: Totals;
}

/** Groups rows by a label and sums each group. The largest group by `size` comes first. */
export function totalsBy<Row extends { totals: Totals }>(
  rows: Iterable<Row>,
  keyOf: (row: Row) => string,
  size: (totals: Totals) => number = wastedHours,
  add = addTotals,
): Group<Row>[] {
  const groups = new Map<string, Group<Row>>();
  for (const row of rows) {
    const name = keyOf(row);
    const group = groups.get(name) ?? insert(groups, name, { name, rows: [], totals: emptyTotals() });
    group.rows.push(row);
    add(group.totals, row.totals);
  }
  return [...groups.values()].sort((a, b) => size(b.totals) - size(a.totals) || (a.name < b.name ? -1 : 1));
}

function addHours(total: Totals, part: Totals): Totals {
  total.useful += part.useful;
  total.idle += part.idle;
  total.hollow += part.hollow;
  total.unmeasured += part.unmeasured;
  total.recoverable += part.recoverable;
  total.wonBack += part.wonBack;
  return total;
}

/** Like `totalsBy` for hours alone, and several times quicker over all of a period's accounts. */
export function hoursBy<Row extends { totals: Totals }>(
  rows: Iterable<Row>,
  keyOf: (row: Row) => string,
  size: (totals: Totals) => number = wastedHours,
): Group<Row>[] {
  return totalsBy(rows, keyOf, size, addHours);
}

export function sumKnown(amounts: readonly (number | undefined)[]): number | undefined {
  const known = amounts.filter((amount) => amount !== undefined);
  return known.length > 0 ? known.reduce((sum, amount) => sum + amount) : undefined;
}

/** Hours on one model of card, which is all that a cost needs. */
export type ModelTotals = Pick<AccountRow, 'model' | 'totals'>;

/** The cost over the models that have a price, or undefined if none has. */
export function totalCost(rows: readonly ModelTotals[], prices: Prices, hoursOf = wastedHours): number | undefined {
  return sumKnown(rows.map(({ model, totals }) => costOf(hoursOf(totals), model, prices)));
}

export const wastedShare = (totals: Totals): number | undefined => shareOf(wastedHours(totals), measuredHours(totals));
export const meanDuty = (totals: Totals): number | undefined => shareOf(totals.busySum, measuredHours(totals));
export const meanSm = (totals: Totals): number | undefined => shareOf(totals.smSum, totals.smBasis);
export const meanTensor = (totals: Totals): number | undefined => shareOf(totals.tensorSum, totals.tensorBasis);
export const meanDram = (totals: Totals): number | undefined => shareOf(totals.dramSum, totals.dramBasis);

/** Each activity signal with its label in tables, and the function that gives its mean from totals. */
export const ACTIVITIES = [
  { label: 'Duty', signal: 'duty', mean: meanDuty },
  { label: 'SM', signal: 'smActive', mean: meanSm },
  { label: 'Tensor', signal: 'tensorActive', mean: meanTensor },
  { label: 'DRAM', signal: 'dramActive', mean: meanDram },
] as const;

export const wasteCostCell = ({ totals, model }: ModelTotals, prices: Prices): Cell =>
  moneyCell(costOf(wastedHours(totals), model, prices), prices);
