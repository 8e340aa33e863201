import { expect, it } from 'vitest';
import { wastedHours } from '../../src/engine/usage/totals.js';
import { sum } from '../../src/util/statistics.js';
import { gpu, HEALTHY, IDLE, Scene, STARVED } from './support.js';

it('history is sealed three minutes at a time, and has the findings and the hours that it had live', async () => {
  const [live, history] = [new Scene(), new Scene({ isHistory: true })];
  const sealedUpTo = new Set();
  for (let minute = 0; minute < 180; minute++) {
    const signals = minute < 35 ? STARVED : minute < 110 ? IDLE : HEALTHY;
    for (const scene of [live, history]) await scene.play(1, [gpu(signals)]);
    sealedUpTo.add(history.core.firstOpenMinute);
  }
  expect(sealedUpTo.size).toBeLessThanOrEqual(180 / 3 + 1);
  expect(history.log).toEqual(live.log);
  expect(live.log).toContainEqual(expect.stringContaining('closed idle-gpus fixed'));
  for (const hoursOf of [wastedHours, ({ longIdle }) => longIdle, ({ recoverable }) => recoverable]) {
    const hoursIn = async ({ core }) => sum((await core.pendingUsage()).map(({ totals }) => hoursOf(totals)));
    expect(await hoursIn(live)).toBeGreaterThan(0);
    expect(await hoursIn(history)).toBeCloseTo(await hoursIn(live), 9);
  }
});

it("a job's peak leaves out the minute in which another job, which runs on, gave up the GPU", async () => {
  const small = gpu({ ...HEALTHY, memoryUsedBytes: 1e10 }, { job: { id: '2', user: 'user2' } });
  const scene = await new Scene().play(10.5, [gpu(HEALTHY), gpu(HEALTHY)]);
  await scene.play(70, [small, gpu(HEALTHY)]);
  const [job] = await scene.core.runningJobs(({ id }) => id === '2');
  expect(job.peakMemoryBytes / 1e10).toBeCloseTo(1, 2);
});
