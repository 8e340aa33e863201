import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { recordHistory } from '../../../src/reporting/ledger/history/record-history.js';
import { withPeriodReader } from '../../../src/reporting/ledger/reading/period-reader.js';
import { fingerprint } from '../../../src/reporting/ledger/rollups/fingerprint.js';
import { startOfDay } from '../../../src/reporting/ledger/spans.js';
import { readState } from '../../../src/reporting/ledger/state.js';
import { ask } from '../../../src/reporting/queries/ask.js';
import { readPeriod } from '../../../src/reporting/queries/period.js';
import { groupBy, sum } from '../../../src/util/statistics.js';
import { DAY, HOUR } from '../../../src/util/time.js';
import { column, march, OPERATOR, researcher, rowsOf, TestLedger, usageRecord, withSm } from './support.js';

const byHour = (records) => records.toSorted((a, b) => a.hour - b.hour);
const labelsOf = ({ cluster, model, cause = '', job }) => ({
  ...{ cluster, model, cause },
  ...{ user: job.user, team: job.team ?? '', partition: job.partition ?? '' },
});
const nameOf = ({ cluster, user, team, model, cause, partition }) =>
  [cluster, user, team, model, cause, partition].join();
const hoursOf = (records, field: string) => sum(records.map(({ totals }) => totals[field]));
const FIELD = { wasted: 'idle', recoverable: 'recoverable' };

/** A ledger, and beside it a list of all that it was given, from which each answer is a plain sum. */
class CheckedLedger extends TestLedger {
  given = [];

  async add(records) {
    this.given = this.given.concat(byHour(records));
    await this.record(records);
  }

  async import(records) {
    const parts = [...groupBy(byHour(records), ({ hour }) => hour)].map(([from, usageRecords]) => ({
      ...{ from, to: from + HOUR, usageRecords, finishedJobs: [] },
    }));
    const store = Object.assign(this.records, { readLog: async () => [] });
    const batch = { cluster: 'old', parts, unfinished: [] };
    const { changes, taken } = await recordHistory(store, batch, this.config, this.now);
    await store.commit(changes);
    this.given.push(
      ...parts.flatMap((part) => (taken.some(({ from }) => from === part.from) ? part.usageRecords : [])),
    );
  }

  /** The period's records as the ledger orders its rows: the pending ones, and then by span and by arrival. */
  async recordsIn(period, isRanked: boolean) {
    const { retainedAt = 0, jobsFrom } = await readState(this.records);
    const keptFrom = Math.max(startOfDay(retainedAt - this.config.keepDaysFor), isRanked ? jobsFrom : 0);
    const inPeriod = ({ hour }) => hour >= period.from && hour < period.to;
    const spanOf = ({ hour }) => (startOfDay(hour) < period.from ? hour : startOfDay(hour));
    const stored = this.given.filter((record) => inPeriod(record) && record.hour >= keptFrom);
    return [
      ...this.live.pendingUsage.filter(inPeriod).map((record, at) => ({ ...record, span: -1 - at })),
      ...stored.map((record) => ({ ...record, span: spanOf(record) })).sort((a, b) => a.span - b.span),
    ];
  }

  async plainRanking(period, { of, by, count, where }) {
    const records = (await this.recordsIn(period, true)).filter((it) => !it.totals.wonBack && where(labelsOf(it)));
    const rows = [
      ...groupBy(records, (it) => [it.span, it.job.key, it.job.workload, nameOf(labelsOf(it))].join()).values(),
    ];
    const idOf = ([{ job }]) => (of === 'job' ? job.key : job.workload);
    const rowsById = groupBy(rows, idOf);
    const counted = groupBy(
      rows.filter((row) => hoursOf(row, FIELD[by]) > 0),
      idOf,
    );
    const sums = [...counted].map(([id, own]) => ({ id, hours: hoursOf(own.flat(), FIELD[by]) }));
    return sums
      .sort((a, b) => b.hours - a.hours)
      .slice(0, count)
      .map(({ id }) => {
        const own = rowsById.get(id).flat();
        const parts = [...groupBy(own, (it) => nameOf(labelsOf(it)))].map(([name, part]) => [
          ...[
            name,
            hoursOf(part, 'idle'),
            hoursOf(part, 'idle') + hoursOf(part, 'useful'),
            hoursOf(part, 'recoverable'),
          ],
        ]);
        return { jobs: [...new Set(own.map(({ job }) => fingerprint(job.key)))], parts };
      });
  }

