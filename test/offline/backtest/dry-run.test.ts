import { expect, it } from 'vitest';
import { replayShare } from '../../../src/offline/backtest/backtest.js';
import { historyOf, settings } from './histories.js';

const job = { id: '1', user: 'user1', kind: 'batch' };
const tinyKernels = (smActive: number) => ({ duty: 1, smActive, smOccupancy: 0.02, dramActive: 0.03, powerWatts: 200 });
const HEALTHY = { duty: 1, smActive: 0.9, smOccupancy: 0.4, dramActive: 0.4, powerWatts: 600 };
const SPINNING = { duty: 1, smActive: 0.12, tensorActive: 0, dramActive: 0.001, powerWatts: 140 };

async function messagesOf(nodes: number, minutes: number, signalsAt, notify = {}) {
  const history = historyOf(nodes, minutes, (_, minute) => ({ job, signals: signalsAt(minute) }));
  const [{ messages }] = await replayShare(history(), { ...settings, notify: { ...settings.notify, ...notify } });
  return messages;
}

it('tells an owner of a hang long after the message about another waste', async () => {
  const messages = await messagesOf(2, 130, (minute) =>
    minute <= 70 ? tinyKernels(0.08) : minute <= 100 ? HEALTHY : SPINNING,
  );
  expect(messages.map(({ rule }) => rule)).toEqual(['low-sm-activity', 'hung-job']);
});

it('sends a message that was under the floor once its figures alone have risen', async () => {
  const signalsAt = (minute: number) => tinyKernels(minute <= 60 ? 0.14 : 0.04);
  const [unheld] = await messagesOf(1, 90, signalsAt);
  const held = await messagesOf(1, 90, signalsAt, { minGpuHoursPerDay: 24 * unheld.recoverableGpus * 1.05 });
  expect(held).toMatchObject([{ rule: unheld.rule, headline: unheld.headline }]);
  expect(held[0].at - unheld.at).toBeGreaterThan(40 * 60);
});
