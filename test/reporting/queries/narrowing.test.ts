import { beforeAll, describe, expect, it } from 'vitest';
import { accountRollup, fleetRollup } from '../../../src/reporting/ledger/rollups/rollup.js';
import { slicedHistograms } from '../../../src/reporting/ledger/rollups/slices.js';
import { accountRollups, fleetRollups } from '../../../src/reporting/ledger/state.js';
import { periodBefore, readPeriod } from '../../../src/reporting/queries/period.js';
import { MINUTE } from '../../../src/util/time.js';
import {
  column,
  hoursByUse,
  jobSummary,
  march,
  researcher,
  TestLedger,
  usageRecord,
  withSm,
} from '../ledger/support.js';

// Each job idles a different power of two, so a sum shows which were counted, and waits as many minutes.
const JOBS = [
  { id: '1', user: 'ada', team: 'vision', cluster: 'lab', partition: 'train', model: 'H100' },
  { id: '2', user: 'bo', team: 'vision', cluster: 'lab', partition: 'teach', model: 'A100' },
  { id: '4', user: 'cy', team: 'speech', cluster: 'lab', partition: 'train', model: 'A100' },
  { id: '8', user: 'ada', team: 'vision', cluster: 'cloud', model: 'H100' },
];

function recordDay(ledger, day: number, useful = 0) {
  const totals = ({ id }) => withSm({ idle: Number(id), useful });
  const times = ({ id }) => ({ submittedAt: march(day) - id * MINUTE, startedAt: march(day), endedAt: march(day, 1) });
  const free = usageRecord(march(day), withSm({ idle: 16 }), { use: 'free' });
  return ledger.record(
    [...JOBS.map((job) => usageRecord(march(day), totals(job), job)), free],
    JOBS.map((job) => jobSummary({ ...job, ...times(job), totals: totals(job) })),
  );
}

let ledger;
beforeAll(async () => {
  ledger = await recordDay(await recordDay(new TestLedger(march(21)), 1), 20, 4);
});

describe('a narrowed report', () => {
  it.each([
    ['cluster=lab', [4, 2, 1], 16],
    ['cluster LAB card a100', [4, 2], undefined],
    ['--partition train', [4, 1], undefined],
    ['--card=H100', [8, 1], 16],
    ['team=vision', [8, 2, 1], undefined],
    ['team=vision partition=train', [1], undefined],
  ])('counts only %s, in every part', async (words, ids, free) => {
    const idle = ids.reduce((a, b) => a + b);
    expect(hoursByUse(await ledger.ask(`fleet ${words} 7d`))).toEqual({
      Useful: 4 * ids.length,
      Idle: idle,
      Free: free,
    });
    expect(column(await ledger.rows(`top jobs ${words}`, 'Jobs'), 'Job')).toEqual(ids.map(String));
    const [waits] = await ledger.rows(`report ${words}`, 'Waiting time by job size');
    expect(waits).toMatchObject({ 'Jobs started': ids.length, 'p95 wait': ids[0] * MINUTE });
  });

  it('says what it is of, and is compared with the same part of the baseline', async () => {
    const text = await ledger.text('top cluster=cloud card=h100');
    expect(text).toContain('last 7 days (cluster cloud, card H100)');
    expect(text).toContain('from 100.0% to 66.7%');
    expect(await ledger.text('top team=speech')).toContain('from 100.0% to 50.0%');
  });

  it('lists only its running jobs', async () => {
    const live = await recordDay(new TestLedger(march(21)), 20);
    live.live.runningJobs.push(...JOBS.map(jobSummary));
    expect((await live.ask('jobs partition=train')).sections[0].table.rows.map(([id]) => id)).toEqual(['1', '4']);
  });

  it.each([
    ['top cluster=lba', 'no cluster "lba"; the clusters are cloud and lab; did you mean "lab"?'],
    ['fleet card=B200', 'no card "B200"; the cards are A100 and H100'],
    ['fleet partition=', 'partition needs a name'],
    ['fleet card=A100 card=H100', 'a report takes one card'],
    ['fleet 2026-Q5', 'unknown period'],
    ['fleet 2026-Q2', 'is in the future'],
  ])('refuses %s', (words, message) => expect(ledger.ask(words)).rejects.toThrow(message));

  it.each(['team=speech', 'team=nobody', 'partition=teach'])('shows a researcher no other person by %s', (words) =>
    expect(ledger.ask(`report ${words}`, researcher('ada'))).rejects.toThrow(/that you can see in this period$/),
  );
});

it.each(['top partitions', 'top partition 7d', 'report'])('ranks partitions in "%s"', async (words) => {
  const rows = await ledger.rows(words, 'Partitions');
  expect(rows.map((row) => [row.Partition, row.Cluster, row['Wasted GPU-h']]).join()).toBe(
    '(no partition),cloud,8,train,lab,5,teach,lab,2',
  );
});

it('says what it cannot narrow of the days that 1.0.0 stored', async () => {
  const old = await recordDay(await recordDay(new TestLedger(march(21)), 15), 20);
  // 1.0.0 had no slices, and keys of five labels.
  for (const [table, rollup] of [
    [accountRollups, accountRollup],
    [fleetRollups, fleetRollup],
  ]) {
    const stored = await table.get(old.records, '2026-03-15');
    const [rows, shorter] = [rollup(stored).rows(), rollup()];
    const width = stored.codes.length / rows.length;
    for (const [at, { totals }] of rows.entries()) {
      const codes = [...stored.codes.subarray(at * width, at * width + 5)];
      shorter.add(
        codes.map((code) => stored.labels[code]),
        totals,
      );
    }
    await old.records.commit([table.put('2026-03-15', shorter.toStored()), slicedHistograms.remove('2026-03-15')]);
  }
  expect(hoursByUse(await old.ask('fleet 6d card=A100'))).toEqual({ Idle: 12 });
  expect(hoursByUse(await old.ask('fleet 6d team=speech'))).toEqual({ Idle: 8 });
  const text = await old.text('report 6d partition=train');
  expect(text).toContain('15 GPU-hours were recorded before partitions were, and are left out.');
  expect(text).toContain("50% of jobs' hours were recorded before waits");
  expect((await old.rows('top partitions 6d cluster=lab', 'Partitions'))[0]).toMatchObject({
    Partition: '(not recorded)',
    'Wasted GPU-h': 7,
  });
});

it.each([
  ['2026-Q1', 'Q1 2026', 'Q4 2025'],
  ['q1-2026', 'Q1 2026', 'Q4 2025'],
  ['Q3', 'Q3 2025', 'Q2 2025'],
  ['last-quarter', 'Q4 2025', 'Q3 2025'],
  ['last-month', '1 Feb to 28 Feb 2026', '1 Jan to 31 Jan 2026'],
  ['2025-Q3..2025-Q4', '1 Jul to 31 Dec 2025', '1 Jan to 30 Jun 2025'],
  ['7d', 'last 7 days', '7 Mar to 13 Mar 2026'],
])('reads the period %s, and knows the one before', (word, label, before) => {
  const period = readPeriod(word, march(21, 5));
  expect([period.label, periodBefore(period, march(21, 5)).label]).toEqual([label, before]);
});

it.each(['fleet this quarter', 'fleet Q1 2026', 'report 2026Q1'])('takes a quarter in "%s"', async (words) => {
  expect(hoursByUse(await ledger.ask(words))).toMatchObject({ Idle: 30 });
});
