import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import type { Program } from '../shared/processes.js';

const REPORT_USAGE =
  'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';

export interface Timed {
  wallSeconds: number;
  cpuSeconds: number;
  /** With a core for each thread, the command could take no less than this. */
  busiestThreadSeconds: number;
  prometheusCpuSeconds: number;
  peakBytes: number;
  output: string;
}

/** The most CPU time that any one thread of a process has had so far. It is 0 if one ends while this looks. */
function busiestThreadSeconds(pid: number | undefined): number {
  const nanosecondsOf = (thread: string): number =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10);
  try {
    return Math.max(...readdirSync(`/proc/${pid}/task`).map(nanosecondsOf)) / 1e9;
  } catch {
    return 0;
  }
}

/** Runs a script of Node's to its end. It inherits no proxy, token or REDIS_URL. */
export async function timeCommand(args: readonly string[], prometheus: Program): Promise<Timed> {
  const start = { at: performance.now(), ...prometheus.usage() };
  const options = { env: { TZ: 'UTC' }, maxBuffer: 2 ** 30 };
  const running = promisify(execFile)(process.execPath, ['--import', REPORT_USAGE, ...args], options);
  let busiest = 0;
  const sampling = setInterval(() => (busiest = Math.max(busiest, busiestThreadSeconds(running.child.pid))), 100);
  const { stdout, stderr } = await running.finally(() => clearInterval(sampling));
  const usage: NodeJS.ResourceUsage = JSON.parse(stderr.trimEnd().split('\n').at(-1) ?? '');
  return {
    wallSeconds: (performance.now() - start.at) / 1000,
    cpuSeconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6,
    busiestThreadSeconds: busiest,
    prometheusCpuSeconds: prometheus.usage().cpuSeconds - start.cpuSeconds,
    peakBytes: usage.maxRSS * 1024,
    output: stdout,
  };
}
