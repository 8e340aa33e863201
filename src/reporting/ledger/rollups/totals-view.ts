import { TOTALS_FIELDS, type Totals } from '../../../engine/usage/totals.js';

export type TotalsAt = (sums: Float64Array, start: number) => Readonly<Totals>;

/**
 * Makes read-only totals that look into a row of `sums`, whose columns are `fields`. V8 boxes each number of a plain
 * object, so copying a month's accounts made half a million objects, and collecting those took most of an answer's time.
 * The fields are getters, so copy such totals with `addTotals`: a spread finds none of them.
 */
export function totalsView(fields: readonly (keyof Totals)[]): TotalsAt {
  class View {
    constructor(
      readonly sums: Float64Array,
      readonly start: number,
    ) {}
  }
  for (const field of TOTALS_FIELDS) {
    const column = fields.indexOf(field);
    Object.defineProperty(View.prototype, field, {
      get(this: View): number {
        return column < 0 ? 0 : (this.sums[this.start + column] as number);
      },
    });
  }
  return (sums, start) => new View(sums, start) as unknown as Totals;
}
