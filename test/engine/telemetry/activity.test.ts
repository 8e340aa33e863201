import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readActivity } from '../../../src/engine/telemetry/activity.js';
import { activityOf } from '../../../src/engine/telemetry/activity-cache.js';
import { Fleet } from '../../../src/engine/telemetry/fleet.js';
import { body, gpu, START } from '../support.js';

const ratio = fc.oneof(fc.constantFrom(0, 1e-7, 0.02, 0.1, 0.5, 0.6, 1), {
  arbitrary: fc.integer({ min: 0, max: 1e6 }).map((steps) => steps / 1e6),
  weight: 2,
});
const names = ['duty', 'engineActive', 'smActive', 'tensorActive', 'dramActive', 'videoActive'];
const signals = fc.record({
  ...Object.fromEntries(names.map((name) => [name, fc.option(ratio, { nil: undefined })])),
  powerWatts: fc.constantFrom(undefined, 80, 600),
});

test('the quick reading of a usual minute gives exactly what weighing its counters does', () => {
  const property = fc.property(fc.array(signals, { minLength: 30, maxLength: 30 }), (minutes) => {
    const fleet = new Fleet();
    for (const [place, own] of minutes.entries()) {
      const at = START + 60 * place + 15;
      fleet.ingest(body(at, [gpu(own)]), at, START / 60, () => {});
      const [device] = fleet.node('lab', 'gpu01').devices;
      const minute = START / 60 + place;
      expect({ ...activityOf(device).read(minute) }).toEqual({ ...readActivity(device, minute) });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 200, endOnFailure: true });
});