  async expectRanking(periodWord: string, { where = () => true, ...request }, scope = {}) {
    const period = readPeriod(periodWord, this.now);
    const ranked = await withPeriodReader({ ...this.context, scope }, period, (ledger) =>
      ledger.rank({ ...request, where }),
    );
    const isWanted = (row) => where(row) && Object.entries(scope).every(([label, name]) => row[label] === name);
    const figuresOf = ({ account, wasted, measured, recoverable }) => [nameOf(account), wasted, measured, recoverable];
    expect(ranked.map(({ jobs, parts }) => ({ jobs, parts: parts.map(figuresOf) }))).toEqual(
      await this.plainRanking(period, { ...request, where: isWanted }),
    );
  }

  /** Owners, teams, partitions and causes, with their cost at the prices of the moment. */
  async expectGroups(periodWord: string, scope, prices) {
    this.config.prices = prices;
    const inScope = (it) => Object.entries(scope).every(([label, name]) => labelsOf(it)[label] === name);
    const records = (await this.recordsIn(readPeriod(periodWord, this.now), false)).filter(inScope);
    const groupings = { Owner: 'user', Team: 'team', Partition: 'partition', Cause: 'cause' };
    for (const [heading, label] of Object.entries(groupings)) {
      const answer = await ask({ ...this.context, scope }, ['top', `${heading}s`, periodWord, '1000'], OPERATOR);
      const isApart = label === 'partition' && new Set(records.map(({ cluster }) => cluster)).size > 1;
      const expected = [...groupBy(records, (it) => `${labelsOf(it)[label]}${isApart ? it.cluster : ''}`).values()]
        .map((own) => ({
          [heading]: labelsOf(own[0])[label],
          ...{ 'Wasted GPU-h': hoursOf(own, 'idle'), Recoverable: hoursOf(own, 'recoverable') },
          ...{ 'Won back': hoursOf(own, 'wonBack'), Cost: sum(own.map((it) => it.totals.idle * prices[it.model])) },
        }))
        .filter((row) => row['Wasted GPU-h'] + row.Recoverable + row['Won back'] > 0);
      const rows = rowsOf(answer, `${heading}s`);
      expect(rows).toHaveLength(expected.length);
      expect(rows).toEqual(expect.arrayContaining(expected.map((row) => expect.objectContaining(row))));
    }
  }
}

