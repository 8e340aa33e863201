import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import type { AddressInfo, Server } from 'node:net';
import { cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { freePort } from './free-port.js';

const START_MILLISECONDS = 5 * 60_000;
const TICKS_IN_SECOND = Number(execFileSync('getconf', ['CLK_TCK']));

interface Usage {
  cpuSeconds: number;
  ownBytes: number;
  /** Memory that maps files, which the kernel can take back. */
  mappedBytes: number;
}

const alive = new Set<Program>();
process.on('exit', () => {
  for (const { child } of alive) child.kill('SIGKILL');
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

export const hardware = (): string =>
  `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;

/** It is removed when the benchmark ends, after the programs that write to it have been killed. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'gpu-waste-bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export const diskBytes = (folder: string): number =>
  1024 * Number.parseInt(execFileSync('du', ['-sk', folder], { encoding: 'utf8' }), 10);

/** The command that runs a helper script, whose own CPU time and memory are not measured. */
export const withTsx = (script: URL): string[] => [
  process.execPath,
  '--import',
  import.meta.resolve('tsx'),
  fileURLToPath(script),
];

/** Starts listening on a free port of the loopback interface, and resolves to the port. */
export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** A child process, which is killed when the benchmark ends. It inherits no proxy, token or REDIS_URL. */
export class Program {
  readonly child: ChildProcessWithoutNullStreams;
  private readonly name: string;
  private readonly exited: Promise<number | null>;
  /** The end of what it has printed. */
  output = '';

  constructor([program = '', ...args]: readonly string[], env: NodeJS.ProcessEnv = {}) {
    this.name = [program, ...args.slice(0, 3)].join(' ');
    this.child = spawn(program, args, { env: { PATH: process.env.PATH, ...env } });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.on('data', (text) => (this.output = (this.output + text).slice(-4000)));
    }
    this.child.on(
      'error',
      ({ code, message }: NodeJS.ErrnoException) => (this.output = code === 'ENOENT' ? 'it is not installed' : message),
    );
    alive.add(this);
    this.exited = new Promise<number | null>((resolve) => this.child.on('close', resolve)).finally(() =>
      alive.delete(this),
    );
  }

  /** Resolves to what it printed. */
  async finished(): Promise<string> {
    if ((await this.exited) !== 0) throw this.failure();
    return this.output;
  }

  async answering(url: string): Promise<this> {
    return this.until(async () => (await fetch(url).catch(() => undefined))?.ok === true);
  }

  async until(isReady: (output: string) => boolean | Promise<boolean>): Promise<this> {
    for (const deadline = Date.now() + START_MILLISECONDS; !(await isReady(this.output)); await sleep(100)) {
      if (!alive.has(this) || Date.now() > deadline) throw this.failure();
    }
    return this;
  }

  async stop(): Promise<void> {
    this.child.kill('SIGTERM');
    await this.finished();
  }

  /** CPU time includes the children that it has waited for, such as Redis's rewriters of its log. */
  usage(): Usage {
    if (!alive.has(this)) throw this.failure();
    const read = (file: string): string => readFileSync(`/proc/${this.child.pid}/${file}`, 'utf8');
    const ticks = read('stat')
      .replace(/^.*\) /, '')
      .split(' ')
      .slice(11, 15);
    const status = read('status');
    const bytes = (field: string): number => 1024 * Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]);
    return {
      cpuSeconds: ticks.reduce((sum, count) => sum + Number(count), 0) / TICKS_IN_SECOND,
      ownBytes: bytes('RssAnon') + bytes('RssShmem'),
      mappedBytes: bytes('RssFile'),
    };
  }

  private failure(): Error {
    return new Error(`${this.name} failed:\n${this.output}`);
  }
}

export async function startRedis(
  folder: string,
  flags: string[] = [],
): Promise<{ redis: Program; env: NodeJS.ProcessEnv }> {
  const port = await freePort();
  const where = ['--bind', '127.0.0.1', '--port', String(port), '--dir', folder];
  const redis = new Program(['redis-server', ...where, '--save', '', ...flags]);
  await redis.until((output) => /Ready to accept/.test(output));
  return { redis, env: { REDIS_URL: `redis://127.0.0.1:${port}` } };
}

/** The CPU time and peak memory of a system's programs together, from now on. Call `sample` often. */
export class Meter {
  private ownBytes = 0;
  private mappedBytes = 0;
  private readonly start: { cpuSeconds: number; at: number };

  constructor(private readonly programs: readonly Program[]) {
    this.start = { cpuSeconds: this.sample(), at: performance.now() };
  }

  /** Notes the memory in use, and returns the CPU seconds so far. */
  sample(): number {
    const usages = this.programs.map((program) => program.usage());
    const total = (key: keyof Usage): number => usages.reduce((sum, usage) => sum + usage[key], 0);
    this.ownBytes = Math.max(this.ownBytes, total('ownBytes'));
    this.mappedBytes = Math.max(this.mappedBytes, total('mappedBytes'));
    return total('cpuSeconds');
  }

  read(): { cores: number; ownBytes: number; mappedBytes: number } {
    const cores = (this.sample() - this.start.cpuSeconds) / ((performance.now() - this.start.at) / 1000);
    return { cores, ownBytes: this.ownBytes, mappedBytes: this.mappedBytes };
  }
}
