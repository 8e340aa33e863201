import { expect, it, vi } from 'vitest';
import { recentAccounts } from '../../src/slack/recent-accounts.js';
import { MemoryRecords } from '../../src/store/memory-records.js';
import { ManualClock } from '../../src/util/time.js';
import { MONDAY_NOON, ScriptedFleet } from '../alerting/fleet.js';

it('commands share one reading of the ledger, and wait for no later one', async () => {
  const clock = new ManualClock(MONDAY_NOON);
  const fleet = new ScriptedFleet(clock);
  const context = { records: new MemoryRecords(), fleet, clock, config: { exemptions: [] } };
  const reading = vi.spyOn(fleet, 'runningUsers').mockResolvedValue([]);
  await Promise.all(Array.from({ length: 10 }, () => recentAccounts(context)));
  expect(reading).toHaveBeenCalledTimes(1);

  clock.time += 600;
  fleet.run('1', { user: 'newcomer' }).endedAt = clock.time;
  reading.mockReturnValue(new Promise(() => {}));
  expect(await recentAccounts(context)).toEqual(['newcomer']);
  await vi.waitFor(() => expect(reading).toHaveBeenCalledTimes(2));
});

it('keeps the owner of a job that has left the core since the ledger was read', async () => {
  const clock = new ManualClock(MONDAY_NOON);
  const fleet = new ScriptedFleet(clock);
  const context = { records: new MemoryRecords(), fleet, clock };
  fleet.run('1', { user: 'early' }).endedAt = clock.time;
  await recentAccounts(context);
  vi.spyOn(fleet, 'justEndedJobs').mockResolvedValue([]);
  clock.time += 60;
  expect(await recentAccounts(context)).toEqual(['early']);
});
