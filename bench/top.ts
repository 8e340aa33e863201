// Measures how long the service takes to answer `top 30d`, over a month of history and a live fleet, on each store.
// npm run bench:top -- [--jobs 1000000] [--gpus 16384] [--owners 2000] [--history FOLDER] [--json]
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command, Option } from 'commander';
import { workloadKey } from '../src/engine/jobs/identity.js';
import { type ReportBody, reportBodySchema } from '../src/engine/telemetry/report.js';
import { emptyTotals, type Totals, type UsageRecord } from '../src/engine/usage/totals.js';
import type { JobSummary } from '../src/engine/views.js';
import { recordSealed } from '../src/reporting/ledger/record.js';
import type { Answer } from '../src/reporting/render/answer.js';
import { type Config, configSchema } from '../src/server/config.js';
import { type Service, startService } from '../src/server/service.js';
import { tuneV8, watchHeap } from '../src/server/v8-settings.js';
import { openStore } from '../src/store/open.js';
import { type Change, PAGE } from '../src/store/store.js';
import { silentLog } from '../src/util/log.js';
import { median } from '../src/util/statistics.js';
import { HOUR, ManualClock, MINUTE } from '../src/util/time.js';
import { rerunCompiled } from './shared/built.js';
import { positiveInteger } from './shared/options.js';
import { hardware, startRedis } from './shared/processes.js';

rerunCompiled(import.meta.url);

interface Options extends Record<'jobs' | 'gpus' | 'owners', number> {
  history?: string;
  json?: boolean;
  measure?: string;
}

const options = new Command('bench:top')
  .option('--jobs <count>', 'how many jobs ended in the month', positiveInteger, 1_000_000)
  .option('--gpus <count>', 'the size of the live fleet', positiveInteger, 16_384)
  .option('--owners <count>', 'how many people own the jobs', positiveInteger, 2000)
  .option('--history <folder>', 'keep the month here, so that a later run of the same size need not write it again')
  .option('--json', 'print the results as JSON')
  .addOption(new Option('--measure <json>').hideHelp())
  .parse()
  .opts<Options>();
const { jobs: JOBS, gpus: GPUS, owners: OWNERS } = options;
const END = Date.UTC(2026, 2, 31, 12) / 1000;
const HOURS = 30 * 24;
const LIVE_MINUTES = 65;
/** A checkpoint outdates the sums that answers share, so the first answer after one is timed apart. */
const ROUNDS = { betweenCheckpoints: 9, afterCheckpoint: 5 };
const TRIAL_MINUTES = LIVE_MINUTES + 5 * (ROUNDS.afterCheckpoint + 1);
const MODELS = ['H100', 'A100', 'L40S'];
const CAUSES = [undefined, undefined, undefined, undefined, 'idle-gpus', 'input-starvation', 'low-sm-activity'];

let seed = 1;
function pick(count: number): number {
  seed = (seed * 48271) % 2147483647;
  return seed % count;
}

// Owners, cards and causes are drawn evenly, which makes more rows a day than a real site has.
function endedJob(number: number, endedAt: number): { usageRecords: UsageRecord[]; summary: JobSummary } {
  const owner = pick(OWNERS);
  const startedAt = endedAt - 3 * HOUR;
  const names = { id: `${number}`, user: `user${owner}`, name: `${'abcdefgh'[pick(8)]}-train-${number}` };
  const identity = { ...names, scheduler: 'slurm' as const, startedAt };
  const job = {
    ...names,
    key: `lab/${number}`,
    cluster: 'lab',
    team: `team${owner % 100}`,
    workload: workloadKey('lab', identity),
  };
  const [gpus, model, cause] = [2 ** pick(4), MODELS[pick(3)] as string, CAUSES[pick(7)]];
  const idle = (gpus * pick(1000)) / 1000;
  const totalsOf = (hours: number): Totals => ({ ...emptyTotals(), idle: idle * hours, useful: (gpus - idle) * hours });
  const usageRecords = [0, 1, 2].map(
    (step): UsageRecord => ({
      ...{ cluster: 'lab', model, nodeType: `8 × ${model}`, job, cause },
      use: 'held',
      hour: startedAt + step * HOUR,
      totals: totalsOf(1),
    }),
  );
  const details = { ...identity, nodes: 1, imbalance: {}, findings: [] };
  return { usageRecords, summary: { ...job, ...details, gpus, model, endedAt, totals: totalsOf(3) } };
}

