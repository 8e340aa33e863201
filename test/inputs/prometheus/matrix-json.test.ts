import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseMatrix } from '../../../src/inputs/prometheus/matrix-json.js';
import { decodeSeries } from '../../../src/inputs/prometheus/range.js';

const decimal = fc.stringMatching(/^\d{1,12}(\.\d{1,12})?$/);
const odd = fc.constantFrom('NaN', '+Inf', '-1', '1e-7', '', '.', '1.2.3', null, 5);
const samples = fc.array(
  fc.tuple(fc.integer({ min: -20, max: 60_000 }), fc.oneof({ arbitrary: decimal, weight: 30 }, odd)),
);
const series = fc.record({ label: fc.constantFrom('a', '"values":[[1,"2"]]'), samples }).map(({ label, samples }) => {
  let time = 1_700_000_000_000;
  const values = samples.map(([gap, value]) => {
    time += gap;
    return [time / 1000, value];
  });
  return { metric: { values: label }, values };
});

it('reads the samples that JSON.parse would', () => {
  let scanned = 0;
  const property = fc.property(fc.array(series), (result) => {
    const { json, lists } = parseMatrix(JSON.stringify(result));
    scanned += lists.length;
    const read = (json as typeof result).map((one) =>
      typeof one.values === 'number' ? { metric: one.metric, samples: lists[one.values] } : decodeSeries(one),
    );
    expect(read).toEqual(result.map(decodeSeries));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
  expect(scanned).toBeGreaterThan(500);
});

it('reads a long series whole, and nothing of an answer that is cut short', () => {
  const text = JSON.stringify([{ values: Array.from({ length: 2000 }, (_, at) => [at, String(at / 4)]) }]);
  expect([...parseMatrix(text).lists[0].subarray(-2)]).toEqual([1999, 499.75]);
  expect(parseMatrix(text.slice(0, -8)).json).toBeUndefined();
});
