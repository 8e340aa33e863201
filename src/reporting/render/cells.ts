import { formatDuration, formatNumber, formatPercent } from '../../util/format.js';
import { insert } from '../../util/statistics.js';
import type { Prices } from '../ledger/prices.js';
import type { AnswerTable, Cell } from './answer.js';

export const UNKNOWN = '–';

/** Sums of sixtieths of an hour carry noise in their last digits. */
export const rounded = (value: number): number => Number(value.toFixed(6));

export function cell(value: number | undefined, format: (value: number) => string): Cell {
  return value === undefined ? { value, text: UNKNOWN } : { value: rounded(value), text: format(rounded(value)) };
}

export const formatHours = (hours: number): string => formatNumber(rounded(hours));
/** A percentage to one decimal, for the figures whose small changes people follow. */
export const finePercent = (ratio: number): string => `${(ratio * 100).toFixed(1)}%`;
export const numberCell = (value: number | undefined): Cell => cell(value, formatNumber);
export const percentCell = (value: number | undefined): Cell => cell(value, formatPercent);
export const durationCell = (seconds: number | undefined): Cell => cell(seconds, formatDuration);
export const cellText = (cell: Cell | undefined): string => (typeof cell === 'object' ? cell.text : (cell ?? ''));
export const shareOf = (part: number, total: number): number | undefined => (total > 0 ? part / total : undefined);

/** The wasted hours that an exemption covers, worded as their share. It is blank if there are none. */
export const approvedCell = (approved: number, wasted: number): Cell =>
  rounded(approved) > 0
    ? cell(approved, () => (approved > 0.995 * wasted ? 'all' : formatPercent(approved / wasted)))
    : { value: undefined, text: '' };

/** Makes the first cell of each row lead somewhere. */
export function withLinks(table: AnswerTable | undefined, links: (string | undefined)[]): AnswerTable | undefined {
  return table && links.some(Boolean) ? { ...table, links: links.map((url) => url ?? '') } : table;
}

/** Making a format takes far longer than using one. */
const moneyFormats = new Map<string, Intl.NumberFormat>();

export function formatMoney(amount: number, { currency }: Prices): string {
  const decimals = amount > 0 && amount < 100 ? 2 : 0;
  const precision = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const isCode = /^[A-Z]{3}$/.test(currency);
  const key = `${decimals}${currency}`;
  const format =
    moneyFormats.get(key) ??
    insert(
      moneyFormats,
      key,
      new Intl.NumberFormat('en-US', isCode ? { ...precision, style: 'currency', currency } : precision),
    );
  const number = format.format(amount);
  if (isCode) return number;
  return currency.length === 1 ? `${currency}${number}` : `${number} ${currency}`;
}

export const moneyCell = (amount: number | undefined, prices: Prices): Cell =>
  cell(amount, (value) => formatMoney(value, prices));

/** The cost of some GPU-hours on a model, or undefined if the model has no price. */
export function costOf(hours: number, model: string, prices: Prices): number | undefined {
  const price = prices.perGpuHour(model);
  return price === undefined ? undefined : hours * price;
}

/** A column marked `optional` is left out when no row has a value for it. */
export type Column<Row> = [name: string, read: (row: Row) => Cell, optional?: 'optional'];

export const isBlank = (cell: Cell): boolean => (typeof cell === 'string' ? cell === '' : cell.value === undefined);

export function tableOf<Row>(rows: readonly Row[], columns: readonly Column<Row>[]): AnswerTable | undefined {
  if (rows.length === 0) return undefined;
  const shown = columns.filter(([, read, optional]) => !optional || rows.some((row) => !isBlank(read(row))));
  return { columns: shown.map(([name]) => name), rows: rows.map((row) => shown.map(([, read]) => read(row))) };
}

/** A table of named figures, without those that are unknown. */
export const figureTable = (rows: [name: string, value: Cell][]): AnswerTable => ({
  columns: ['Figure', 'Value'],
  rows: rows.filter(([, value]) => !isBlank(value)),
});

export const isNumeric = (table: AnswerTable, column: number): boolean =>
  table.rows.every((row) => typeof row[column] === 'object');
