import { expect, test, vi } from 'vitest';
import { Core } from '../../src/engine/core.js';
import { Replay } from '../../src/engine/replay.js';
import { UsageRecords } from '../../src/engine/usage/usage-records.js';
import { Random } from '../../src/offline/simulator/random.js';
import { evaluator, HEALTHY, IDLE, START, STARVED } from './support.js';

const NAMES = Object.keys(HEALTHY);
const NODES = ['gpu01', 'gpu02', 'gpu03'];

/** Four hours of scrapes. Jobs span nodes, change, lose their label, and stay idle for just about an hour. */
function history(seed, interval) {
  const random = new Random(seed);
  const bodies = [];
  for (const [serial, node] of NODES.entries()) {
    let phase = { until: 0 };
    for (let at = START + 7.3 * serial; at < START + 4 * 3600; at += interval) {
      if (at >= phase.until) {
        const signals = phase.signals === IDLE ? random.pick([HEALTHY, STARVED]) : IDLE;
        const holders = random.pick([phase.holders, phase.holders, [{ slurmJob: random.pick(['1', '2']) }]]);
        const minutes = signals === IDLE ? random.between(59, 63) : random.between(5, 25);
        phase = { until: at + 60 * minutes, signals, holders: holders ?? [{ slurmJob: '3' }] };
      }
      if (random.chance(0.002)) continue;
      const holders = random.chance(0.002) ? [] : phase.holders;
      const devices = [0, 1].map((index) => ({ uuid: `GPU-${node}-${index}`, index, holders, signals: {} }));
      const readings = NAMES.flatMap((name) => devices.map(() => phase.signals[name] * random.between(0.9, 1)));
      const columns = { ends: [at], devices: { names: NAMES, values: Float64Array.from(readings) } };
      const reports = [{ at, seconds: interval, devices, columns }];
      bodies.push({ version: 1, cluster: 'lab', node, source: 'prometheus', reports });
    }
  }
  return bodies.sort((a, b) => a.reports[0].at - b.reports[0].at);
}

/** Reports are joined only if they share one list of names. */
function unjoinable(body) {
  const copy = structuredClone(body);
  expect(copy.reports[0].columns.devices.names).not.toBe(NAMES);
  return copy;
}

/** Hours that are summed in another order differ in their last digits. */
const roughly = (value) => JSON.stringify(value, (_, it) => (typeof it === 'number' && it % 1 ? Math.fround(it) : it));

async function replayed(bodies, every) {
  const core = new Core(evaluator);
  const apply = vi.spyOn(core, 'apply');
  const [findings, usage] = [[], new UsageRecords()];
  const listener = {
    onTick: (_now, changes) => void findings.push(...changes.map(roughly)),
    onSealed: ({ usageRecords }) => usageRecords.map((record) => usage.add(record)),
  };
  const replay = new Replay(core, listener, { every, offset: 30 });
  await replay.feed(bodies);
  await replay.finish();
  for (const record of await core.pendingUsage()) usage.add(record);
  const longIdle = usage.all().reduce((hours, { totals }) => hours + totals.longIdle, 0);
  return { events: apply.mock.calls.length, longIdle, outcome: { findings, usage: usage.all().map(roughly).sort() } };
}

test.each([
  { seed: 1, interval: 15, every: 60 },
  { seed: 2, interval: 30, every: 300 },
  { seed: 3, interval: 20, every: 300 },
  { seed: 4, interval: 60, every: 300 },
])('joined reports give the same findings and usage: %o', async ({ seed, interval, every }) => {
  const bodies = history(seed, interval);
  const [apart, joined] = [await replayed(bodies.map(unjoinable), every), await replayed(bodies, every)];
  expect(apart.events).toBe(bodies.length);
  expect(joined.events).toBeLessThan(0.9 * apart.events);
  expect(apart.outcome.findings.length).toBeGreaterThan(10);
  expect(apart.longIdle).toBeGreaterThan(0);
  expect(joined.outcome).toEqual(apart.outcome);
});
