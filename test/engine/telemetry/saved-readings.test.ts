import { expect, it } from 'vitest';
import { Core } from '../../../src/engine/core.js';
import { NO_RULES } from '../../../src/engine/replay.js';
import { MemoryRecords } from '../../../src/store/memory-records.js';
import { readPointer, readSnapshot, writeSnapshot } from '../../../src/store/snapshot.js';
import { sum } from '../../../src/util/statistics.js';

const START = Date.UTC(2026, 0, 5) / 1000;
const NODES = 150;

/** Nodes differ in their GPUs and signals, some have two senders, and no two readings are alike. */
function report(core: Core, serial: number, at: number, { seconds = 60, receivedAt = at, source = 'agent' } = {}) {
  const devices = Array.from({ length: 6 + (serial % 3) }, (_, index) => {
    const level = (((at / 15) * 7 + serial * 131 + index * 17) % 997) / 1000;
    const more = serial % 2 === 0 && { tensorActive: level / 3, powerWatts: 700 * level };
    const signals = { duty: level, smActive: level / 2, dramActive: level / 4, memoryUsedBytes: level * 1e10, ...more };
    return { uuid: `GPU-${serial}-${index}`, index, signals, job: { id: `${serial}`, startedAt: START } };
  });
  const body = { version: 1, cluster: 'lab', node: `gpu${serial}`, source, reports: [{ at, seconds, devices }] };
  core.apply({ kind: 'reports', receivedAt, body });
}

function run(core: Core, from: number, to: number) {
  for (let minute = from + 1; minute <= to; minute++) {
    for (let serial = 0; serial < NODES; serial++) {
      if (serial % 10 === 0) report(core, serial, START + minute * 60, { source: 'dcgm-exporter' });
      // One node leaves a quarter of each minute for a late report to fill.
      report(core, serial, START + minute * 60, { seconds: serial === 70 ? 45 : 60 });
    }
  }
}

/** Resolves to the bytes that it wrote. */
async function checkpoint(core: Core, records: MemoryRecords) {
  const sizes = async () => {
    const chunks = new Map();
    for await (const [key, value] of records.scan('snapshot')) chunks.set(key, value.length);
    return chunks;
  };
  const before = await sizes();
  const snapshot = { parts: core.snapshot(), position: undefined, at: core.time };
  await records.commit(await writeSnapshot(records, { token: 'held' }, snapshot));
  return sum([...(await sizes())].map(([key, size]) => (before.has(key) ? 0 : size)));
}

async function restored(records: MemoryRecords) {
  const core = new Core(NO_RULES);
  for await (const part of readSnapshot(records, await readPointer(records))) core.restore(part);
  return core;
}

const readingsOf = (core: Core) => core.listJobs().map(({ key }) => core.jobReadings(key));

it('a checkpoint writes few of the readings again, and restores all of them with those that came late', async () => {
  const [core, records] = [new Core(NO_RULES), new MemoryRecords()];
  run(core, 0, 70);
  const whole = await checkpoint(core, records);
  run(core, 70, 75);
  report(core, 70, START + 40 * 60 + 15, { seconds: 15, receivedAt: core.time });
  core.takeSealed();
  expect(await checkpoint(core, records)).toBeLessThan(0.7 * whole);

  const copy = await restored(records);
  expect(readingsOf(copy)).toHaveLength(NODES);
  expect(readingsOf(copy)).toEqual(readingsOf(core));
  for (const each of [core, copy]) report(each, 70, START + 50 * 60 + 15, { seconds: 15, receivedAt: core.time });
  expect(readingsOf(copy)).toEqual(readingsOf(core));
});

it('a checkpoint restores every reading after a node has gained a sender and more signals', async () => {
  const [core, records] = [new Core(NO_RULES), new MemoryRecords()];
  run(core, 0, 20);
  await checkpoint(core, records);
  const devices = [{ uuid: 'GPU-1-0', index: 0, signals: { duty: 1, fp32Active: 0.5 } }];
  for (const source of ['agent', 'another']) {
    const reports = [{ at: START + 21 * 60, seconds: 60, devices }];
    core.apply({
      kind: 'reports',
      receivedAt: START + 21 * 60,
      body: { version: 1, cluster: 'lab', node: 'gpu1', source, reports },
    });
  }
  await checkpoint(core, records);
  expect(readingsOf(await restored(records))).toEqual(readingsOf(core));
});
