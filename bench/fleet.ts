// One simulated fleet feeds gpu-waste and its peers side by side, on loopback. Linux only; see docs/performance.md.
// npm run bench -- [--gpus 16384] [--jobs GPUS/4] [--systems embedded,prometheus] [--seconds 300] [--json] [--profile]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import type { Counts } from './fleet/agents.js';
import { type StoreKind, startGpuWaste } from './fleet/gpu-waste.js';
import type { FleetRequest } from './fleet/nodes.js';
import { startPrometheus, startVictoriaMetrics } from './fleet/peers.js';
import { startReceivers } from './fleet/receivers.js';
import { type Feed, type Flagged, OWNERS, REPORT_SECONDS, Site } from './fleet/site.js';
import type { Setting, System } from './fleet/system.js';
import { positiveInteger, seconds, someOf } from './shared/options.js';
import { diskBytes, hardware, Meter, scratchFolder } from './shared/processes.js';

interface Entry {
  scrapes: boolean;
  start(setting: Setting): Promise<System>;
}

const ours = (store: StoreKind, feed: Feed): Entry => ({
  scrapes: feed === 'scraped',
  start: (setting) => startGpuWaste(store, feed, setting),
});

// The slowest to prepare come first, so that the others' windows have no gap.
const SYSTEMS = {
  prometheus: { scrapes: true, start: startPrometheus },
  victoriametrics: { scrapes: true, start: startVictoriaMetrics },
  embedded: ours('embedded', 'common'),
  redis: ours('redis', 'common'),
  replicas: ours('replicas', 'common'),
  scraping: ours('embedded', 'scraped'),
  'scraping-redis': ours('redis', 'scraped'),
  agent: ours('embedded', 'agent'),
  'agent-redis': ours('redis', 'agent'),
} satisfies Record<string, Entry>;
const COMMANDS_A_SECOND = 10;
const TIMEOUT_MILLISECONDS = 45_000;

type SystemName = keyof typeof SYSTEMS;

interface Options extends Record<'gpus' | 'settle' | 'seconds' | 'commands' | 'evaluateEvery', number> {
  jobs?: number;
  systems: SystemName[];
  json?: boolean;
  profile?: boolean;
}

/** Milliseconds until a Slack command was acknowledged. The peers have none. */
type Acks = Partial<Record<'ackMedian' | 'ackP99' | 'ackWorst', number>>;

interface Result extends ReturnType<Meter['read']>, Acks {
  system: string;
  /** The share of `cores` that is the first program's: gpu-waste's leader, or a peer's server. */
  leaderCores: number;
  /** If so, `leaderCores` is not a leader's, and the other figures include a second start. */
  lostItsLeader: boolean;
  deliveredShare: number;
  failed: number;
  slowestAnswer: number;
  diskBytes: number;
  planted: number;
  missed: Flagged[];
  jobsFlagged: number;
}

const systemNames = someOf(Object.keys(SYSTEMS) as SystemName[]);
const options = new Command('bench')
  .option('--gpus <count>', 'the size of the fleet', positiveInteger, 16_384)
  .option('--jobs <count>', 'how many jobs share it (default: one for every 4 GPUs)', positiveInteger)
  .option('--systems <names>', 'what to measure', systemNames, systemNames('embedded,redis,prometheus,victoriametrics'))
  .option('--settle <seconds>', 'how long to wait before measuring', seconds, 120)
  .option('--seconds <seconds>', 'how long to measure', seconds, 300)
  .option('--commands <seconds>', 'how long to send Slack commands afterwards', seconds, 60)
  .option('--evaluate-every <seconds>', 'the time between evaluations of the rules', seconds, 30)
  .option('--json', 'print the results as JSON')
  .option('--profile', 'save a CPU profile of each gpu-waste')
  .parse()
  .opts<Options>();
const { gpus, jobs = gpus / 4, systems: names } = options;
const shape = { gpus, jobs, epoch: Math.floor(Date.now() / 1000) };
const site = new Site(shape);
const say = (line: string): void => console.error(`${new Date().toISOString().slice(11, 19)} ${line}`);

/** Polls until `check` passes, and resolves to whether it did before the timeout. */
async function soon(check: () => Promise<boolean>): Promise<boolean> {
  for (const deadline = Date.now() + TIMEOUT_MILLISECONDS; Date.now() < deadline; await sleep(250)) {
    if (await check()) return true;
  }
  return false;
}

const root = scratchFolder();
const hasExporters = names.some((name) => SYSTEMS[name].scrapes);
const fleet = fork(new URL('fleet/nodes.ts', import.meta.url), [JSON.stringify({ shape, hasExporters })]);
fleet.on('exit', () => process.exit(1));
const [exporters] = await once(fleet, 'message');
const setting = { shape, options, fleet, exporters, receivers: await startReceivers() };

