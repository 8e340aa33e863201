import fc from 'fast-check';
import { expect, it } from 'vitest';
import { signalsOf } from '../../../src/inputs/exporters/dcgm-fields.js';
import { SampleTable } from '../../../src/inputs/files/sample-table.js';
import { deriveSignals, signalsFrom } from '../../../src/inputs/files/table/derived-signals.js';
import { Header, splitCells } from '../../../src/inputs/files/table/header.js';
import { RowScanner } from '../../../src/inputs/files/table/row-scanner.js';
import { lines, read } from './support.js';

it('scans a line into the cells that splitting it gives, or leaves it alone', () => {
  const piece = fc.constantFrom(
    '1',
    '1',
    '71.25 W',
    'H100',
    ' ',
    ' ',
    '"a,b"',
    '" c "',
    '""',
    '"',
    ';',
    '\t',
    '#',
    '\u00a0',
    'Ĭ',
  );
  const cells = fc.array(fc.array(piece, { maxLength: 2 }), { minLength: 2, maxLength: 4 });
  let scanned = 0;
  const property = fc.property(cells, fc.constantFrom(',', ';', '\t', '|'), (pieces, separator) => {
    const line = pieces.map((cell) => cell.join('')).join(separator);
    const scanner = new RowScanner(() => true);
    scanner.load(`${line}\n`);
    const row = scanner.scan(0, new Header(['a', 'b', 'c'], separator))?.row(0);
    if (!row) return;
    scanned++;
    expect(row.cells).toEqual(splitCells(line, separator));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(scanned).toBeGreaterThan(100);
});

it('reads scanned lines as it reads any other', async () => {
  const amount = (unit: string) =>
    fc.oneof(
      {
        weight: 8,
        arbitrary: fc
          .tuple(fc.nat(100), fc.constantFrom('', '.5', '.07'), fc.constantFrom('', unit, ` ${unit}`))
          .map((parts) => parts.join('')),
      },
      fc.constantFrom('[N/A]', '', '1.', '.5', '1e1', '1.2.3', '7 kW', '5  W', '2147483633', '0x10', '-0', '999999'),
    );
  const stamp = fc.constantFrom(
    (iso: string) => iso,
    (iso: string) => iso.replace('T', ' ').slice(0, -1),
    (iso: string) => `${iso.slice(0, 19)}+05:30`,
    (iso: string) => iso.slice(11, 21),
  );
  const rows = fc.array(fc.tuple(fc.nat(9000), amount('%'), amount('MiB'), amount('W')), {
    minLength: 20,
    maxLength: 60,
    size: 'max',
  });
  const outcome = (text: string) => read(text).catch(({ message }) => message);
  let readWhole = 0;
  const property = fc.asyncProperty(stamp, rows, async (write, steps) => {
    let time = Date.UTC(2026, 0, 5, 23, 59);
    const texts = steps.map(([step, ...cells], at) => {
      time += step;
      return [write(new Date(time).toISOString()), at % 2, ...cells].join(', ');
    });
    const header = 'timestamp, index, utilization.gpu [%], memory.used [MiB], power.draw [W]';
    const scanned = await outcome(lines(header, ...texts));
    // The scanner leaves a line with a no-break space alone, and it is then trimmed away.
    expect(scanned).toEqual(await outcome(lines(header, ...texts.map((text) => `${text}\u00a0`))));
    if (scanned.reports) readWhole++;
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
  expect(readWhole).toBeGreaterThan(40);
});

it("derives from a table's columns the signals that an exporter's readings give", () => {
  const ratio = fc.constantFrom(0, 0.5);
  const amount = fc.constantFrom(0, 40, 700);
  const names =
    'memoryUsedBytes memoryFreeBytes memoryTotalBytes memoryReservedBytes powerWatts powerLimitWatts requestedPowerLimitWatts smClockHertz maxSmClockHertz throttleReasons';
  const given = fc.record(
    { duty: ratio, dutyRatio: ratio, ...Object.fromEntries(names.split(' ').map((name) => [name, amount])) },
    { requiredKeys: [] },
  );
  const property = fc.property(given, (readings) => {
    const table = new SampleTable();
    table.reserve(1);
    table.add(0, undefined, 1);
    const signals = signalsFrom(Object.keys(readings));
    for (const name of signals) table.column(name);
    for (const [name, value] of Object.entries(readings)) table.column(name)[0] = value;
    deriveSignals(table, [0]);
    const derived = signals.map((name) => [name, table.column(name)[0]]).filter(([, value]) => !Number.isNaN(value));
    const expected = signalsOf(readings.memoryTotalBytes ? { ...readings, memoryFreeBytes: undefined } : readings);
    expect(Object.fromEntries(derived)).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
