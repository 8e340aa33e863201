import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { addTotals, TOTALS_FIELDS } from '../../../src/engine/usage/totals.js';
import { recordSealed } from '../../../src/reporting/ledger/record.js';
import { fingerprint } from '../../../src/reporting/ledger/rollups/fingerprint.js';
import { fleetRollup } from '../../../src/reporting/ledger/rollups/rollup.js';
import { DAY, HOUR } from '../../../src/util/time.js';
import { column, hoursByUse, jobSummary, march, TestLedger, usageRecord, withSm } from './support.js';

const idle = (hours: number) => withSm({ idle: hours });

async function recordsIn({ records }: TestLedger, table: string) {
  let count = 0;
  for await (const _ of records.scan(table)) count++;
  return count;
}

describe('the ledger', () => {
  it('puts each hour on its own side of midnight', async () => {
    const ledger = await new TestLedger(march(2, 3)).record([
      usageRecord(march(1, 23), withSm({ useful: 1, idle: 2, hollow: 4, unmeasured: 8 })),
      usageRecord(march(2, 0), idle(16)),
      usageRecord(march(2, 0), idle(32), { use: 'free' }),
      usageRecord(march(2, 1), withSm({ useful: 60, idle: 4 }), { use: 'shared' }),
    ]);
    expect(hoursByUse(await ledger.ask('fleet yesterday'))).toEqual({ Useful: 1, Idle: 2, Hollow: 4, Unmeasured: 8 });
    expect(hoursByUse(await ledger.ask('fleet today'))).toEqual({ Idle: 16, Free: 32, Shared: 64 });
    expect(hoursByUse(await ledger.ask('fleet 2h'))).toEqual({ Shared: 64 });
    for (const period of ['4h', '24h', '7d', '2026-03', '2026-03-01..2026-03-02'])
      expect(await ledger.rows(`top jobs ${period}`, 'Jobs')).toMatchObject([{ Job: '1', 'Wasted GPU-h': 22 }]);
  });

  it('writes nothing until its changes are committed', async () => {
    const ledger = new TestLedger(march(1, 5));
    await recordSealed(
      ledger.records,
      { usageRecords: [usageRecord(march(1), idle(1))], finishedJobs: [] },
      ledger.config,
      0,
    );
    expect(await ledger.text('top')).toContain('Jobs held no GPUs in this period.');
  });

  it('answers alike from weekly rollups and from their days, also after late usage', async () => {
    const ledger = new TestLedger(march(1));
    const wasted = { user0: 0, user1: 0, user2: 0 };
    const record = (day: number, user: string, hours: number) => {
      if (day >= 3) wasted[user] += hours;
      return ledger.record([usageRecord(march(day), idle(hours), { id: user, user })]);
    };
    for (let day = 1; day <= 27; day++) {
      ledger.now = march(day, 12);
      await record(day, `user${day % 3}`, day);
      await record(day, `user${day % 2}`, 100);
    }
    await record(7, 'user2', 5000);
    // Four weeks, and the last 7 and 30 days as they are today and tomorrow.
    expect(await recordsIn(ledger, 'ledger-account-totals')).toBe(8);
    for (const [ranking, heading, name] of [
      ['owners', 'Owners', 'Owner'],
      ['jobs', 'Jobs', 'Owner'],
    ]) {
      const rows = await ledger.rows(`top ${ranking} 2026-03-03..2026-03-27`, heading);
      expect(Object.fromEntries(rows.map((row) => [row[name], row['Wasted GPU-h']]))).toEqual(wasted);
    }

    ledger.config.keepDaysFor = 2 * DAY;
    expect(await recordsIn(await ledger.runUntil(ledger.now + 40 * DAY), 'ledger-account-totals')).toBe(0);
  });

  it('ranks exactly, however the time is split between checkpoints and the core', async () => {
    const entry = fc.record({ job: fc.nat(40), hour: fc.nat(70), hours: fc.integer({ min: 1, max: 999 }) });
    const batches = fc.array(fc.array(entry, { maxLength: 40, size: 'max' }), { minLength: 1, maxLength: 5 });
    const asUsageRecord = ({ job, hour, hours }) =>
      usageRecord(march(1, hour), idle(hours), { id: `${job}`, user: `user${job % 4}`, cause: `rule-${hour % 3}` });
    const property = fc.asyncProperty(batches, fc.integer({ min: 1, max: 48 }), async ([live, ...sealed], reach) => {
      const ledger = new TestLedger(march(1, 71));
      for (const batch of sealed) await ledger.record(batch.map(asUsageRecord));
      ledger.live.pendingUsage = live.map(asUsageRecord);
      const sums = new Map();
      for (const { job, hour, hours } of [live, ...sealed].flat())
        if (hour >= 71 - reach) sums.set(`${job}`, (sums.get(`${job}`) ?? 0) + hours);
      const rows = await ledger.rows(`top jobs ${reach}h 7`, 'Jobs');
      expect(column(rows, 'Wasted GPU-h')).toEqual([...sums.values()].sort((a, b) => b - a).slice(0, 7));
      for (const row of rows) expect(row['Wasted GPU-h']).toBe(sums.get(row.Job));
    });
    await fc.assert(property, { seed: 6, numRuns: 40 });
  });
});