const configFor = (dataDir: string): Config =>
  configSchema.parse({ listen: '127.0.0.1:0', dataDir, ledger: { prices: { default: 2 } } });

/** The folder gets its name last, so that a run which was cut short leaves none. */
async function writeHistory(dataDir: string): Promise<void> {
  const config = configFor(`${dataDir}.unfinished`);
  rmSync(config.dataDir, { recursive: true, force: true });
  const store = await openStore(config, {}, silentLog);
  let number = 0;
  for (let hour = 6; hour <= HOURS; hour += 6) {
    const now = END - (HOURS - hour) * HOUR;
    const jobs: ReturnType<typeof endedJob>[] = [];
    while (number < (JOBS * hour) / HOURS) jobs.push(endedJob(++number, now - pick(6) * HOUR));
    const sealed = {
      usageRecords: jobs.flatMap((job) => job.usageRecords),
      finishedJobs: jobs.map((job) => job.summary),
    };
    await store.commit(await recordSealed(store, sealed, config.ledger, now));
  }
  await store.close();
  renameSync(config.dataDir, dataDir);
}

async function copyToRedis(config: Config, env: NodeJS.ProcessEnv): Promise<void> {
  const [from, to] = [await openStore(config, {}, silentLog), await openStore(config, env, silentLog)];
  for (const table of await from.tables()) {
    const batch: Change[] = [];
    for await (const [key, value] of from.scan(table))
      if (batch.push({ table, key, value }) === PAGE.entries) await to.commit(batch.splice(0));
    await to.commit(batch);
  }
  await Promise.all([from.close(), to.close()]);
}

function nodeBody(node: number, at: number, seconds: number): ReportBody {
  const devices = Array.from({ length: 8 }, (_, index) => {
    const job = 2 * node + (index >> 2);
    return {
      ...{ uuid: `GPU-${node}-${index}`, index, model: 'NVIDIA H100 80GB HBM3' },
      signals: { duty: 0.99, smActive: 0.5 + pick(40) / 100, tensorActive: 0.3, dramActive: 0.3 },
      job: { id: `live-${job}`, user: `user${job % OWNERS}`, team: `team${job % 100}`, name: 'train' },
    };
  });
  return reportBodySchema.parse({
    version: 1,
    cluster: 'lab',
    node: `gpu${node}`,
    reports: [{ at, seconds, devices }],
  });
}

async function runFleetFor(service: Service, clock: ManualClock, seconds: number): Promise<void> {
  clock.time += seconds;
  await Promise.all(Array.from({ length: GPUS / 8 }, (_, node) => service.submit(nodeBody(node, clock.time, seconds))));
  await service.tick();
}

/** An operator asks the HTTP API. A researcher, who sees only their own jobs, can ask only with Slack's command. */
const ASKERS = {
  async operator({ url }: Service): Promise<void> {
    const { sections } = (await (await fetch(`${url}/v1/answers/top?words=30d`)).json()) as Answer;
    if (sections.filter(({ table }) => table).length !== 5) throw new Error('the answer lacks a ranking');
  },
  async researcher({ messaging }: Service): Promise<void> {
    const text = await messaging.command('user0', 'top 30d');
    if (!text.includes('Your jobs') || !text.includes('Your workloads')) throw new Error(`no ranking in: ${text}`);
  },
};

