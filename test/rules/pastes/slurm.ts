import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { tempFolder } from '../../support/program.js';
import { eventually } from '../../support/prometheus.js';
import { lacksSlurm, startSlurm } from '../../support/slurm.js';
import { factsInCase, lazily, pasteTests } from './paste.js';
import { lacksFrameworks } from './python.js';
import { FOUR_RANKS, project, ranksIn } from './shell.js';

const WITH_MEMORY = ['SelectTypeParameters=CR_CPU_Memory', 'DefMemPerCPU=1024', 'NodeName=DEFAULT RealMemory=65536'];
const cluster = lazily(() => startSlurm({ settings: WITH_MEMORY }));

async function submit(lines: string[], ...flags: string[]) {
  const script = join(tempFolder(), 'job.sh');
  writeFileSync(script, ['#!/bin/bash', '#SBATCH --output=/dev/null', ...lines, ''].join('\n'));
  return (await cluster()).run(['sbatch', '--parsable', ...flags, script]);
}

/** What Slurm gives a batch script with these lines, as scontrol describes it. */
async function allocationFor(...lines: string[]) {
  const { run, becomes, cancelAll } = await cluster();
  const id = await submit([...lines, 'sleep 600']);
  await becomes(id, 'RUNNING');
  const description = await run(['scontrol', '--details', 'show', 'job', id]);
  await cancelAll();
  return description;
}

/** A second job waits beside the greedy request although three GPUs are free, and runs beside the fixed one. */
async function expectRoomOnlyAfter(greedy: string, fixed: string, given: RegExp) {
  const { run, becomes, cancelAll } = await cluster();
  for (const request of [greedy, fixed]) {
    const first = await submit(['#SBATCH --nodelist=n1 --gres=gpu:1', request, 'sleep 600']);
    await becomes(first, 'RUNNING');
    const second = await submit(['#SBATCH --nodelist=n1 --gres=gpu:1', 'sleep 600']);
    if (request === greedy)
      await eventually(async () => expect(await run(['squeue', '-hj', second, '-o%r'])).toBe('Resources'));
    else await becomes(second, 'RUNNING');
    const description = await run(['scontrol', 'show', 'job', first]);
    await cancelAll();
    if (request === fixed) expect(description).toMatch(given);
  }
}

export const slurm = pasteTests(
  lazily(() => lacksSlurm() || lacksFrameworks()),
  {
    async more_cores(paste) {
      expect(await allocationFor('#SBATCH --gres=gpu:2', paste())).toMatch(/\bNumCPUs=12\b/);
      const beside = submit(['#SBATCH --gres=gpu:2 --cpus-per-task=2', paste(), 'true']);
      await expect(beside).rejects.toThrow(/mutually exclusive/);
    },
    fewer_cores: (paste) =>
      expectRoomOnlyAfter('#SBATCH --cpus-per-task=16', paste({ 'stranded.coresPerGpu': 4 }), /\bNumCPUs=4\b/),
    less_memory: (paste) =>
      expectRoomOnlyAfter('#SBATCH --mem=64G', paste({ 'stranded.gibibytesPerPod': 16 }), /\bmem=16G\b/),
    async fewer_gpus(paste) {
      expect(await allocationFor(paste())).toMatch(/NumNodes=1 .*GRES=gpu:a100:1\(/s);
    },
    async smaller_gpu(paste) {
      const gpus = [
        { signals: { duty: 0.92, smActive: 0.15, dramActive: 0.1, memoryUsedBytes: 6e9 } },
        { nodes: ['small01'], model: 'NVIDIA A100-SXM4-40GB', job: null, signals: { duty: 0 } },
      ];
      const facts = await factsInCase({ schedule: { scheduler: 'slurm' }, gpus }, 'memory-overreserved');
      expect(await allocationFor(paste(facts))).toMatch(/TresPerNode=gres.gpu:a100:1\b/);
    },
    async exclude(paste) {
      expect(await allocationFor(paste({ 'odd.node': 'n1' }))).toMatch(/ExcNodeList=n1\s+NodeList=n2\b/);
    },
    async scancel(paste) {
      const { run, start, states, cancelAll } = await cluster();
      await cancelAll();
      const [idle, other] = [await start(['--gres=gpu:1']), await start(['--gres=gpu:1'])];
      await run(['sh', '-c', paste({ 'job.id': idle })], 'daemon');
      const after = await states();
      await cancelAll();
      expect(after).toMatchObject({ [idle]: expect.stringMatching(/CANCELLED|COMPLETING/), [other]: 'RUNNING' });
    },
    async torchrun(paste) {
      const { folder, PATH } = project();
      const request = `#SBATCH --nodes=2 --ntasks-per-node=1 --gres=gpu:2 --chdir=${folder} --output=log`;
      // Slurm ends a job that hangs, so that the failure shows its log and not only the test's timeout.
      const limits = ['--wait', '--time=2', '--deadline=now+3minutes'];
      const failure = await submit([request, `export PATH="${PATH}"`, paste()], ...limits).then(() => '', String);
      const log = readFileSync(join(folder, 'log'), 'utf8');
      expect([failure, ranksIn(log)], log).toEqual(['', FOUR_RANKS]);
    },
  },
);
