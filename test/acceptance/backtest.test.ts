import { describe, expect, it, onTestFinished } from 'vitest';
import { BUSY, IDLE, logOf, START, saved } from '../offline/analyze/logs.js';
import { lacksPrograms } from '../support/availability.js';
import { runProgram } from '../support/program.js';
import { dcgmLines, startPrometheus } from '../support/prometheus.js';

function backtest(...args: string[]) {
  const { status, stdout, stderr } = runProgram(['backtest', ...args]);
  expect([status, stderr]).toEqual([0, '']);
  return args.includes('--json') ? JSON.parse(stdout) : stdout;
}

/** Jobs that run for an hour from `start`, as `sacct --json` lists them. */
function sacct(start: number, ...jobs) {
  const records = jobs.map(({ id, user, node, gpus, name = `job-${node}`, comment = null }) => ({
    job_id: id,
    name,
    user,
    nodes: node,
    comment: { job: comment },
    state: { current: 'COMPLETED' },
    time: { submission: start, start, end: start + 3600 },
    tres: { allocated: [{ type: 'gres', name: 'gpu', count: gpus }] },
  }));
  return saved('jobs.json', JSON.stringify({ jobs: records }));
}

const nodeLog = (node, ...gpus) =>
  saved(
    `${node}.csv`,
    logOf(60, () => gpus, { node }),
  );
const toldIn = ({ messages }) => messages.map(({ user, job, rule }) => [user, job, rule]);

describe('from recordings', () => {
  const logs = [nodeLog('gpu01', IDLE, IDLE), nodeLog('gpu02', BUSY, BUSY), nodeLog('gpu03', IDLE, IDLE)];
  const idleJob = { id: 1, user: 'user1', node: 'gpu01', gpus: 2 };
  const secondIdleJob = { id: 3, user: 'user1', node: 'gpu03', gpus: 2 };
  const jobs = sacct(START, idleJob, { id: 2, user: 'user2', node: 'gpu02', gpus: 2 }, { ...secondIdleJob, gpus: 1 });

  it('names who would have been messaged, and leaves what is ambiguous unattributed', () => {
    const result = backtest(...logs, '--sacct', jobs, '--json');
    expect(toldIn(result)).toEqual([['user1', '1', 'idle-gpus']]);
    expect(result.messages[0].at - START).toBeGreaterThanOrEqual(20 * 60);
    expect(result).toMatchObject({ jobs: 2, oncall: [] });
    expect(result.gpuHours).toMatchObject({ held: expect.closeTo(4, 1), unattributed: expect.closeTo(2, 1), free: 0 });
  });

  it('blames nobody without job labels or accounting, and says what to add', () => {
    const text = backtest(...logs);
    expect(text).toContain('0 DMs');
    expect(text).toMatch(/6(\.0)? unattributed/);
    expect(text).toContain('add --sacct FILE');
  });

  it('shows what other rules would add and drop', () => {
    const off = saved('site.yaml', 'overrides: [{ rule: idle-gpus, enabled: false }]');
    const text = backtest(...logs, '--sacct', jobs, '--compare', off);
    expect(text).toMatch(/DMs that the compared rules drop\n.*\n.* user1 +1 +job-gpu01 +2 +idle-gpus/);
    const { compared } = backtest(
      ...logs,
      '--sacct',
      jobs,
      '--rules',
      off,
      '--compare',
      saved('none.yaml', 'overrides: []'),
      '--json',
    );
    expect(toldIn(compared.added)).toEqual([['user1', '1', 'idle-gpus']]);
  });

  it.each([
    ['one workload', '{}', { name: 'job-gpu02' }, 1, {}],
    ['the daily cap', '{ maxDmsPerDay: 1 }', { name: 'other' }, 1, { overDailyCap: 1 }],
    ['the floor', '{ minGpuHoursPerDay: 100 }', { name: 'other' }, 0, { belowFloor: 2 }],
    ['an exemption', '{ exemptions: [{ name: other }] }', { name: 'other' }, 1, { exempt: 1 }],
    ["an owner's tag", '{}', { name: 'other', comment: 'gpu-waste: exempt' }, 1, { exempt: 1 }],
  ])('suppresses a DM for %s', (_, notify, second, sent, held) => {
    const both = sacct(START, idleJob, { ...secondIdleJob, ...second });
    const result = backtest(...logs, '--sacct', both, '--config', saved('config.yaml', `notify: ${notify}`), '--json');
    expect(result.messages).toHaveLength(sent);
    expect(result.heldBack).toEqual({ exempt: 0, belowFloor: 0, overDailyCap: 0, ...held });
  });

  it("gives the day's last DM to the larger waste, as the service does, and says what it held back", () => {
    const large = nodeLog('gpu04', IDLE, IDLE, IDLE, IDLE);
    const both = sacct(START, idleJob, { id: 4, user: 'user1', node: 'gpu04', gpus: 4, name: 'large' });
    const text = backtest(
      logs[0],
      large,
      '--sacct',
      both,
      '--config',
      saved('config.yaml', 'notify: { maxDmsPerDay: 1 }'),
    );
    expect(text).toContain('Held back: 1 over the daily cap.');
    expect(text).toMatch(/user1 +4 +large +4 +idle-gpus/);
  });

  it('gives the same answer in several threads as in one', () => {
    const nodes = Array.from({ length: 9 }, (_, at) => `gpu1${at}`);
    const idle = nodes.map((node, id) => ({
      id,
      user: `user${id % 6}`,
      node,
      gpus: 1,
      name: `job-${'abcdefghi'[id]}`,
    }));
    const args = [
      ...nodes.map((node) => nodeLog(node, IDLE)),
      ...['--sacct', sacct(START, { ...idle[0], id: 99, comment: 'gpu-waste: exempt' }, ...idle.slice(1))],
      ...['--config', saved('config.yaml', 'notify: { maxDmsPerDay: 1 }')],
      ...['--compare', saved('site.yaml', 'overrides: [{ rule: idle-gpus, where: { user: user3 }, enabled: false }]')],
    ];
    const text = backtest(...args, '--threads', '1');
    expect(text).toContain('The rules give 6 DMs to 6 people');
    expect(text).toContain('Held back: 1 exempt and 2 over the daily cap.');
    expect(text).toMatch(/compared rules drop\n.*\n.* user3 /);
    expect(backtest(...args, '--threads', '3')).toBe(text);
  });

  it('takes a log that names no node as one job, and passes a stuck sensor to on-call', () => {
    const stuck = saved(
      'stuck.csv',
      logOf(40, () => [{ ...BUSY, sm: 0, tensor: 0, dram: 0 }]),
    );
    const result = backtest(
      saved(
        'run7.csv',
        logOf(70, () => [BUSY, IDLE]),
      ),
      stuck,
      '--json',
    );
    expect(toldIn(result)).toEqual([[undefined, 'run7.csv', 'idle-siblings']]);
    expect(result.oncall).toMatchObject([{ rule: 'sensor-fault', subject: 'GPU 0 on stuck.csv', since: START }]);
  });

  it.each([
    [[], /no Prometheus to read/],
    [[logs[0], '--period', '2d'], /replayed whole/],
    [['--prometheus', 'http://127.0.0.1:1', '--threads', '2'], /Prometheus at 127.0.0.1:1: .*refused/i],
    [[logs[0], '--threads', '0'], /--threads.* from 1 to 64/],
    [[saved('dmon.log', 'gpu,SMACT\n0,0.5\n')], /dmon\.log: its dates are missing/],
    [[logs[0], '--sacct', logs[1]], /sacct --json/],
  ])('refuses %j with one line', (args, message) => {
    const { status, stderr } = runProgram(['backtest', ...args]);
    expect([status, stderr.trimEnd().split('\n')]).toEqual([1, [expect.stringMatching(message)]]);
  });
});

