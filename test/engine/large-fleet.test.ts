import { expect, it } from 'vitest';
import { Core } from '../../src/engine/core.js';
import { NO_RULES } from '../../src/engine/replay.js';
import { sum } from '../../src/util/statistics.js';
import { steadyBody } from '../support/service.js';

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
