import { pack } from 'msgpackr';
import { describe, expect, it } from 'vitest';
import { compactBytes } from '../../../bench/shared/compact.js';
import { KINDS } from '../../../bench/shared/kinds/all.js';
import { randomFaults, randomJobs } from '../../../bench/shared/population.js';
import { Core } from '../../../src/engine/core.js';
import { Replay } from '../../../src/engine/replay.js';
import { unpackCompact } from '../../../src/engine/telemetry/compact-body.js';
import { Fleet } from '../../../src/engine/telemetry/fleet.js';
import { signalId } from '../../../src/engine/telemetry/signals.js';
import { loadEvaluator } from '../../../src/inputs/rule-files/load.js';
import { SimulatedCluster } from '../../../src/offline/simulator/cluster.js';
import { validCompactBody } from '../../../src/server/http/compact-bodies.js';

const START = Date.UTC(2026, 0, 5) / 1000;
const sender = { version: 1, cluster: 'lab', node: 'gpu01', source: 'agent' };

describe('a simulated site that posts compact bodies once a minute', () => {
  /** Returns what was found, and the GPU-hours by use. */
  async function play(namesJobs: boolean, isPaced: boolean) {
    const end = START + 100 * 60;
    const cluster = new SimulatedCluster({
      ...{ kinds: KINDS, seed: 3, start: START, namesJobs },
      partitions: [{ name: 'main', nodes: 10 }],
      jobs: randomJobs({ seed: 3, count: 30, from: START - 1800, to: START + 1800, wastefulShare: 0.7, maxGpus: 8 }),
    });
    // A node that falls silent has posted its last reports in one case, and not in the other.
    for (const node of cluster.nodes)
      node.faults = randomFaults(node, START, end).filter(({ kind }) => kind !== 'silent');
    const core = new Core(loadEvaluator([]), { scheduledClusters: namesJobs ? [] : [cluster.name] });
    const found = [];
    const usage = [];
    const replay = new Replay(core, {
      onTick(now, changes) {
        for (const { kind, finding } of changes)
          if (kind !== 'updated') found.push([now, kind, finding.key, finding.diagnosis.headline]);
      },
      onSealed: ({ usageRecords }) => void usage.push(...usageRecords),
    });
    let held = [];
    while (cluster.now < end) {
      const events = cluster.step();
      held.push(...events.filter(({ kind }) => kind === 'reports'));
      const posts = [];
      if (cluster.now % 60 === 0) {
        for (const name of new Set(held.map(({ body }) => body.node))) {
          const bodies = held.filter(({ body }) => body.node === name).map(({ body }) => body);
          const body = validCompactBody(compactBytes({ ...bodies[0], reports: bodies.flatMap((it) => it.reports) }));
          posts.push({ kind: 'reports', receivedAt: cluster.now, body });
        }
        held = [];
      }
      await replay.step(
        isPaced ? [...posts, ...events.filter(({ kind }) => kind === 'schedule')] : events,
        cluster.now,
      );
    }
    const hours = {};
    for (const { use, totals } of [...usage, ...(await core.pendingUsage())])
      for (const [name, value] of Object.entries(totals))
        hours[`${use} ${name}`] = (hours[`${use} ${name}`] ?? 0) + value;
    return { found, hours };
  }

  it.each([true, false])(
    'has the same findings at the same times as with JSON; jobs named: %s',
    async (namesJobs) => {
      const [json, compact] = [await play(namesJobs, false), await play(namesJobs, true)];
      expect(json.found.length).toBeGreaterThan(20);
      expect(compact.found).toEqual(json.found);
      for (const name of ['held useful', 'held idle', 'held hollow'])
        expect(compact.hours[name]).toBeCloseTo(json.hours[name], 3);
    },
    60_000,
  );
});

describe('a compact body', () => {
  const report = (quarter: number, signals: object) => ({
    at: START + 15 * quarter,
    seconds: 15,
    devices: [{ uuid: 'GPU-a', signals, job: { id: '1' } }],
  });
  const bytes = compactBytes({ ...sender, reports: [report(1, { duty: 1 }), report(2, { duty: 0 })] });

  it('leaves a missing, impossible or unknown reading out, and keeps the rest', () => {
    const reports = [
      report(1, { duty: 0.2, smActive: 7, fromTheFuture: 1 }),
      report(2, { powerWatts: 300 }),
      report(3, { duty: 0.4, smActive: -1 }),
    ];
    const body = validCompactBody(compactBytes({ ...sender, reports }));
    expect(body.reports).toHaveLength(1);
    const fleet = new Fleet();
    fleet.ingest(body, START + 45, START / 60 - 10, () => {});
    const [device] = fleet.node('lab', 'gpu01').devices;
    const read = ['duty', 'smActive', 'powerWatts'].map((name) => device.read(signalId(name), START / 60));
    expect(read).toEqual([0.3, Number.NaN, 300]);
    expect(device.recentDuty.before(START + 45, 45)).toEqual([0.2, Number.NaN, 0.4]);
    expect(device.info.reportSeconds).toBe(15);
  });

  it.each([
    ['reports[0].ends: expected each to follow', (it) => it.ends.reverse()],
    ['reports[0].ends: expected each to follow', (it) => (it.from -= 3600)],
    ['reports[0]: expected four bytes of readings', (it) => it.deviceReadings.names.push('smActive')],
    ['reports[0]: expected four bytes of readings', (it) => (it.groupReadings = it.deviceReadings)],
    ['reports[0].deviceReadings.values: expected binary data', (it) => (it.deviceReadings.values = [1, 0])],
    ['reports[0].devices[0].uuid: a device needs a uuid or an index', (it) => delete it.devices[0].uuid],
    ['reports[0].devices[0].job.scheduler: unknown key', (it) => (it.devices[0].job.scheduler = 'slurm')],
    ['reports[0].devices[0].job.id: expected string', (it) => (it.devices[0].job.id = 1)],
  ])('is refused with "%s"', (message, spoil) => {
    const body = unpackCompact(bytes);
    spoil(body.reports[0]);
    expect(() => validCompactBody(pack(body))).toThrow(message);
  });

  it('cannot stand for millions of readings', () => {
    const ends = Array.from({ length: 3600 }, (_, at) => START + at + 1);
    const devices = Array.from({ length: 1024 }, (_, index) => ({ index }));
    const reports = [{ from: START, ends, devices, deviceReadings: { names: [], values: Buffer.alloc(0) } }];
    expect(() => validCompactBody(pack({ ...unpackCompact(bytes), reports }))).toThrow('send fewer at a time');
  });

  it('cannot claim a tie to a node', () => {
    const tie = { token: 'x', toNode: true };
    expect(() => validCompactBody(pack({ ...unpackCompact(bytes), tie }))).toThrow('tie: unknown key');
  });

  it('is refused when it is cut short anywhere, is JSON, or is too large', () => {
    for (let length = 0; length < bytes.length; length++)
      expect(() => validCompactBody(bytes.subarray(0, length))).toThrow(expect.objectContaining({ status: 400 }));
    expect(() => validCompactBody(Buffer.from('{"version":1}'))).toThrow('not valid MessagePack');
    expect(() => validCompactBody(Buffer.alloc(300_000))).toThrow('is larger than');
  });
});