describe.skipIf(lacksPrograms('prometheus', 'promtool'))('from a real Prometheus', () => {
  it('joins labelled and unlabelled nodes to their owners', async () => {
    const start = Math.floor(Date.now() / 7_200_000 - 3) * 7200;
    const scrape = (node, duty, labels = {}) => dcgmLines(node, 0, { DEV_GPU_UTIL: duty }, labels);
    const text = scrape('gpu01', 0, { hpc_job: '1' }) + scrape('gpu02', 0) + scrape('gpu03', 99) + scrape('gpu04', 0);
    const history = Array.from({ length: 120 }, (_, step) => [start + 30 + step * 30, text]);
    const { url, stop } = await startPrometheus({ history });
    onTestFinished(stop);
    const jobs = sacct(start, ...[1, 2, 3].map((id) => ({ id, user: `user${id}`, node: `gpu0${id}`, gpus: 1 })));

    const result = backtest('--prometheus', url, '--period', '12h', '--sacct', jobs, '--threads', '2', '--json');
    expect(toldIn(result).sort()).toEqual([
      ['user1', '1', 'idle-gpus'],
      ['user2', '2', 'idle-gpus'],
    ]);
    expect(result.gpuHours).toMatchObject({ unattributed: expect.closeTo(1, 1), free: 0 });
    expect(runProgram(['backtest', '--prometheus', url, '--period', '2020-01-01']).stderr).toMatch(/no GPU series/);
  });
});
