// Fills a real Prometheus with a simulated site's past, and times `backtest` and `import` on it beside older builds.
// Usage: npm run bench:history -- [--gpus 256] [--days 1] [--interval 30] [--only backtest,import] [--threads 2,8] [--json]
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { program } from 'commander';
import { alignColumns } from '../src/util/format.js';
import { DAY, HOUR } from '../src/util/time.js';
import { Site } from './fleet/site.js';
import { filledPrometheus } from './history/prometheus.js';
import { type Timed, timeCommand } from './history/timing.js';
import { builtProgram } from './shared/built.js';
import { positiveInteger, someOf } from './shared/options.js';
import { hardware } from './shared/processes.js';
import { builtRelease } from './shared/release.js';

const GPUS_IN_JOB = 4;
/** Release 1.0.0 has no `import`. This is the last commit in which it read history sample by sample. */
const FIRST_IMPORT = '97e3647';
const COMPARISONS = ['backtest', 'hours', 'import'] as const;

const positiveIntegers = (list: string): number[] => list.split(',').map((count) => positiveInteger(count));

const options = program
  .option('--gpus <count>', 'GPUs of the site, in jobs of four', positiveInteger, 256)
  .option('--days <count>', 'days of history', positiveInteger, 1)
  .option('--interval <seconds>', 'time between scrapes', positiveInteger, 30)
  .option('--only <names>', `some of ${COMPARISONS.join(', ')}`, someOf(COMPARISONS), [...COMPARISONS])
  .option('--threads <counts>', 'also run the backtest with each of these numbers of threads', positiveIntegers, [])
  .option('--no-remote-read', 'make this build use queries, as it must with Thanos or VictoriaMetrics')
  .option('--json', 'print JSON')
  .parse()
  .opts<{
    gpus: number;
    days: number;
    interval: number;
    only: (typeof COMPARISONS)[number][];
    threads: number[];
    remoteRead: boolean;
    json?: boolean;
  }>();

