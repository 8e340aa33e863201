import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { Core } from '../../src/engine/core.js';
import { NO_RULES } from '../../src/engine/replay.js';
import { heldHours } from '../../src/engine/usage/totals.js';
import { sum } from '../../src/util/statistics.js';
import { steadyBody } from '../support/service.js';
import { gpu, HEALTHY, IDLE, Scene, STARVED } from './support.js';

const START = Date.UTC(2026, 0, 5) / 1000;

it('a large fleet that seals three minutes at a time loses none, even from a clock that is a minute ahead', async () => {
  const core = new Core(NO_RULES, { isLive: true });
  const post = (node: string, receivedAt: number, shape: object) => {
    const body = steadyBody({ node, job: { id: node }, signals: { duty: 1 }, minutes: 1, seconds: 60, ...shape });
    core.apply({ kind: 'reports', receivedAt, body: { cluster: 'lab', source: 'agent', ...body } });
  };
  for (const node of ['big1', 'big2']) post(node, START, { gpus: 1000, until: START });
  const sealedUpTo = new Set();
  for (let now = START + 59; now < START + 75 * 60; now += 60) {
    post('ahead', now, { gpus: 1, until: now + 60 });
    sealedUpTo.add(core.firstOpenMinute);
  }
  const own = (await core.pendingUsage()).filter(({ job }) => job?.id === 'ahead');
  expect(sealedUpTo.size).toBeLessThanOrEqual(75 / 3 + 1);
  expect(core.takeSealed().usageRecords.length).toBeGreaterThan(0);
  expect(sum(own.map(({ totals }) => totals.useful))).toBeCloseTo(75 / 60, 9);
});

describe('sealing a large fleet while it is read', () => {
  const NODES = 40;
  const eventOf = (serial, receivedAt, minutes) => {
    // Each job has a node in either half of the fleet, so it is half sealed for much of the pass.
    const job = { id: String(serial % (NODES / 2)) };
    const shape = { node: `gpu${serial}`, job, gpus: 50, signals: { duty: 0.5 }, minutes, seconds: 60 };
    const body = { cluster: 'lab', source: 'agent', ...steadyBody({ ...shape, until: receivedAt }) };
    return { kind: 'reports', receivedAt, body };
  };
  function coreBeforeSealing() {
    const core = new Core(NO_RULES, { isLive: true });
    for (let minute = 4; minute <= 72; minute += 4)
      for (let serial = 0; serial < NODES; serial++) core.apply(eventOf(serial, START + minute * 60, 4));
    return core;
  }
  const next = eventOf(0, START + 75 * 60, 3);

  it('leaves what sealing at once leaves', async () => {
    const [atOnce, inTurns] = [coreBeforeSealing(), coreBeforeSealing()];
    expect(inTurns.sealsBefore(next)).toBe(true);
    await inTurns.sealBefore(next);
    expect(inTurns.sealsBefore(next)).toBe(false);
    for (const core of [atOnce, inTurns]) core.apply(next);
    const textOf = (core: Core) => Array.from(core.snapshot(), (part) => JSON.stringify(part)).join();
    expect(textOf(inTurns)).toBe(textOf(atOnce));
  });

  it('counts each hour once in every turn', async () => {
    const core = coreBeforeSealing();
    const keys = core.listJobs().map(({ key }) => key);
    const hoursOf = (rows) => sum(rows.map(({ totals }) => heldHours(totals)));
    const held = hoursOf(await core.runningJobs());
    expect(held).toBeCloseTo((2000 * 72) / 60, 6);
    let isSealed = false;
    const sealing = core.sealBefore(next).then(() => (isSealed = true));
    const pending = core.pendingUsage();
    let turns = 0;
    for (; !isSealed; turns++) {
      expect(hoursOf([await core.jobDetail(keys[turns % keys.length])])).toBeCloseTo(held / keys.length, 6);
      await nextTurn();
    }
    await sealing;
    expect(turns).toBeGreaterThan(10);
    expect(hoursOf(await pending)).toBeCloseTo(held, 6);
  });
});

it("a large fleet's findings change when a small one's do, and only their figures lag, by five minutes at most", async () => {
  const [small, large] = [new Scene({ isLive: true }), new Scene({ isLive: true })];
  Object.defineProperty(large.core.state, 'hasLargeFleet', { value: true });
  const wasting = (minute) => (minute < 35 ? { ...STARVED, duty: 0.3 + minute / 300 } : minute < 60 ? IDLE : HEALTHY);
  const verdictsOf = (findings) =>
    findings.map(({ diagnosis: { cause, confidence, headline }, ...rest }) => ({
      ...rest,
      cause,
      confidence,
      headline,
    }));
  const figures = [];
  let lagging = 0;
  for (let minute = 0; minute < 90; minute++) {
    for (const scene of [small, large]) await scene.play(1, [gpu(wasting(minute))]);
    const [fresh, recent] = [await small.core.openFindings(), await large.core.openFindings()];
    expect(verdictsOf(recent)).toEqual(verdictsOf(fresh));
    figures.push(fresh.map(({ diagnosis }) => diagnosis));
    for (const [at, { diagnosis, heldAt, otherCauseSince }] of recent.entries()) {
      // In either fleet, such a finding keeps the figures that it last had.
      if (heldAt < large.now - 60 || otherCauseSince) continue;
      expect(figures.slice(-6).flat()).toContainEqual(diagnosis);
      if (diagnosis.evidence.join() !== fresh[at].diagnosis.evidence.join()) lagging++;
    }
  }
  expect(lagging).toBeGreaterThan(5);
  expect(large.log).toEqual(small.log);
  expect(small.log).toContainEqual(expect.stringContaining('closed idle-gpus fixed'));
});

it("a job's summary is made anew after every report and every evaluation", async () => {
  const scene = await new Scene().play(19.5, [gpu(IDLE)]);
  const [{ key }] = await scene.core.runningJobs();
  for (let step = 0; step < 8; step++) {
    scene.core.jobSummary(key);
    await scene.play(0.25, [gpu(IDLE)]);
    expect(scene.core.jobSummary(key)).toEqual((await scene.core.runningJobs())[0]);
  }
  expect(scene.core.jobSummary(key).findings).not.toEqual([]);
});
