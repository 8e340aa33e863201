import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Fleet } from '../../../src/engine/telemetry/fleet.js';
import { SIGNAL_NAMES } from '../../../src/engine/telemetry/signals.js';

const FIRST_MINUTE = Date.UTC(2026, 0, 5) / 60_000;
const NAMES = ['duty', 'memoryUsedBytes', 'memoryPeakBytes', 'memoryTotalBytes', 'throttledShare', 'throttleReasons'];

const mostly = (arbitrary) => fc.option(arbitrary, { nil: Number.NaN, freq: 20 });
const share = mostly(fc.nat(1010).map((value) => value / 1000));
const bytes = mostly(fc.nat(80_000).map((value) => value * 1e6));
/** A report that lacks it where there is a mask is not summed. */
const throttled = fc.option(fc.constantFrom(0, 0.5, 1), { nil: Number.NaN, freq: 100 });
const interval = fc.record({
  seconds: fc.constantFrom(1, 1, 1, 1, 1, 2, 20),
  values: fc.tuple(share, bytes, bytes, bytes, throttled, mostly(fc.constantFrom(0, 0x40))),
});

/** One report of the intervals, with their readings in columns. */
function reportOf(intervals) {
  const [{ at, seconds }] = intervals;
  const values = Float64Array.from(NAMES.flatMap((_, column) => intervals.map(({ values }) => values[column])));
  const columns = { ends: intervals.map(({ at }) => at), devices: { names: NAMES, values } };
  const end = columns.ends.at(-1);
  return { at: end, seconds: end - at + seconds, devices: [{ index: 0, signals: {} }], columns };
}

function deviceAfter(reports) {
  const fleet = new Fleet();
  const body = { version: 1, cluster: 'lab', node: 'gpu01', source: 'recording', reports };
  fleet.ingest(body, reports.at(-1).at, FIRST_MINUTE, () => {});
  const [device] = fleet.node('lab', 'gpu01').devices;
  const minutes = Array.from({ length: 15 }, (_, at) => FIRST_MINUTE + at);
  return {
    info: device.info,
    readings: minutes.map((minute) => [
      device.secondsSeen(minute),
      ...SIGNAL_NAMES.map((_, id) => device.read(id, minute)),
    ]),
    duty: device.recentDuty.before((FIRST_MINUTE + 15) * 60, 15 * 60),
  };
}

it('records short intervals together exactly as it does one by one, even if some were seen before', () => {
  const steps = fc.array(interval, { minLength: 30, maxLength: 90, size: 'max' });
  const property = fc.property(steps, fc.nat(59), fc.nat(20), (given, start, repeated) => {
    let at = FIRST_MINUTE * 60 + start;
    const intervals = given.map(({ seconds, values }) => {
      at += seconds;
      return { at, seconds, values };
    });
    const parts = [intervals.slice(0, 25), intervals.slice(25 - repeated)];
    expect(deviceAfter(parts.map(reportOf))).toEqual(deviceAfter(parts.flat().map((one) => reportOf([one]))));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