const { gpus, days, interval } = options;
// An import leaves out the last hours, which a running service may yet be told of.
const to = (Math.floor(Date.now() / 1000 / DAY) - 1) * DAY;
const from = to - days * DAY;
const period = [from, to - DAY].map((time) => new Date(time * 1000).toISOString().slice(0, 10)).join('..');
const site = new Site({ gpus, jobs: gpus / GPUS_IN_JOB, epoch: from + 3 * HOUR });
const folder = mkdtempSync(join(tmpdir(), 'gpu-waste-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
const { prometheus, url } = await filledPrometheus(folder, site, { from, to, interval });

/** Each command gets a config with an empty store. */
function run(main: string, args: string[]): Promise<Timed> {
  const dataDir = mkdtempSync(join(folder, 'data-'));
  const source = { url, ...(main === builtProgram && { remoteRead: options.remoteRead }) };
  writeFileSync(`${dataDir}.yaml`, JSON.stringify({ dataDir, sources: { prometheus: [source] } }));
  return timeCommand([main, ...args, '--config', `${dataDir}.yaml`], prometheus);
}

function checkPlanted({ output }: Timed): void {
  const { messages }: { messages: { job: string; rule: string }[] } = JSON.parse(output);
  const [missed] = site.missedAmong(messages.map(({ job, rule }) => ({ id: job, rule })));
  if (missed) throw new Error(`a backtest has no message about ${missed.rule} for the planted job ${missed.id}`);
}

/** The jobs, and the GPU-hours that they held and wasted. */
function importedBy({ output }: Timed): string {
  const [sentence, held] = /.* held ([\d,]+) GPU-hours.*/.exec(output) ?? [];
  const isWhole = Math.abs(Number(held?.replaceAll(',', '')) / (gpus * days * 24) - 1) < 0.01;
  if (!sentence || !isWhole) throw new Error(`an import lacks some of the history:\n${output}`);
  return sentence;
}

function toldIn({ output }: Timed): string {
  const { messages, heldBack, oncall }: Record<string, unknown> = JSON.parse(output);
  return JSON.stringify([messages, heldBack, oncall]);
}

type Comparison = Record<'command' | 'against', string> & Record<'before' | 'now', Timed>;

const comparisons: Record<(typeof COMPARISONS)[number], () => Promise<Comparison[]>> = {
  async backtest() {
    const args = ['backtest', '--period', period, '--json'];
    const before = await run(builtRelease(), args);
    checkPlanted(before);
    const timings: Comparison[] = [];
    for (const flags of [[], ...options.threads.map((count) => ['--threads', `${count}`])]) {
      const now = await run(builtProgram, [...args, ...flags]);
      checkPlanted(now);
      if (toldIn(now) !== toldIn(timings[0]?.now ?? now)) throw new Error(`${flags.join(' ')} changes the messages`);
      timings.push({ command: ['backtest', ...flags].join(' '), against: 'backtest of 1.0.0', before, now });
    }
    return timings;
  },
  /** `baseline` is the nearest that 1.0.0 has to an import: it sums the same hours, runs no rules, and stores no jobs. */
  async hours() {
    const file = join(folder, 'baseline.json');
    const before = await run(builtRelease(), ['baseline', period, '--output', file]);
    const now = await run(builtProgram, ['import', period, '--no-sacct', '--no-causes']);
    const { idle, hollow } = JSON.parse(readFileSync(file, 'utf8')).gpuHours;
    const wasted = Number(/wasted ([\d,]+)/.exec(importedBy(now))?.[1]?.replaceAll(',', ''));
    if (!(Math.abs(wasted / (idle + hollow) - 1) < 0.01))
      throw new Error('the import and the baseline differ in waste');
    return [{ command: 'import --no-causes', against: 'baseline of 1.0.0', before, now }];
  },
  async import() {
    const args = ['import', period, '--no-sacct'];
    const [before, now] = [await run(builtRelease(FIRST_IMPORT), args), await run(builtProgram, args)];
    if (importedBy(before) !== importedBy(now)) throw new Error(`the imports differ:\n${before.output}\n${now.output}`);
    return [{ command: 'import', against: `import of ${FIRST_IMPORT}`, before, now }];
  },
};

const compared: Comparison[] = [];
for (const name of options.only) compared.push(...(await comparisons[name]()));
await prometheus.stop();

const results = compared.map((comparison) => {
  const {
    before: { output: _before, ...before },
    now: { output: _now, ...now },
    ...names
  } = comparison;
  const withServer = (timed: typeof now): number => timed.cpuSeconds + timed.prometheusCpuSeconds;
  const timesFaster = {
    wall: before.wallSeconds / now.wallSeconds,
    cpu: before.cpuSeconds / now.cpuSeconds,
    cpuWithPrometheus: withServer(before) / withServer(now),
  };
  return { ...names, before, now, timesFaster };
});

if (options.json) {
  const { remoteRead } = options;
  console.log(JSON.stringify({ hardware: hardware(), gpus, days, interval, remoteRead, results }, undefined, 2));
} else {
  const rows = results.flatMap(({ command, against, before, now, timesFaster }, at) => {
    const cells = (timed: typeof now): string[] => [
      ...[timed.wallSeconds, timed.cpuSeconds, timed.busiestThreadSeconds, timed.prometheusCpuSeconds].map(
        (seconds) => `${seconds.toFixed(1)} s`,
      ),
      `${(timed.peakBytes / 1e6).toFixed(0)} MB`,
    ];
    const ratios = Object.values(timesFaster).map((ratio) => ratio.toFixed(1));
    return [
      ...(results[at - 1]?.against === against ? [] : [[against, ...cells(before)]]),
      [command, ...cells(now), `${ratios[0]} by wall, ${ratios[1]} by CPU, ${ratios[2]} with Prometheus's`],
    ];
  });
  console.log(`${hardware()}\n${gpus} simulated GPUs for ${days * 24} h, scraped every ${interval} s\n`);
  console.log(
    alignColumns([['', 'Wall', 'CPU', 'Busiest thread', 'Prometheus', 'Memory', 'Times faster'], ...rows]).join('\n'),
  );
}
