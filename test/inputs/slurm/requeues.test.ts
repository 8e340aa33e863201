import { describe, expect, it, vi } from 'vitest';
import { parseJob } from '../../../src/inputs/slurm/records.js';
import { Requeues } from '../../../src/inputs/slurm/requeues.js';
import { jobRecord, wrapped } from './records.js';

const REQUEUED_AT = 1_767_229_200;
const queued = (id = 4821) =>
  parseJob(jobRecord({ job_id: id, job_state: ['PENDING'], restart_cnt: 1, submit_time: wrapped(REQUEUED_AT) }));
const accounted = (state, id = 4821) => parseJob(jobRecord({ job_id: id, job_state: [state] }));
const failing = async () => {
  throw new Error('connection refused');
};

/** Each poll gives the causes of the jobs that are listed. Accounting gives `answers` in turn, and then the last again. */
function polling(...answers) {
  const accountedRuns = vi.fn((rawIds) => (answers.length > 1 ? answers.shift() : answers[0])(rawIds));
  const requeues = new Requeues({ accountedRuns }, new AbortController().signal, 1);
  const poll = async (seconds, jobs = [queued()]) =>
    (await requeues.explain(jobs, REQUEUED_AT + seconds)).map(({ ending }) => ending?.reason ?? 'unknown');
  return { requeues, accountedRuns, poll };
}

describe('the cause of a requeue', () => {
  const failedNode = async (rawIds) => rawIds.map((id) => accounted('NODE_FAIL', Number(id)));

  it.each([
    ['still has the run as running', async () => [accounted('RUNNING')]],
    ['has only the queued job', async () => [accounted('PENDING')]],
    ['has no record yet', async () => []],
    ['is down for a moment', failing],
  ])('is waited for when accounting %s', async (_, first) => {
    const { requeues, accountedRuns, poll } = polling(first, failedNode);
    requeues.hasAccounting = true;
    expect([await poll(1), await poll(61), await poll(121)]).toEqual([[], ['node-failure'], ['node-failure']]);
    expect(accountedRuns).toHaveBeenCalledTimes(2);
  });

  it('is waited for when accounting is slow, though the poll is not', async () => {
    const { poll } = polling(() => new Promise(() => {}), failedNode);
    expect([await poll(1), await poll(61)]).toEqual([[], ['node-failure']]);
  });

  it('is given up after a minute and a half', async () => {
    const { accountedRuns, poll } = polling(async () => [accounted('RUNNING')]);
    expect([await poll(1), await poll(90), await poll(91), await poll(92)]).toEqual([[], [], ['unknown'], ['unknown']]);
    expect(accountedRuns).toHaveBeenCalledTimes(3);
  });

  it('is not waited for where there is no accounting, or where it knows of none', async () => {
    expect(await polling(failing).poll(1)).toEqual(['unknown']);
    expect(await polling(async () => [accounted('REQUEUED')]).poll(1)).toEqual(['unknown']);
  });

  it('is not asked about an old requeue', async () => {
    expect(await polling(failedNode).poll(3600)).toEqual(['unknown']);
  });

  it('is found for more jobs than one poll asks about', async () => {
    const { poll } = polling(failedNode);
    const jobs = () => Array.from({ length: 80 }, (_, at) => queued(100 + at));
    expect(await poll(1, jobs())).toEqual(Array(50).fill('node-failure'));
    expect(await poll(61, jobs())).toEqual(Array(80).fill('node-failure'));
  });
});
