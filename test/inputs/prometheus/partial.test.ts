import { writeFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { backtest } from '../../../src/cli/backtest/backtest.js';
import { recordBaseline } from '../../../src/cli/reports/baseline.js';
import { checkPrometheus } from '../../../src/cli/setup/checks/sources.js';
import { Inventory } from '../../../src/cli/setup/inventory.js';
import { prometheusSourceSchema } from '../../../src/inputs/config.js';
import { startPoller } from '../../../src/inputs/prometheus/poller.js';
import { silentLog } from '../../../src/util/log.js';
import { HOUR, MINUTE, scaledClock } from '../../../src/util/time.js';
import { serveHistory } from '../../server/history/history.js';
import { tempFolder } from '../../support/program.js';
import { eventually } from '../../support/prometheus.js';

const now = Math.floor(Date.now() / 1000 / MINUTE) * MINUTE;
const jobs = ['1', '2'].map((id) => ({ id, node: `gpu0${id}`, from: now - HOUR, to: now + 10 * MINUTE, duty: 1 }));

/** While it is partial, it lacks the first node. */
async function served(isPartial = () => true) {
  const server = await serveHistory(jobs, (answer) =>
    isPartial() ? { warnings: ['store 1 is down'], data: { result: answer.data.result.slice(1) } } : answer,
  );
  onTestFinished(server.stop);
  return server.url;
}

it('a backtest says for how long the answers were partial', async () => {
  const { notes } = JSON.parse(
    await backtest([], { prometheus: await served(), period: '2h', threads: 1, json: true }),
  );
  expect(notes).toEqual([
    expect.stringMatching(/^The answers for [23] h.* were partial .*store 1 is down.*may be missing\.$/),
  ]);
});

it.each([{ warnings: ['store 1 is down'] }, { isPartial: true }])(
  'a saved answer with %j gets a note',
  async (flag) => {
    const file = `${tempFolder()}/answer.json`;
    const metric = { __name__: 'DCGM_FI_DEV_GPU_UTIL', gpu: '0', Hostname: 'gpu01', hpc_job: '1' };
    const values = [now - MINUTE, now].map((time) => [time, '50']);
    writeFileSync(file, JSON.stringify({ ...flag, data: { result: [{ metric, values }] } }));
    const { notes } = JSON.parse(await backtest([file], { json: true }));
    expect(notes).toEqual([expect.stringMatching(/^The server's answer was partial/)]);
  },
);

it('doctor fails a server whose answers are partial', async () => {
  const source = prometheusSourceSchema.parse({ url: await served() });
  const checks = await checkPrometheus({ inventory: new Inventory() }, source);
  expect(checks).toMatchObject([{ outcome: 'failure' }]);
  expect(JSON.stringify(checks)).toContain('store 1 is down');
});

it('no baseline is made of partial answers', async () => {
  const options = { prometheus: await served(), output: `${tempFolder()}/baseline.json` };
  await expect(recordBaseline('2h', options, {})).rejects.toThrow('were partial');
});

it('the poller reads back to when the service stopped, reports partial answers, and later fetches what they lacked', async () => {
  let isPartial = true;
  const source = { ...prometheusSourceSchema.parse({ url: await served(() => isPartial) }), every: 0.05 };
  const times = { gpu01: new Set(), gpu02: new Set() };
  const emit = async ({ node, reports }) => void times[node].add(reports[0].at);
  const poller = startPoller(source, {
    clock: scaledClock(),
    env: {},
    log: silentLog,
    schedules: () => [],
    emit,
    downFor: 40 * MINUTE,
  });
  onTestFinished(poller.stop);
  await eventually(() => expect(poller.problems().join()).toMatch(/store 1 is down; its answers are partial/));
  expect(times.gpu01.size).toBe(0);
  expect(Math.min(...times.gpu02)).toBeLessThanOrEqual(now - 38 * MINUTE);
  isPartial = false;
  await eventually(() => expect([...times.gpu01]).toEqual(expect.arrayContaining([...times.gpu02])));
  expect(poller.problems()).toEqual([]);
});
