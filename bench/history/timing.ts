import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Program } from '../shared/processes.js';

const REPORT_USAGE =
  'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';

export interface Timed {
  wallSeconds: number;
  cpuSeconds: number;
  prometheusCpuSeconds: number;
  peakBytes: number;
  output: string;
}

/** Runs a script of Node's to its end. It inherits no proxy, token or REDIS_URL. */
export async function timeCommand(args: readonly string[], prometheus: Program): Promise<Timed> {
  const start = { at: performance.now(), ...prometheus.usage() };
  const options = { env: { TZ: 'UTC' }, maxBuffer: 2 ** 30 };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ['--import', REPORT_USAGE, ...args], options);
  const usage: NodeJS.ResourceUsage = JSON.parse(stderr.trimEnd().split('\n').at(-1) ?? '');
  return {
    wallSeconds: (performance.now() - start.at) / 1000,
    cpuSeconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6,
    prometheusCpuSeconds: prometheus.usage().cpuSeconds - start.cpuSeconds,
    peakBytes: usage.maxRSS * 1024,
    output: stdout,
  };
}
