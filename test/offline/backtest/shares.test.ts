import { describe, expect, it } from 'vitest';
import { KINDS } from '../../../bench/shared/kinds/all.js';
import { randomJobs } from '../../../bench/shared/population.js';
import { replayShare } from '../../../src/offline/backtest/backtest.js';
import { SimulatedCluster } from '../../../src/offline/simulator/cluster.js';
import { HOUR, MINUTE } from '../../../src/util/time.js';
import { historyOf, START, settings } from './histories.js';

/** What the shares tell between them, in an order that does not depend on how many they are. */
async function told(history, count?: number) {
  const outcomes = [];
  for (let index = 0; index < (count ?? 1); index++)
    outcomes.push(...(await replayShare(history(), settings, count && { index, count })));
  const sorted = (items) => items.sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));
  return {
    messages: sorted(outcomes.flatMap(({ messages }) => messages)),
    oncall: sorted(outcomes.flatMap(({ oncall }) => oncall)),
    overDailyCap: outcomes.reduce((sum, { heldBack }) => sum + heldBack.overDailyCap, 0),
    sharesWithMessages: outcomes.filter(({ messages }) => messages.length > 0).length,
  };
}

describe('three shares of a backtest tell between them what the whole does', () => {
  it.each([
    ['with owners', (job) => job],
    ['without owners', (job) => job && { ...job, user: undefined }],
  ])('of a mixed cluster %s', async (_, named) => {
    async function* history() {
      const population = { seed: 3, count: 40, from: START, to: START + HOUR, owners: 6, wastefulShare: 0.7 };
      const cluster = new SimulatedCluster({
        ...{ kinds: KINDS, start: START, partitions: [{ nodes: 8 }], namesJobs: true, reportSeconds: MINUTE },
        jobs: randomJobs({ ...population, maxGpus: 4, seconds: 50 * MINUTE }),
        faults: [{ node: 'gpu03', kind: 'stuck', from: START, to: START + HOUR }],
      });
      while (cluster.now < START + 2.5 * HOUR) {
        const bodies = cluster.step().map(({ body }) => body);
        for (const device of bodies.flatMap(({ reports }) => reports[0].devices)) device.job = named(device.job);
        yield bodies;
      }
    }
    const whole = await told(history);
    expect(whole.messages.length).toBeGreaterThan(8);
    expect(whole.oncall.map(({ finding }) => finding.rule)).toContain('sensor-fault');
    expect(await told(history, 3)).toEqual({ ...whole, sharesWithMessages: 3 });
  });

  it('of a stall that only all the owners together show to be the site', async () => {
    const history = historyOf(4, 70, (node, minute) => ({
      job: { id: `${node}`, user: `user${node}`, kind: 'batch' },
      signals: minute <= 40 ? { duty: 0.98, smActive: 0.8 } : { duty: 0, smActive: 0 },
    }));
    const whole = await told(history);
    expect([whole.messages, whole.oncall.map(({ finding }) => finding.rule)]).toEqual([[], ['site-stall']]);
    expect(await told(history, 3)).toEqual(whole);
  });

  it.each([2, 30])('of jobs whose owners are named only after %i minutes', async (unnamed) => {
    const history = historyOf(8, 60, (node, minute) => ({
      holders: [{ slurmJob: `${node}`, user: minute > unnamed ? `user${node}` : undefined }],
      signals: { duty: 0, smActive: 0 },
    }));
    const whole = await told(history);
    expect(whole.messages.length).toBeGreaterThanOrEqual(8);
    expect(await told(history, 3)).toEqual({ ...whole, sharesWithMessages: 3 });
  });
});
