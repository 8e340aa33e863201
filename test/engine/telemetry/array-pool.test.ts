import { expect, it } from 'vitest';
import { Fleet } from '../../../src/engine/telemetry/fleet.js';
import { signalId } from '../../../src/engine/telemetry/signals.js';
import { DAY } from '../../../src/util/time.js';

const START = Date.UTC(2026, 0, 5) / 1000;
const DUTY = signalId('duty');

function report(fleet: Fleet, node: string, at: number, signals: object) {
  const reports = [{ at, seconds: 60, devices: [{ uuid: `GPU-${node}`, signals }] }];
  fleet.ingest({ version: 1, cluster: 'lab', node, source: 'agent', reports }, at, at / 60 - 30, () => {});
  return fleet.node('lab', node).devices[0];
}

it("gives a forgotten device's memory to the next, and neither sees the other's readings", () => {
  const fleet = new Fleet();
  const old = report(fleet, 'old', START, { duty: 0.25 });
  const { buffer, byteOffset } = old.tracks[0].rows(0, 1);
  fleet.forget(START + 2 * DAY, () => false);

  const next = report(fleet, 'next', START + 60, { duty: 0.75 });
  expect(next.tracks[0].rows(0, 1).buffer).toBe(buffer);
  expect(next.tracks[0].rows(0, 1).byteOffset).toBe(byteOffset);
  expect([-1, 0].map((minute) => next.read(DUTY, START / 60 + minute))).toEqual([Number.NaN, 0.75]);
  expect(next.recentDuty.before(START + 60, 75)).toEqual([Number.NaN, 0.75, 0.75, 0.75, 0.75]);
  expect([old.read(DUTY, START / 60), ...old.recentDuty.before(START + 60, 15)]).toEqual([Number.NaN, Number.NaN]);
});

it('keeps the readings of a device that gains a signal, and of the one that takes its old place', () => {
  const fleet = new Fleet();
  report(fleet, 'a', START, { duty: 0.25 });
  const widened = report(fleet, 'a', START + 60, { duty: 0.5, smActive: 0.1 });
  const other = report(fleet, 'b', START + 60, { duty: 1 });
  const read = (device) => [-1, 0].map((minute) => device.read(DUTY, START / 60 + minute));
  expect([read(widened), read(other)]).toEqual([
    [0.25, 0.5],
    [Number.NaN, 1],
  ]);
});