describe('retention', () => {
  async function aJobADay(days: number, settings) {
    const ledger = new TestLedger(march(1), settings);
    for (let day = 1; day <= days; day++) {
      await ledger.runUntil(march(day, 3));
      const job = { id: `${day}`, name: `run-${day}`, startedAt: march(day), endedAt: march(day, 1) };
      await ledger.record([usageRecord(march(day), idle(day), job)], [jobSummary(job)]);
    }
    return ledger;
  }

  it('keeps days longer than jobs, and says what a ranking leaves out', async () => {
    const ledger = await aJobADay(12, { keepDaysFor: '8d', keepJobsFor: '3d' });
    expect(hoursByUse(await ledger.ask('fleet 30d'))).toEqual({ Idle: 4 + 5 + 6 + 7 + 8 + 9 + 10 + 11 + 12 });
    expect(column(await ledger.rows('top jobs 30d', 'Jobs'), 'Job')).toEqual(['12', '11', '10', '9']);
    expect(await ledger.text('top jobs 30d')).toContain('Jobs are kept from 9 Mar 2026; earlier days are not ranked');
    await expect(ledger.ask('job 8')).rejects.toThrow('no job "8"');
    expect(await ledger.text('job run-10')).toContain('Job 10');
  });

  it('deletes nothing for a clock that leaps two years ahead and comes back', async () => {
    const ledger = await aJobADay(3, {});
    const before = await ledger.text('top jobs 30d');
    ledger.now += 730 * DAY;
    for (let write = 0; write < 12; write++) await ledger.record([]);
    ledger.now -= 730 * DAY;
    expect(await (await ledger.record([])).text('top jobs 30d')).toBe(before);
    expect(await ledger.text('job 1')).toContain('Job 1');
  });

  it('keeps at most maxJobs', async () => {
    const ledger = await aJobADay(6, { maxJobs: 2 });
    expect(await recordsIn(ledger, 'ledger-jobs')).toBe(2);
    await expect(ledger.ask('job 4')).rejects.toThrow('no job "4"');
    expect(await ledger.text('job 5')).toContain('Job 5');
    expect(await ledger.text('top jobs 30d')).not.toContain('no longer kept');
  });

  it('leaves nothing behind', async () => {
    const ledger = await aJobADay(5, { keepDaysFor: '8d', keepJobsFor: '3d' });
    await ledger.runUntil(ledger.now + 9 * DAY + HOUR);
    const totals = ['account-totals', 'ranking-totals', 'job-shards'];
    for (const table of ['fleet', 'accounts', 'census', 'job-sheets', 'jobs', 'job-index', 'job-pages', ...totals])
      expect(await recordsIn(ledger, `ledger-${table}`), table).toBe(0);
  });
});

it('totals add up in every field', () => {
  const filled = (factor: number) => Object.fromEntries(TOTALS_FIELDS.map((field, at) => [field, factor * (at + 1)]));
  expect(addTotals(filled(1), filled(2))).toEqual(filled(3));
});

describe('stored data', () => {
  it('stays readable when the totals gain or lose a field', () => {
    const rollup = fleetRollup({
      fields: ['gone', 'idle'],
      labels: ['a', 'b'],
      codes: Uint32Array.of(0, 1),
      ids: Float64Array.of(7, 8),
      sums: Float64Array.of(1, 2, 3, 4),
    });
    expect(rollup.rows().map(({ cluster, totals }) => [cluster, totals.idle, totals.useful])).toEqual([
      ['a', 2, 0],
      ['b', 4, 0],
    ]);
  });

  it('keeps its fingerprints', () => {
    expect(['', 'lab/4821/1767225600'].map(fingerprint)).toMatchInlineSnapshot(`
      [
        345103923494763,
        4800407452556071,
      ]
    `);
  });
});
