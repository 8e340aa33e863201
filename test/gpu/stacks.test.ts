import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { ranksOf } from '../../src/cli/profile/ranks.js';
import { verdictOn } from '../../src/cli/run/verdict.js';
import { parseFolded } from '../../src/engine/profiles/folded.js';
import { readStacks } from '../../src/engine/profiles/reading.js';
import { loadFrames } from '../../src/inputs/profiles/frames.js';
import { HEALTHY, PLANTED } from '../profiles/programs.js';
import { projectFile, tempFolder } from '../support/program.js';
import { verdictProblems } from './checks.js';
import { recording, resultOf, textOf } from './recordings.js';

const table = loadFrames();

describe("a workload's stacks, with its duty on a real card", () => {
  async function judged(name) {
    const log = recording(`workloads/${name}.jsonl`);
    const { duty } = (await resultOf(log)).devices[0].mean;
    const ranks = ranksOf([parseFolded(textOf(`workloads/${name}.stacks`))], table);
    const reading = readStacks(
      ranks.map((rank) => ({ ...rank, duty })),
      table,
    );
    const { findings } = await resultOf(log, { reading });
    return { blamed: reading.hotspots.filter(({ share }) => share > 0.2), cause: findings[0]?.cause };
  }

  it.each([
    'gpt_bf16',
    'resnet_default_precision',
    'decode_in_graph',
    'heat_stencil',
    'sorted_keys',
    'llama_with_adapters',
    'bert_fp16',
    'jax_compiled',
    'gravity_in_fp32',
    'gpt_saved_in_background',
    'server_under_load',
  ])('blame no line of %s for waiting on a busy GPU', async (name) => {
    expect(await judged(name)).toEqual({ blamed: [], cause: undefined });
  });

  it.each([
    ['resnet_no_workers', 'Photos.__getitem__', 'data-loader'],
    ['resnet_one_worker', 'Photos.__getitem__', 'data-loader'],
    ['trainer_with_metrics_port', 'Photos.__getitem__', 'data-loader'],
    ['writing_checkpoint', 'writing_checkpoint', 'checkpoints'],
    ['gpt_between_sleeps', 'gpt_between_sleeps', 'slow-step'],
    ['vit_saved_every_step', 'vit_saved_every_step', 'checkpoints'],
    ['policy_with_cpu_environments', 'policy_with_cpu_environments', 'slow-step'],
    ['gpt_offloaded', 'gpt_offloaded', 'host-copies'],
    ['resnet_on_large_frames', 'train_resnet', 'host-copies'],
    ['llama_under_accelerate', undefined, 'host-copies'],
    ['gpt_one_short_sequence', undefined, 'kernel-launches'],
  ])('of %s blame %s, for %s', async (name, where, expected) => {
    const { blamed, cause } = await judged(name);
    expect([blamed[0]?.function, cause]).toEqual([where, expected]);
  });
});

describe('what gpu-waste run gathered on a real card', () => {
  afterEach(() => vi.useRealTimers());

  async function replayed(name) {
    const { startedAt, seconds, windows } = JSON.parse(textOf(`runs/${name}.json`));
    // The run is moved to a later time and to this folder, so that the programs' source counts as unchanged.
    const later = Date.now() - startedAt;
    vi.useFakeTimers({ toFake: ['Date'], now: startedAt + later + 1000 * seconds });
    const watched = {
      startedAt: startedAt + later,
      seconds,
      log: recording(`runs/${name}.jsonl`),
      hasRecorder: true,
      windows: windows.map(({ from, stacks }) => ({
        from: from + later / 1000,
        stacks: parseFolded(stacks.replaceAll('/srv/job', projectFile('test/profiles/programs'))),
      })),
    };
    const result = join(tempFolder(), 'result.json');
    const text = await verdictOn(watched, { result });
    return { text, result: JSON.parse(readFileSync(result, 'utf8')) };
  }

  // Ranks that share a card are not healthy, so that program needs two.
  const programs = [...PLANTED, ...HEALTHY].filter(({ name }) => name !== 'healthy_ranks');

  it.each(programs)('gives the right line and cause for $name', async (program) => {
    expect(verdictProblems(program, (await replayed(program.name)).result)).toEqual([]);
  });

  it('gives a line the samples that were torn off it as its generators yielded', async () => {
    const { result } = await replayed('trainer_slow_callback');
    expect(result.profile.hotspots[0].share).toBeGreaterThan(0.85);
  });

  it('takes neither the imports nor a steady 5% of duty for long gaps', async () => {
    const { text, result } = await replayed('decode_in_workers');
    expect(text).toMatch(/The first \d+ s include its start-up, and are not judged/);
    expect(text).not.toMatch(/gaps of about \d+(\.\d)? s/);
    expect(result.analysis.findings[0].fromSecond).toBeGreaterThan(8);
  });
});
