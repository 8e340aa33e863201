import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterEachFile } from './cleanup.js';

export { freePort } from '../../bench/shared/free-port.js';

export const projectFile = (path = '') => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const builtProgram = projectFile(`${process.env.GPU_WASTE_DIST ?? 'dist'}/cli/main.js`);

/** Only PATH is inherited, so that no proxy, token or Redis of the developer's is ever used. */
export const cleanEnv = (extra = {}) => ({ PATH: process.env.PATH, ...extra });

export function runProgram(args: string[], { input = undefined, env = {}, cwd = undefined } = {}) {
  if (!existsSync(builtProgram)) throw new Error('the program is not built; run npm run build, or use npm test');
  return spawnSync(process.execPath, [builtProgram, ...args], {
    encoding: 'utf8',
    env: cleanEnv(env),
    input,
    cwd,
    timeout: 55_000,
    maxBuffer: 64 << 20,
  });
}

/** The arguments with which Node.js runs one of the benchmarks. */
export const benchmark = (name: string) => ['--import', 'tsx', projectFile(`bench/${name}.ts`)];

const folders: string[] = [];
afterEachFile(() => {
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
});

export function tempFolder() {
  folders.push(mkdtempSync(join(tmpdir(), 'gpu-waste-')));
  return folders.at(-1)!;
}
