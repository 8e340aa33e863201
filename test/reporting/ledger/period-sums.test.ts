import { expect, it, vi } from 'vitest';
import { withPeriodReader } from '../../../src/reporting/ledger/reading/period-reader.js';
import { putState, readState } from '../../../src/reporting/ledger/state.js';
import { parsePeriod } from '../../../src/reporting/queries/period.js';
import { LEAST_JOBS_TO_PREPARE, prepareRankings } from '../../../src/reporting/queries/prepare-rankings.js';
import { column, march, researcher, TestLedger, usageRecord, withSm } from './support.js';

const idleIn = (hour, id, idle, user = 'user1') => usageRecord(hour, withSm({ idle }), { id, user });

/** As with a large fleet, the pending usage is the same array until a test replaces it. */
async function ledgerBetweenCheckpoints() {
  const ledger = new TestLedger(march(10, 12));
  await ledger.record([idleIn(march(2), 'old', 4), idleIn(march(9), 'recent', 2, 'user2')]);
  ledger.live.pendingUsage = [idleIn(march(10, 11), 'pending', 1)];
  ledger.fleet.pendingUsage = async () => ledger.live.pendingUsage;
  return ledger;
}

const accountsOver = (ledger, period, site) =>
  withPeriodReader({ ...ledger.context, site }, parsePeriod([period], ledger.now), (reader) => reader.accounts());
const jobsIn = async (ledger, period) => column(await ledger.rows(`top jobs ${period}`, 'Jobs'), 'Job');

it('sums a period once between two checkpoints, and each asker still sees only their own', async () => {
  const ledger = await ledgerBetweenCheckpoints();
  expect(await accountsOver(ledger, '30d')).toBe(await accountsOver(ledger, '30d'));
  expect(await jobsIn(ledger, '30d')).toEqual(['old', 'recent', 'pending']);
  expect(column(await ledger.rows('top jobs 30d', 'Your jobs', researcher('user2')), 'Job')).toEqual(['recent']);
  expect(await jobsIn(ledger, '7d')).toEqual(['recent', 'pending']);
});

it("reads the days' totals once for all rankings of jobs between two checkpoints", async () => {
  const ledger = await ledgerBetweenCheckpoints();
  const get = vi.spyOn(ledger.records, 'get');
  const readsOfTotals = () => get.mock.calls.filter(([table]) => table === 'ledger-ranking-totals').length;
  expect(await jobsIn(ledger, '30d 1')).toEqual(['old']);
  expect(readsOfTotals()).toBeGreaterThan(0);
  get.mockClear();
  expect(await jobsIn(ledger, '30d 3')).toEqual(['old', 'recent', 'pending']);
  expect(readsOfTotals()).toBe(0);
});

it.each([
  [LEAST_JOBS_TO_PREPARE, []],
  [LEAST_JOBS_TO_PREPARE - 1, ['ledger-account-totals', 'ledger-ranking-totals']],
])('after the rankings of %i ended jobs are prepared, the week and the month read %j', async (endedJobs, expected) => {
  const ledger = await ledgerBetweenCheckpoints();
  await ledger.records.commit([putState({ ...(await readState(ledger.records)), endedJobs })]);
  await prepareRankings(ledger.context);
  const get = vi.spyOn(ledger.records, 'get');
  expect(column(await ledger.rows('top 30d', 'Jobs'), 'Job')).toEqual(['old', 'recent', 'pending']);
  expect(column(await ledger.rows('top', 'Jobs'), 'Job')).toEqual(['recent', 'pending']);
  const tables = new Set(get.mock.calls.map(([table]) => table));
  expect([...tables].filter((table) => table.endsWith('-totals'))).toEqual(expected);
});

it('sums it again when the ledger, the pending usage or an exemption has changed', async () => {
  const ledger = await ledgerBetweenCheckpoints();
  await jobsIn(ledger, '30d');
  await ledger.record([idleIn(march(10, 9), 'late', 8)]);
  expect(await jobsIn(ledger, '30d')).toEqual(['late', 'old', 'recent', 'pending']);
  ledger.live.pendingUsage = [idleIn(march(10, 11), 'pending', 16)];
  expect(await jobsIn(ledger, '30d')).toEqual(['pending', 'late', 'old', 'recent']);
  const accounts = await accountsOver(ledger, '30d', { approves: ({ id }) => id === 'pending' });
  expect(accounts.filter(({ approved }) => approved).map(({ totals }) => totals.idle)).toEqual([16]);
});

it('answers again as soon as the store can be read again', async () => {
  const ledger = await ledgerBetweenCheckpoints();
  const get = ledger.records.get.bind(ledger.records);
  const broken = vi
    .spyOn(ledger.records, 'get')
    .mockImplementation((table, key) =>
      table.includes('account') ? Promise.reject(new Error('gone')) : get(table, key),
    );
  await expect(jobsIn(ledger, '30d')).rejects.toThrow('gone');
  broken.mockRestore();
  expect(await jobsIn(ledger, '30d')).toEqual(['old', 'recent', 'pending']);
});