async function takeCounts(): Promise<Record<string, Counts>> {
  fleet.send({ takeCounts: true } satisfies FleetRequest);
  return (await once(fleet, 'message'))[0];
}

const systems: (System & { name: string })[] = [];
for (const name of names) {
  say(`filling the windows of ${name}`);
  const folder = join(root, name);
  mkdirSync(folder);
  systems.push({ name, ...(await SYSTEMS[name].start({ ...setting, name, folder })) });
}
const heard = new Set<string>();
const allAreFed = await soon(async () => {
  for (const [name, { delivered }] of Object.entries(await takeCounts())) if (delivered > 0) heard.add(name);
  return heard.size === systems.length;
});
if (!allAreFed) throw new Error(`no readings reached ${names.filter((name) => !heard.has(name)).join(', ')}`);
say(`settling for ${options.settle} s, then measuring for ${options.seconds} s`);
await sleep(options.settle * 1000);

await takeCounts();
const meters = systems.map((system) => ({
  system,
  meter: new Meter(system.programs),
  leader: new Meter(system.programs.slice(0, 1)),
}));
const sampling = setInterval(() => meters.map(({ meter }) => meter.sample()), 250);
await sleep(options.seconds * 1000);
clearInterval(sampling);
const measured = meters.map(({ system, meter, leader }) => ({
  system,
  usage: { ...meter.read(), leaderCores: leader.read().cores },
}));
const counts = await takeCounts();

/** Sends commands at a fixed rate, without waiting for earlier ones to be answered. */
async function timeCommands({ timeCommand }: System): Promise<Acks> {
  const timings: Promise<number>[] = [];
  for (let sent = 0; timeCommand && sent < options.commands * COMMANDS_A_SECOND; sent++) {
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

// Commands are sent after CPU and memory have been measured, since the peers are asked nothing.
say(`sending /gpu-waste for ${options.commands} s`);
const acks = await Promise.all(systems.map(timeCommands));
const results: Result[] = [];
for (const [at, { system, usage }] of measured.entries()) {
  let findings: Flagged[] = [];
  // A short run may end before the first evaluation.
  await soon(async () => {
    findings = await system.findings();
    return site.missedAmong(findings).length === 0;
  });
  const { delivered = 0, failed = 0, slowest = 0 } = counts[system.name] ?? {};
  results.push({
    system: system.name,
    ...usage,
    ...acks[at],
    lostItsLeader: (await system.hasKeptItsLeader?.()) === false,
    deliveredShare: delivered / ((site.nodes.length * options.seconds) / REPORT_SECONDS),
    failed,
    slowestAnswer: slowest,
    diskBytes: diskBytes(join(root, system.name)),
    planted: site.planted().length,
    missed: site.missedAmong(findings),
    jobsFlagged: new Set(findings.map(({ id }) => id)).size,
  });
}

const rounded = (value: number, digits = 0): number | string => (value ? Number(value.toFixed(digits)) : '');
const rowOf = (result: Result): object => ({
  cores: rounded(result.cores, 3),
  'leader cores': rounded(result.leaderCores, 3),
  'own MB': rounded(result.ownBytes / 1e6),
  'mapped MB': rounded(result.mappedBytes / 1e6),
  'disk MB': rounded(result.diskBytes / 1e6),
  'ack median/p99/worst ms': result.ackWorst
    ? [result.ackMedian, result.ackP99, result.ackWorst].map((time) => time?.toFixed(0)).join('/')
    : '',
  'reports %': rounded(100 * result.deliveredShare),
  'slowest s': rounded(result.slowestAnswer, 1),
  planted: `${result.planted - result.missed.length}/${result.planted}`,
  flagged: result.jobsFlagged,
});
if (options.json) console.log(JSON.stringify(results));
else {
  console.log(`${shape.gpus} GPUs, ${shape.jobs} jobs, ${options.seconds} s; ${hardware()}`);
  console.table(Object.fromEntries(results.map((result) => [result.system, rowOf(result)])));
}
const unsound = results.filter((result) => result.missed.length > 0 || result.failed > 0 || result.lostItsLeader);
for (const { system, failed, missed, lostItsLeader } of unsound) {
  if (lostItsLeader) console.error(`${system} lost its leader during the run`);
  const failures = JSON.stringify(counts[system]?.failures);
  console.error(`${system} refused ${failed} reports ${failures}, and missed ${JSON.stringify(missed.slice(0, 10))}`);
  for (const { output } of systems.find(({ name }) => name === system)?.programs ?? []) console.error(output);
}
if (options.profile) for (const { programs } of systems) await programs[0]?.stop();
process.exit(unsound.length > 0 ? 1 : 0);
