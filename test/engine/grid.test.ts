import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Grid } from '../../src/engine/facts/grid.js';
import { readActivity } from '../../src/engine/telemetry/activity.js';
import { Fleet } from '../../src/engine/telemetry/fleet.js';
import { signalId } from '../../src/engine/telemetry/signals.js';
import { highest, knownOf, mean } from '../../src/util/statistics.js';
import { body, gpu, START } from './support.js';

const FIRST = START / 60;
const MINUTES = 12;
const LINKS = ['pcieTxBytesPerSecond', 'pcieRxBytesPerSecond', 'nvlinkTxBytesPerSecond', 'nvlinkRxBytesPerSecond'];

const read = (device, name, minute) => device.read(signalId(name), minute);

/** Each kind of series, worked out for one device and minute. */
const PLAIN = {
  activity: (device, minute) => readActivity(device, minute).work,
  powerWatts: (device, minute) => read(device, 'powerWatts', minute),
  powerShare: (device, minute) => read(device, 'powerWatts', minute) / device.powerLimitWatts,
  linkTraffic: (device, minute) => highest(LINKS.map((name) => read(device, name, minute))),
  smOccupancy(device, minute) {
    const value = read(device, 'smOccupancy', minute);
    return value === 0 && readActivity(device, minute).profilingStuck ? Number.NaN : value;
  },
};

function devicesWith(minutes) {
  const fleet = new Fleet();
  for (const [minute, signals] of minutes.entries()) {
    const at = START + 60 * (minute + 1);
    // Only the first GPU has NVLink.
    const { nvlinkRxBytesPerSecond: _, ...second } = signals[1];
    fleet.ingest(body(at, [gpu(signals[0]), gpu(second)]), at, FIRST - 1, () => {});
  }
  return fleet.node('lab', 'gpu01').devices;
}

test('a grid has what its devices read in each minute of their rows, and the means of that', () => {
  const traffic = fc.constantFrom(0, 1e8, 5e9);
  const signals = fc.record(
    {
      duty: fc.constantFrom(0, 0.3, 1),
      smActive: fc.constantFrom(0, 0.6),
      smOccupancy: fc.constantFrom(0, 0.2),
      powerWatts: fc.constantFrom(80, 350),
      pcieTxBytesPerSecond: traffic,
      pcieRxBytesPerSecond: traffic,
      nvlinkRxBytesPerSecond: traffic,
    },
    { requiredKeys: ['duty'] },
  );
  const readings = fc.array(fc.tuple(signals, signals), { minLength: MINUTES, maxLength: MINUTES });
  const minute = fc.integer({ min: FIRST - 2, max: FIRST + MINUTES + 2 });
  const span = fc.record({ from: minute, to: minute });
  // The longest window does not fit the arrays that a grid begins with.
  const length = fc.constantFrom(1, 8, MINUTES, 500);
  const property = fc.property(readings, fc.tuple(span, span), minute, length, (sent, spans, to, minutes) => {
    const rows = devicesWith(sent).map((device, at) => ({ device, ...spans[at] }));
    const grid = new Grid(rows, to - minutes, to);
    const window = Array.from({ length: minutes }, (_, at) => grid.from + at);
    for (const [name, plain] of Object.entries(PLAIN)) {
      const cells = rows.map((row) =>
        window.map((at) => (at >= row.from && at < row.to ? plain(row.device, at) : NaN)),
      );
      expect(grid.cellsOf(name)).toEqual(cells.flat());
      expect(grid.rowMeans(name)).toEqual(cells.map((row) => mean(row)));
      expect(grid.of(name).byMinute).toEqual(window.map((_, at) => mean(cells.map((row) => row[at]))));
      const isCovered = (row, at) =>
        knownOf(row).length >= 0.8 * window.filter((time) => time >= rows[at].from && time < rows[at].to).length;
      expect(grid.of(name).byRow).toEqual(cells.map((row, at) => (isCovered(row, at) ? mean(row) : NaN)));
    }
  });
  fc.assert(property, { seed: 20_270_104, numRuns: 150 });
});

test.each([
  [8, true],
  [7, false],
])('a window of ten minutes with readings in %i is covered: %s', (seen, covered) => {
  const minutes = Array.from({ length: 10 }, (_, at) => (at < seen ? { duty: 1, powerWatts: 200 } : { duty: 1 }));
  const rows = devicesWith(minutes.map((each) => [each, each])).map((device) => ({ device, from: 0, to: Infinity }));
  expect(new Grid(rows, FIRST, FIRST + 10).of('powerWatts')).toMatchObject({ covered, mean: covered ? 200 : NaN });
});
