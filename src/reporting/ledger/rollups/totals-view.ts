import { TOTALS_FIELDS, type Totals } from '../../../engine/usage/totals.js';

// Rows of every width share this class, since code that meets several classes reads each of them far more slowly.
class View {
  constructor(
    readonly sums: Float64Array,
    readonly start: number,
    readonly width: number,
  ) {}
}

for (const [column, field] of TOTALS_FIELDS.entries()) {
  Object.defineProperty(View.prototype, field, {
    get(this: View): number {
      return column < this.width ? (this.sums[this.start + column] as number) : 0;
    },
  });
}

/**
 * Read-only totals that look into a row of `sums`, whose columns are the first `width` of `TOTALS_FIELDS`. V8 boxes
 * each number of a plain object, so copies of a month's accounts would be half a million objects to collect.
 * The fields are getters, so copy such totals with `addTotals`: a spread finds none of them.
 */
export const totalsAt = (sums: Float64Array, row: number, width: number): Readonly<Totals> =>
  new View(sums, row * width, width) as unknown as Totals;

/** Adds the first `width` fields of `totals` to a row of `sums`. Looking up a view's getters by name would be slow. */
export function addToRow(sums: Float64Array, row: number, width: number, totals: Totals): void {
  const view = totals instanceof View && totals.width >= width ? totals : undefined;
  for (let column = 0, cell = row * width; column < width; column++, cell++) {
    const added = view ? view.sums[view.start + column] : totals[TOTALS_FIELDS[column] as keyof Totals];
    sums[cell] = (sums[cell] as number) + (added as number);
  }
}