interface Trial {
  asker: keyof typeof ASKERS;
  dataDir: string;
  env: NodeJS.ProcessEnv;
  startsAt: number;
}

type Milliseconds = Record<'first' | 'median' | 'worst' | 'afterCheckpoint', number>;
type Times = Record<'wall' | 'cpu', Milliseconds>;

function spreadOf(rounds: number[]): Milliseconds {
  const times = rounds.map(Math.round);
  return {
    first: times[0] ?? 0,
    median: median(times.slice(0, ROUNDS.betweenCheckpoints)),
    worst: Math.max(...times),
    afterCheckpoint: median(times.slice(ROUNDS.betweenCheckpoints)),
  };
}

async function measure({ asker, dataDir, env, startsAt }: Trial): Promise<Times> {
  tuneV8();
  const clock = new ManualClock(startsAt);
  const service = await startService({ config: configFor(dataDir), env, clock, log: silentLog, print() {} });
  watchHeap({ usesRedis: service.usesRedis });
  try {
    for (let minute = 0; minute < LIVE_MINUTES; minute += 5) await runFleetFor(service, clock, 5 * MINUTE);
    // This loads the benchmark's own HTTP client, whose start is none of the service's time.
    await (await fetch(`${service.url}/readyz`)).text();
    const [walls, cpus]: [number[], number[]] = [[], []];
    while (walls.length < ROUNDS.betweenCheckpoints + ROUNDS.afterCheckpoint) {
      await runFleetFor(service, clock, walls.length < ROUNDS.betweenCheckpoints ? 30 : 5 * MINUTE);
      const [wall, cpu] = [performance.now(), process.cpuUsage()];
      await ASKERS[asker](service);
      const { user, system } = process.cpuUsage(cpu);
      walls.push(performance.now() - wall);
      cpus.push((user + system) / 1000);
    }
    return { wall: spreadOf(walls), cpu: spreadOf(cpus) };
  } finally {
    await service.stop();
  }
}

/** Each trial has a process of its own, so that its first answer is the first that the service has ever given. */
function measureApart(trial: Trial): Times {
  const args = [fileURLToPath(import.meta.url), ...process.argv.slice(2), '--measure', JSON.stringify(trial)];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' })) as Times;
}

async function compare(): Promise<void> {
  const say = options.json ? console.error : console.log;
  say(`top 30d: ${JOBS} ended jobs of ${OWNERS} owners, ${GPUS} live GPUs; ${hardware()}`);
  const folder = mkdtempSync(join(tmpdir(), 'gpu-waste-bench-'));
  const [history, dataDir] = [join(options.history ?? folder, `${JOBS}-jobs-${OWNERS}-owners`), join(folder, 'data')];
  const { redis, env: redisEnv } = await startRedis(folder);
  try {
    if (!existsSync(history)) await writeHistory(history);
    cpSync(history, dataDir, { recursive: true });
    await copyToRedis(configFor(dataDir), redisEnv);
    const results: ({ store: string; asker: string } & Times)[] = [];
    const words = ({ first, median, worst, afterCheckpoint }: Milliseconds): string =>
      `first ${first} ms, median ${median} ms, worst ${worst} ms, after a checkpoint ${afterCheckpoint} ms`;
    for (const [store, env] of Object.entries({ embedded: {}, redis: redisEnv })) {
      for (const [at, asker] of (['operator', 'researcher'] as const).entries()) {
        const times = measureApart({ asker, dataDir, env, startsAt: END + at * TRIAL_MINUTES * MINUTE });
        results.push({ store, asker, ...times });
        say(`${store}, ${asker}: wall ${words(times.wall)}; service CPU ${words(times.cpu)}`);
      }
    }
    if (options.json) console.log(JSON.stringify(results));
  } finally {
    await redis.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

if (options.measure) console.log(JSON.stringify(await measure(JSON.parse(options.measure) as Trial)));
else await compare();
