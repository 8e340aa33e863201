import fc from 'fast-check';
import { expect, it } from 'vitest';
import { RangeReader } from '../../../src/inputs/prometheus/range.js';
import { answers, asRead } from '../exporters/random-scrapes.js';

function reportsOf(all, inColumns) {
  const reader = new RangeReader({ inColumns });
  for (const series of all) reader.add(series);
  return [...reader.take()].flatMap(({ reports }) => reports);
}

it('scrapes in columns give the core what the same scrapes give it one by one', () => {
  let inColumns = 0;
  const property = fc.property(answers, (all) => {
    const reports = reportsOf(all, true);
    inColumns += reports.filter(({ columns }) => columns).length;
    expect(reports.map(asRead)).toEqual(reportsOf(all, false).map(asRead));
  });
  fc.assert(property, { seed: 1, numRuns: 300, endOnFailure: true });
  expect(inColumns).toBeGreaterThan(1000);
});
