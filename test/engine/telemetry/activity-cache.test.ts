import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readActivity } from '../../../src/engine/telemetry/activity.js';
import { activityOf } from '../../../src/engine/telemetry/activity-cache.js';
import { COLUMN_STARTS } from '../../../src/engine/telemetry/activity-columns.js';
import { Fleet } from '../../../src/engine/telemetry/fleet.js';
import { signalId } from '../../../src/engine/telemetry/signals.js';
import { highest, unknowns } from '../../../src/util/statistics.js';
import { body, gpu, START } from '../support.js';

const DUTY = signalId('duty');
// A duty of 0 under load, or above the engine's activity, is judged by the minutes before it.
const signals = fc.record(
  {
    duty: fc.constantFrom(0, 0, 0.3, 1),
    engineActive: fc.constantFrom(0, 0.5),
    smActive: fc.constantFrom(0, 0.05, 0.6),
    powerWatts: fc.constantFrom(80, 350),
    powerLimitWatts: fc.constantFrom(400, 700),
  },
  { requiredKeys: ['duty'] },
);
const step = fc.record({
  signals,
  source: fc.constantFrom('agent', 'agent', 'agent', 'dcgm-exporter'),
  minutesOn: fc.constantFrom(0, 0.5, 1, 1, 1, 3, 9),
  minutesLate: fc.constantFrom(0, 0, 0, 0, 2, 40),
  window: fc.record({ back: fc.integer({ min: -2, max: 70 }), minutes: fc.integer({ min: 1, max: 66 }) }),
});

test.each([
  ['one sender', { source: 'agent' }, { powerLimitWatts: undefined }],
  ['two senders and a changing power limit', {}, {}],
])('reading a window at once, or from the cache, gives what each minute has, with %s', (_, sender, limit) => {
  const property = fc.property(fc.array(step, { minLength: 80, maxLength: 80 }), (steps) => {
    const fleet = new Fleet();
    let now = START;
    for (const { signals, source, minutesOn, minutesLate, window } of steps) {
      now += 60 * minutesOn;
      const sent = body(now - 60 * minutesLate, [gpu({ ...signals, ...limit })], { source, ...sender });
      fleet.ingest(sent, now, Math.floor(now / 60) - 62, () => {});
      const [device] = fleet.node('lab', 'gpu01').devices;
      const from = Math.floor(now / 60) - window.back;
      const to = from + window.minutes;
      const minutes = Array.from({ length: window.minutes }, (_, at) => from + at);
      const [presence, duties] = [0, 1].map(() => Float64Array.from(unknowns(window.minutes)));
      activityOf(device).copy(COLUMN_STARTS.presence, from, to, presence, 0);
      device.readMinutes(DUTY, from, to, duties, 0);
      const work = minutes.map((minute) => readActivity(device, minute).work);
      expect({
        presence: [...presence],
        duties: [...duties],
        first: { ...activityOf(device).read(from) },
        peaks: [activityOf(device).highest(COLUMN_STARTS.work, from, to), device.highest(DUTY, from, to)],
        overstates: activityOf(device).isSurelyMeasured(from, to) && work.some(Number.isNaN),
      }).toEqual({
        presence: minutes.map((minute) => readActivity(device, minute).presence),
        duties: minutes.map((minute) => device.read(DUTY, minute)),
        first: { ...readActivity(device, from) },
        peaks: [highest(work), highest(duties)],
        overstates: false,
      });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40, endOnFailure: true });
});
