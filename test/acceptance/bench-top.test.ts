import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { lacksPrograms } from '../support/availability.js';
import { benchmark, cleanEnv } from '../support/program.js';

it.skipIf(lacksPrograms('redis-server'))('the benchmark of top still runs on both stores', () => {
  const args = [...benchmark('top'), '--jobs', '120', '--gpus', '8'];
  const env = cleanEnv({ GPU_WASTE_DIST: process.env.GPU_WASTE_DIST });
  expect(execFileSync(process.execPath, args, { env, encoding: 'utf8' })).toMatch(
    /^embedded, operator: wall.*\nembedded, researcher: wall.*\nredis, operator: wall.*\nredis, researcher: wall/m,
  );
});
