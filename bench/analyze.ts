// Writes a large nvidia-smi log and measures `gpu-waste analyze` on it, in release 1.0.0 and in this build.
// Usage: npm run bench:analyze -- [megabytes]
import { spawnSync } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Result } from '../src/cli/analyze/result.js';
import { builtProgram } from './shared/built.js';
import { positiveInteger } from './shared/options.js';
import { hardware } from './shared/processes.js';
import { builtRelease } from './shared/release.js';

const GPUS = 8;
const START = Date.UTC(2025, 0, 1);
const MEMORY_LIMIT_MB = 200;
const HEADER =
  'timestamp, index, name, utilization.gpu [%], utilization.memory [%], memory.used [MiB], memory.total [MiB], power.draw [W]\n';
const REPORT_USAGE =
  'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';

/** The last GPU is idle, so that the run has something to find. */
function poll(second: number): string {
  const time = new Date(START + second * 1000).toISOString().replaceAll('-', '/').replace('T', ' ').slice(0, -1);
  return Array.from({ length: GPUS }, (_, gpu) => {
    const noise = (second * 31 + gpu * 17) % 9;
    const [duty, memory, watts] = gpu === GPUS - 1 ? [0, 4, 70 + noise] : [92 + noise, 61_000 + noise, 610 + noise * 7];
    return `${time}, ${gpu}, NVIDIA H100 80GB HBM3, ${duty} %, ${duty >> 1} %, ${memory} MiB, 81559 MiB, ${watts}.25 W\n`;
  }).join('');
}

/** Returns how many seconds the log covers. */
function writeLog(path: string, bytes: number): number {
  const file = openSync(path, 'w');
  let seconds = 0;
  for (let written = writeSync(file, HEADER); written < bytes; ) {
    written += writeSync(file, Array.from({ length: 100 }, () => poll(seconds++)).join(''));
  }
  closeSync(file);
  return seconds;
}

function measure(program: string, log: string, rows: number): { cpuSeconds: number; peakMegabytes: number } {
  const args = ['--import', REPORT_USAGE, program, 'analyze', log, '--json'];
  const run = spawnSync(process.execPath, args, { encoding: 'utf8', env: { TZ: 'UTC' } });
  if (run.status !== 0) throw new Error(run.stderr);

  const { devices, findings }: Result = JSON.parse(run.stdout);
  const read = devices.reduce((sum, { samples }) => sum + samples, 0);
  if (read !== rows) throw new Error(`${program} read ${read} of ${rows} rows`);
  if (!findings.some(({ rule }) => rule === 'idle-siblings')) throw new Error(`${program} did not find the idle GPU`);

  const { userCPUTime, systemCPUTime, maxRSS }: NodeJS.ResourceUsage = JSON.parse(run.stderr);
  return { cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, peakMegabytes: (maxRSS * 1024) / 1e6 };
}

const megabytes = positiveInteger(process.argv[2] ?? '1000');
const release = builtRelease();
const folder = mkdtempSync(join(tmpdir(), 'gpu-waste-bench-'));
try {
  const log = join(folder, 'gpu.csv');
  const seconds = writeLog(log, megabytes * 1e6);
  const rows = seconds * GPUS;
  const [before, now] = [measure(release, log, rows), measure(builtProgram, log, rows)];
  console.log(hardware());
  console.log(`log:         ${megabytes} MB, ${rows} rows, ${(seconds / 86_400).toFixed(1)} days of ${GPUS} GPUs`);
  console.log(`CPU time:    ${now.cpuSeconds.toFixed(1)} s`);
  console.log(`peak memory: ${now.peakMegabytes.toFixed(0)} MB (target: under ${MEMORY_LIMIT_MB})`);
  console.log(`1.0.0:       ${before.cpuSeconds.toFixed(1)} s, ${before.peakMegabytes.toFixed(0)} MB`);
  console.log(`speed:       ${(before.cpuSeconds / now.cpuSeconds).toFixed(1)} times that of 1.0.0`);
} finally {
  rmSync(folder, { recursive: true });
}
