import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ArrayPool } from '../../../src/engine/telemetry/array-pool.js';
import { SIGNAL_NAMES, signalId } from '../../../src/engine/telemetry/signals.js';
import { STEPS, shorten, stepsOf, TRACK_MINUTES, Track } from '../../../src/engine/telemetry/track.js';

const START = 29_000_000;
const SIGNALS = ['duty', 'smActive', 'dramActive'];
const valuesOf = (signals) => Float64Array.from(SIGNAL_NAMES, (name) => signals[name] ?? Number.NaN);

test('short steps fit 16 bits, keep their order, and are off by at most 0.025%', () => {
  let [worst, before, isOrdered] = [0, 0, true];
  for (let steps = 0; steps <= STEPS; steps++) {
    const code = shorten(steps);
    isOrdered &&= code >= before;
    worst = Math.max(worst, Math.abs(stepsOf(code) - steps) / (steps || 1));
    before = code;
  }
  expect({ isOrdered, fits: before < 2 ** 16 }).toEqual({ isOrdered: true, fits: true });
  expect(worst).toBeLessThanOrEqual(0.00025);
});

test('a threshold of four decimals is met exactly, and a trace is not 0', () => {
  const thresholds = Array.from({ length: 10_001 }, (_, at) => at * 100);
  expect(thresholds.map((steps) => stepsOf(shorten(steps)))).toEqual(thresholds);
  expect(stepsOf(shorten(0.02))).toBe(1);
});

test('over hours of late, repeated and missing reports, each minute is the mean of its seconds', () => {
  const report = fc.record({
    passed: fc.integer({ min: 0, max: 400 }),
    late: fc.oneof(fc.constant(0), fc.integer({ min: 0, max: 3000 })),
    seconds: fc.integer({ min: 1, max: 200 }),
    signals: fc.dictionary(
      fc.constantFrom(...SIGNALS),
      fc.integer({ min: 0, max: 100 }).map((it) => it / 100),
    ),
  });
  const property = fc.property(fc.array(report, { minLength: 60, maxLength: 120 }), (reports) => {
    const pool = new ArrayPool();
    const neighbours = [pool.take(7)];
    let track = new Track('agent', pool);
    const bySecond = new Map();
    let now = START * 60;
    for (const { passed, late, seconds, signals } of reports) {
      now += passed;
      const to = now - late;
      track.add(to - seconds, to, valuesOf(signals));
      neighbours.push(pool.take(7));
      for (let second = to - seconds; second < to; second++) if (!bySecond.has(second)) bySecond.set(second, signals);
      if (passed % 10 !== 0) continue;
      const rows = track.rows(0, TRACK_MINUTES);
      track = Track.restore(track.save(), pool);
      track.rows(0, TRACK_MINUTES).set(rows);
    }
    expect(neighbours.filter(({ page, start, end }) => page.subarray(start, end).some(Boolean))).toEqual([]);
    const last = Math.floor(now / 60);
    for (let minute = last - TRACK_MINUTES + 1; minute <= last; minute++) {
      const seen = Array.from({ length: 60 }, (_, second) => bySecond.get(minute * 60 + second)).filter(Boolean);
      expect(Track.secondsSeen([track], minute, 0, 60)).toBe(seen.length);
      for (const name of SIGNALS) {
        const values = seen.flatMap((signals) => signals[name] ?? []);
        const read = track.read(signalId(name), minute);
        if (values.length === 0) expect(read).toBeNaN();
        else expect(read).toBeCloseTo(values.reduce((sum, value) => sum + value) / values.length, 4);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each([
  ['whole minutes', 15],
  ['a hole in every minute', 14],
])('with %s, a track stops growing after its first hour', (_, seconds) => {
  const track = new Track('agent');
  const sizes = [0, 1, 2].map((lap) => {
    for (let step = 0; step < 4 * TRACK_MINUTES; step++) {
      const from = (START + lap * TRACK_MINUTES) * 60 + step * 15;
      track.add(from, from + seconds, valuesOf({ duty: 1 }));
    }
    const { omitted, cells } = track.save();
    return omitted + cells.length;
  });
  expect(new Set(sizes).size).toBe(1);
});