describe('rankings from stored totals', () => {
  // Few and small amounts make many ties. One job in eight is seen under another owner, and so in two shards.
  const entry = fc.record({
    ...{ job: fc.nat(30), moved: fc.nat(7), labels: fc.nat(5), age: fc.nat(40 * 24) },
    ...{ idle: fc.nat(4), useful: fc.nat(2), recoverable: fc.nat(2) },
  });
  function recordOf({ job, moved, labels, idle, useful, recoverable }, hour: number, cluster = 'lab') {
    const owner = (job + (moved === 0 ? 1 : 0)) % 12;
    return usageRecord(hour, withSm({ idle, useful, recoverable }), {
      ...{ id: `${job}`, name: job > 20 ? 'a' : 'b', cluster, user: `user${owner}`, team: `team${owner % 3}` },
      ...{ partition: `part${job % 2}`, model: labels % 2 ? 'H100' : 'A100', cause: `rule-${labels % 3}` },
    });
  }

  const WHERES = [
    undefined,
    ({ user }) => user === 'user3',
    ({ team }) => team === 'team1',
    ({ cause }) => cause !== 'rule-0',
  ];
  const question = fc.record({
    period: fc.constantFrom(
      '30d',
      '30d',
      '7d',
      '7d',
      '14d',
      '90d',
      '30h',
      'yesterday',
      '2026-03',
      '2026-02-20..2026-03-01',
    ),
    scope: fc.constantFrom({}, {}, { model: 'H100' }, { team: 'team2' }, { cluster: 'lab', partition: 'part1' }),
    request: fc.record({
      ...{ of: fc.constantFrom('job', 'workload'), by: fc.constantFrom('wasted', 'recoverable') },
      ...{ count: fc.integer({ min: 1, max: 9 }), where: fc.constantFrom(...WHERES) },
    }),
  });
  const step = fc.record({
    kind: fc.constantFrom('recent', 'recent', 'late', 'import', 'credit'),
    wait: fc.oneof(fc.nat(3), fc.nat(60)),
    entries: fc.array(entry, { minLength: 1, maxLength: 40, size: 'max' }),
    pending: fc.array(entry, { maxLength: 6 }),
    questions: fc.array(question, { minLength: 4, maxLength: 4 }),
    prices: fc.record({ H100: fc.nat(9), A100: fc.nat(9) }),
  });
  const settings = fc.record({
    keepDaysFor: fc.constantFrom('397d', '31d', '9d'),
    keepJobsFor: fc.constantFrom('90d', '20d', '4d'),
  });

  async function take(ledger: CheckedLedger, { kind, wait, entries }) {
    await ledger.runUntil(ledger.now + wait * HOUR);
    const hoursBack = (age: number) => ledger.now - HOUR * (kind === 'recent' ? age % 30 : age);
    const records = entries.map((it) => recordOf(it, hoursBack(it.age), kind === 'import' ? 'old' : 'lab'));
    if (kind === 'import') return ledger.import(records);
    if (kind !== 'credit') return ledger.add(records);
    // A credit is given, and a part of it is taken back.
    for (const wonBack of [5, -2]) await ledger.add(records.map((it) => ({ ...it, totals: withSm({ wonBack }) })));
  }

  it('equal plain sums through late usage, imports, restated credit, retention and new prices', async () => {
    let withWindows = 0;
    const steps = fc.array(step, { minLength: 4, maxLength: 8 });
    const property = fc.asyncProperty(settings, step, steps, async (settings, first, steps) => {
      const ledger = new CheckedLedger(march(2), settings);
      for (const step of [{ ...first, kind: 'late' }, ...steps]) {
        await take(ledger, step);
        ledger.live.pendingUsage = step.pending.map((it) => recordOf(it, ledger.now));
        const { ranked, summed } = await readState(ledger.records);
        if ([ranked, summed].every((spans) => spans.some(({ from, to }) => to - from > 7 * DAY))) withWindows++;
        for (const { period, request, scope } of step.questions) await ledger.expectRanking(period, request, scope);
        await ledger.expectGroups(step.questions[0].period, step.questions[0].scope, step.prices);
      }
    });
    await fc.assert(property, { seed: 22, numRuns: 15 });
    expect(withWindows).toBeGreaterThan(20);
  });

  it('are exact when a window keeps only its leaders, and read little of the ledger', async () => {
    const ledger = new CheckedLedger(march(20, 12));
    const run = (job: number, day: number, idle: number, user = `user${job % 400}`) =>
      usageRecord(march(day), withSm({ idle, recoverable: idle % 7 }), {
        id: `${job}`,
        name: 'x',
        user,
        model: idle < 50 ? 'A100' : 'H100',
      });
    const amounts = fc.sample(fc.noBias(fc.nat(9999)), { seed: 3, numRuns: 72_000 });
    await ledger.add(amounts.map((idle, job) => run(job, 1 + (job % 18), idle)));
    // Each of these leads only when all its parts are added: after a pause, across midnight, and under two owners.
    await ledger.add([
      ...[run(-1, 2, 5000, 'ada'), run(-1, 20, 5500, 'ada'), run(-2, 3, 5000, 'bo'), run(-3, 19, 5000, 'cy')],
      ...[run(-3, 20, 5300, 'cy'), run(-4, 4, 5000, 'di'), run(-4, 5, 5200, 'ed')],
    ]);
    ledger.live.pendingUsage = [run(-2, 20, 5400, 'bo')];
    for (let checkpoint = 0; checkpoint < 3; checkpoint++) await ledger.add([]);

    const [get, tables] = [ledger.records.get.bind(ledger.records), []];
    ledger.records.get = (table, key) => tables.push(table) && get(table, key);
    const reads = (name: string) => tables.filter((table) => table === `ledger-${name}`).length;
    expect(column(await ledger.rows('top jobs 30d 4', 'Jobs'), 'Job')).toEqual(['-1', '-2', '-3', '-4']);
    expect([reads('job-sheets'), reads('accounts')]).toEqual([1, 1]);
    expect(reads('job-shards')).toBeLessThan(50);
    tables.length = 0;
    await ledger.ask('top 30d', researcher('user7'));
    expect(reads('job-shards')).toBeLessThanOrEqual(19);

    await ledger.expectRanking('30d', { of: 'job', by: 'wasted', count: 1000 });
    // Thousands tie for the first place here, and the scope leaves out every leader.
    await ledger.expectRanking('30d', { of: 'job', by: 'recoverable', count: 5 });
    await ledger.expectRanking('30d', { of: 'job', by: 'wasted', count: 5 }, { model: 'A100' });
  });

  it('stay exact when the totals go while they are being read', async () => {
    const ledger = new CheckedLedger(march(20, 12));
    const records = fc.sample(entry, { seed: 4, numRuns: 200 });
    await ledger.add(records.map((it) => recordOf(it, ledger.now - it.age * HOUR)));
    for (const table of ['ledger-ranking-totals', 'ledger-account-totals'])
      for await (const [key] of ledger.records.scan(table))
        await ledger.records.commit([{ table, key, value: undefined }]);
    await ledger.expectRanking('30d', { of: 'job', by: 'wasted', count: 5 });
  });
});
