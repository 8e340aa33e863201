import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { DCGM_FIELDS, highestOf } from '../../../src/inputs/exporters/dcgm-fields.js';
import { readHistory } from '../../../src/inputs/prometheus/history.js';
import { loadEvaluator } from '../../../src/inputs/rule-files/load.js';
import { recordHistory } from '../../../src/reporting/ledger/history/record-history.js';
import { DAY, HOUR } from '../../../src/util/time.js';
import { column, dutyOnly, hoursByUse, jobSummary, march, usageRecord } from '../../reporting/ledger/support.js';
import { serveHistory } from './history.js';
import { ImportingLedger, Interruption } from './imported-ledger.js';

const MARCH = { from: march(1), to: march(32) };
const job = (id: string, from: number, hours: number, duty: number, labels = {}) => ({
  ...{ id, node: `gpu${id}`, from, to: from + hours * HOUR, duty, labels },
});
const vision = job('1', march(2), 4, 0.25, { user: 'user1', account: 'vision', job_name: 'train', partition: 'main' });

async function served(jobs, amend = undefined) {
  const server = await serveHistory(jobs, amend);
  onTestFinished(server.stop);
  return server.url;
}

const wastedBy = async (ledger, heading: string, name: string) =>
  (await ledger.rows(`top ${heading} 2026-03`, heading)).map((row) => [
    row[name],
    Number(row['Wasted GPU-h'].toFixed(2)),
  ]);

