import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ScrapeReader } from '../../../src/inputs/exporters/scrape-reader.js';
import { pack, unpack } from '../../../src/store/table.js';
import { answers, asRead, SCRAPES } from './random-scrapes.js';

function textAt(all, at) {
  const lines = all.flatMap(({ metric: { __name__: name, ...labels }, values }) => {
    const labelText = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
    return values.filter(([time]) => time >= at && time < at + 30).map(([, raw]) => `${name}{${labelText}} ${raw}`);
  });
  return lines.join('\n');
}

function reportsOf(all, inColumns) {
  const reader = new ScrapeReader(undefined, { inColumns });
  const times = Array.from({ length: SCRAPES }, (_, step) => 1000 + 30 * step);
  return times.flatMap((at) => reader.read(textAt(all, at), at, 30).nodes.map(({ report }) => report));
}

it('live scrapes in columns give the core what they give it one by one, also from the log', () => {
  let inColumns = 0;
  const property = fc.property(answers, (all) => {
    const reports = reportsOf(all, true).map((report) => unpack(pack(report)));
    inColumns += reports.filter(({ columns }) => columns).length;
    expect(reports.map(asRead)).toEqual(reportsOf(all, false).map(asRead));
  });
  fc.assert(property, { seed: 1, numRuns: 300, endOnFailure: true });
  expect(inColumns).toBeGreaterThan(1000);
});
