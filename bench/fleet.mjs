// One simulated fleet feeds gpu-waste and its peers side by side, on loopback. Linux only; see docs/performance.md.
// npm run bench -- [--gpus 16384] [--jobs GPUS/4] [--systems embedded,prometheus] [--seconds 300] [--json] [--profile]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startGpuWaste } from './fleet/gpu-waste.mjs';
import { startPrometheus, startVictoriaMetrics } from './fleet/peers.mjs';
import { diskBytes, hardware, Meter } from './fleet/processes.mjs';
import { startReceivers } from './fleet/receivers.mjs';
import { OWNERS, REPORT_SECONDS, Site } from './fleet/site.mjs';

const ours = (store, feed) => ({ scrapes: feed === 'scraped', start: (run) => startGpuWaste({ store, feed }, run) });

// The slowest to prepare come first, so that the others' windows have no gap.
const SYSTEMS = {
  prometheus: { scrapes: true, start: startPrometheus },
  victoriametrics: { scrapes: true, start: startVictoriaMetrics },
  embedded: ours('embedded', 'common'),
  redis: ours('redis', 'common'),
  scraping: ours('embedded', 'scraped'),
  'scraping-redis': ours('redis', 'scraped'),
  agent: ours('embedded', 'whole'),
  'agent-redis': ours('redis', 'whole'),
};
const COMMANDS_A_SECOND = 10;
const PATIENCE_MILLISECONDS = 45_000;

const text = (value) => ({ type: 'string', default: value });
const { values } = parseArgs({
  options: {
    ...{ gpus: text('16384'), jobs: text(), systems: text('embedded,redis,prometheus,victoriametrics') },
    ...{ settle: text('120'), seconds: text('300'), commands: text('60'), 'evaluate-every': text('30') },
    ...{ json: { type: 'boolean' }, profile: { type: 'boolean' } },
  },
});
const shape = { gpus: +values.gpus, jobs: +(values.jobs ?? values.gpus / 4), epoch: Math.floor(Date.now() / 1000) };
const options = { evaluateEvery: +values['evaluate-every'], profile: values.profile };
const unknown = values.systems.split(',').find((name) => !SYSTEMS[name]);
if (unknown) throw new Error(`--systems: no "${unknown}"; choose among ${Object.keys(SYSTEMS).join(', ')}`);
const names = Object.keys(SYSTEMS).filter((name) => values.systems.split(',').includes(name));
const site = new Site(shape);
const say = (line) => console.error(`${new Date().toISOString().slice(11, 19)} ${line}`);

async function soon(isSo) {
  for (const deadline = Date.now() + PATIENCE_MILLISECONDS; Date.now() < deadline; await sleep(250)) {
    if (await isSo()) return true;
  }
  return false;
}

const root = mkdtempSync(join(tmpdir(), 'gpu-waste-bench-'));
process.on('exit', () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
const hasExporters = names.some((name) => SYSTEMS[name].scrapes);
const fleet = fork(new URL('fleet/nodes.mjs', import.meta.url), [JSON.stringify({ shape, hasExporters })]);
fleet.on('exit', () => process.exit(1));
const fromFleet = async () => (await once(fleet, 'message'))[0];
const takeCounts = () => fleet.send({ takeCounts: true }) && fromFleet();
const setting = { shape, options, fleet, exporters: await fromFleet(), receivers: await startReceivers() };

const systems = [];
for (const name of names) {
  say(`filling the windows of ${name}`);
  const folder = join(root, name);
  mkdirSync(folder);
  systems.push({ name, ...(await SYSTEMS[name].start({ ...setting, name, folder })) });
}
const heard = new Set();
const allAreFed = await soon(async () => {
  for (const [name, { delivered }] of Object.entries(await takeCounts())) if (delivered > 0) heard.add(name);
  return heard.size === systems.length;
});
if (!allAreFed) throw new Error(`no readings reached ${names.filter((name) => !heard.has(name)).join(', ')}`);
say(`settling for ${values.settle} s, then measuring for ${values.seconds} s`);
await sleep(values.settle * 1000);

await takeCounts();
const meters = systems.map(({ programs }) => new Meter(programs));
const sampling = setInterval(() => meters.map((meter) => meter.sample()), 250);
await sleep(values.seconds * 1000);
clearInterval(sampling);
const results = meters.map((meter, at) => ({ system: systems[at].name, ...meter.read() }));
const counts = await takeCounts();

/** At a fixed rate, whatever is still unanswered. */
async function timeCommands({ timeCommand }) {
  const timings = [];
  for (let sent = 0; timeCommand && sent < values.commands * COMMANDS_A_SECOND; sent++) {
    timings.push(timeCommand(1 + ((sent * 37) % OWNERS)));
    await sleep(1000 / COMMANDS_A_SECOND);
  }
  const sorted = (await Promise.all(timings)).sort((a, b) => a - b);
  return {
    ackMedian: sorted[sorted.length >> 1],
    ackP99: sorted[Math.ceil(sorted.length * 0.99) - 1],
    ackWorst: sorted.at(-1),
  };
}

// Apart from the measurement, since the peers are asked nothing.
say(`sending /gpu-waste for ${values.commands} s`);
const acks = await Promise.all(systems.map(timeCommands));
for (const [at, result] of results.entries()) {
  let findings;
  // A short run may end before the first evaluation.
  await soon(async () => {
    findings = await systems[at].findings();
    return site.missedAmong(findings).length === 0;
  });
  const { delivered = 0, failed = 0, slowest = 0 } = counts[result.system] ?? {};
  Object.assign(result, acks[at], {
    deliveredShare: delivered / ((site.nodes.length * values.seconds) / REPORT_SECONDS),
    ...{ failed, slowestAnswer: slowest },
    diskBytes: diskBytes(join(root, result.system)),
    planted: site.planted().length,
    missed: site.missedAmong(findings),
    jobsFlagged: new Set(findings.map(({ id }) => id)).size,
  });
}
if (values.profile) for (const { programs } of systems) await programs[0].stop();

const rounded = (value, digits = 0) => (value ? Number(value.toFixed(digits)) : '');
const rowOf = (result) => ({
  cores: rounded(result.cores, 3),
  'own MB': rounded(result.ownBytes / 1e6),
  'mapped MB': rounded(result.mappedBytes / 1e6),
  'disk MB': rounded(result.diskBytes / 1e6),
  'ack median/p99/worst ms': result.ackWorst
    ? [result.ackMedian, result.ackP99, result.ackWorst].map(Math.round).join('/')
    : '',
  'reports %': rounded(100 * result.deliveredShare),
  'slowest s': rounded(result.slowestAnswer, 1),
  planted: `${result.planted - result.missed.length}/${result.planted}`,
  flagged: result.jobsFlagged,
});
if (values.json) console.log(JSON.stringify(results));
else {
  console.log(`${shape.gpus} GPUs, ${shape.jobs} jobs, ${values.seconds} s; ${hardware()}`);
  console.table(Object.fromEntries(results.map((result) => [result.system, rowOf(result)])));
}
const unsound = results.filter((result) => result.missed.length > 0 || result.failed > 0);
for (const { system, failed, missed } of unsound) {
  console.error(`${system} refused ${failed} reports, and missed ${JSON.stringify(missed.slice(0, 10))}`);
}
process.exit(unsound.length > 0 ? 1 : 0);