describe('imported history', () => {
  it("has its owners and teams from labels, its causes from the rules, and is each team's baseline", async () => {
    const ledger = new ImportingLedger(march(40));
    const speech = job('2', march(20), 2, 0, { who: 'user2', group: 'speech' });
    await ledger.import(await served([vision]), MARCH);
    await ledger.import(await served([speech]), MARCH, {
      labels: { user: 'who', team: 'group' },
      evaluator: loadEvaluator([]),
    });
    expect(await wastedBy(ledger, 'Owners', 'Owner')).toEqual([
      ['user1', 3],
      ['user2', 2],
    ]);
    expect(await wastedBy(ledger, 'Teams', 'Team')).toEqual([
      ['vision', 3],
      ['speech', 2],
    ]);
    expect(await wastedBy(ledger, 'Partitions', 'Partition')).toContainEqual(['main', 3]);
    expect(await ledger.text('report 2026-03')).toContain('lies within the baseline, so this is no trend');
    expect(column(await ledger.rows('top causes 2026-03', 'Causes'), 'Cause')).toContain('idle-gpus');

    await ledger.record([usageRecord(march(39), dutyOnly({ useful: 1, idle: 1 }), { team: 'speech' })]);
    expect(await ledger.text('team speech')).toContain(
      '(2 Mar to 20 Mar 2026), idle time is down 50.0 points: from 100.0% to 50.0%',
    );
  });

  it('is fetched without the metrics that only rules read if none runs, and stores the same', async () => {
    const fields = DCGM_FIELDS.filter(({ reading }) => reading !== 'lastXid');
    const metrics = Object.fromEntries(fields.map((it) => [it.name, highestOf(it.reading) / it.scale / 5]));
    async function importWith(options) {
      const [ledger, fetched] = [new ImportingLedger(march(40)), new Set()];
      const url = await served([{ ...vision, metrics }], (answer) => {
        for (const { metric } of answer.data.result) fetched.add(metric.__name__);
        return answer;
      });
      await ledger.import(url, MARCH, options);
      return { ledger, unfetched: new Set(fields.filter(({ name }) => !fetched.has(name)).map((it) => it.reading)) };
    }
    const storedIn = ({ ledger }) =>
      [...ledger.records.tables].map(([name, table]) => [name, [...table.values()].map((bytes) => [...bytes])]);
    const lean = await importWith({});
    const whole = await importWith({ read: (source, rest) => readHistory(source, { ...rest, withoutRules: false }) });
    expect([...lean.unfetched].join(' ')).toBe(
      'smClockHertz maxSmClockHertz smOccupancy fp64Active fp32Active fp16Active',
    );
    expect(await lean.ledger.text('job train')).toContain('user1');
    expect(storedIn(lean)).toEqual(storedIn(whole));
    expect(whole.unfetched.size).toBe(0);
    expect((await importWith({ evaluator: loadEvaluator([]) })).unfetched.size).toBe(0);
  });

  it('runs only the rules about jobs', async () => {
    const evaluator = loadEvaluator([]);
    const judge = vi.spyOn(evaluator, 'judge');
    await new ImportingLedger(march(40)).import(await served([vision]), MARCH, { evaluator });
    expect(new Set(judge.mock.calls.map(([{ scope }]) => scope))).toEqual(new Set(['job']));
  });

  it('takes accounting before labels, with its waits', async () => {
    const identity = {
      id: '1',
      user: 'user9',
      team: 'physics',
      name: 'md',
      startedAt: vision.from,
      scheduler: 'slurm',
    };
    const accounted = [{ identity, nodeIds: [], nodes: ['gpu1'], submittedAt: vision.from - HOUR, endedAt: vision.to }];
    const ledger = new ImportingLedger(march(40));
    await ledger.import(await served([vision]), MARCH, { accounted });
    expect(await wastedBy(ledger, 'Teams', 'Team')).toEqual([['physics', 3]]);
    expect(await ledger.text('job md')).toContain('user9');
    expect(await ledger.text('queue 2026-03')).toMatch(/\b1 h\b/);
  });

  it('keeps a job whole through an interruption', async () => {
    const [ledger, url] = [new ImportingLedger(march(40)), await served([job('1', march(2), 60, 0.5)])];
    await expect(ledger.import(url, MARCH, { dieAfter: 1 })).rejects.toThrow(Interruption);
    expect((await ledger.import(url, MARCH)).imported.seconds).toBe(36 * HOUR);
    expect(await wastedBy(ledger, 'Jobs', 'Job')).toEqual([['1', 30]]);
    const figures = await ledger.rows('job 1', 'Figures');
    expect(figures.find((row) => row.Figure === 'GPU-hours held').Value).toBeCloseTo(60, 3);
  });

  it.each([
    [{ warnings: ['store 10.0.0.7:10901 is unreachable'] }, 'store 10.0.0.7:10901 is unreachable'],
    [{ isPartial: true }, 'some storage nodes did not answer'],
  ])('leaves out the hours of a partial answer until it is whole: %j', async (mark, reason) => {
    const jobs = [job('1', march(2), 48, 0), job('2', march(2), 48, 0)];
    const lacksOneNode = (answer, { from, to }) =>
      from < march(3) && to >= march(3) ? { ...mark, data: { result: answer.data.result.slice(1) } } : answer;
    const ledger = new ImportingLedger(march(40));
    const { imported, partial } = await ledger.import(await served(jobs, lacksOneNode), MARCH);
    expect(partial.describe()).toContain(reason);
    expect(imported.seconds).toBeGreaterThan(DAY);
    expect(imported.seconds).toBeLessThan(2 * DAY);
    expect(hoursByUse(await ledger.ask('fleet 2026-03'))).toEqual({ Idle: (2 * imported.seconds) / HOUR });
    await ledger.import(await served(jobs), MARCH);
    expect(hoursByUse(await ledger.ask('fleet 2026-03'))).toEqual({ Idle: 96 });
  });

  it("is not put off by the query engine's remarks", async () => {
    const url = await served([vision], (answer) => ({
      ...answer,
      warnings: ['PromQL info: metric might not be a counter'],
    }));
    expect((await new ImportingLedger(march(40)).import(url, MARCH)).imported.seconds).toBe(4 * HOUR);
  });

  it('neither hides a later namesake nor outlasts later jobs', async () => {
    const ledger = new ImportingLedger(march(40), undefined, {}, { maxJobs: 2 });
    const later = (id) => jobSummary({ id, name: 'train', startedAt: march(39), endedAt: march(39, 1) });
    await ledger.record([], [later('7')]);
    await ledger.import(await served([vision]), MARCH);
    expect((await ledger.ask('job train')).title).toContain('7');
    await ledger.record([], [later('8')]);
    expect((await ledger.ask('job 7')).title).toContain('7');
    await expect(ledger.ask('job 1')).rejects.toThrow();
  });

  it('stays out of the time that version 1.0.0 recorded', async () => {
    const ledger = new ImportingLedger(march(3));
    await ledger.record([usageRecord(march(2, 1), dutyOnly({ idle: 1 }))]);
    await ledger.records.commit([{ table: 'ledger-coverage', key: 'coverage', value: undefined }]);
    expect((await ledger.import(await served([vision]), MARCH)).imported.seconds).toBe(3 * HOUR);
  });

  it('is refused for a time that the service may yet record', async () => {
    const ledger = await new ImportingLedger(march(3)).record([]);
    const part = (from) => ({ from, to: from + HOUR, usageRecords: [], finishedJobs: [] });
    const batch = { cluster: 'lab', parts: [part(march(2, 21)), part(march(2, 22))], unfinished: [] };
    const { taken } = await recordHistory(ledger.records, batch, ledger.config, march(9));
    expect(taken).toEqual([{ from: march(2, 21), to: march(2, 22) }]);
  });
});
