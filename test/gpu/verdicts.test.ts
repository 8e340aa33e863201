import { describe, expect, it } from 'vitest';
import { composed, recording, resultOf, toldOf } from './recordings.js';

const HEALTHY = [
  'gpt_bf16',
  'gpt_tf32',
  'resnet_default_precision',
  'decode_in_graph',
  'heat_stencil',
  'fp64_products',
  'embedding_tables',
  'sorted_keys',
  'graph_messages',
  'llama_with_adapters',
  'llama_long_prompt',
  'llama_resident',
  'llama_streamed_ahead',
  'vit_fp16',
  'vit_with_prefetched_frames',
  'convnext_bf16',
  'mobilenet_bf16',
  'bert_fp16',
  'jax_compiled',
  'spectral_filter',
  'sparse_power_iteration',
  'nearest_neighbours',
  'gravity_in_fp32',
  'copies_within_the_card',
  'server_under_load',
  'gpt_saved_in_background',
  'gaussian_process_fp64',
  'gaussian_process_fp32',
  'gaussian_process_trained',
  'least_squares',
  'eigenvalues',
  'random_walks',
  'integer_hashes',
  'particle_pairs',
  'graph_convolutions',
  'image_filter',
  'cupy_cholesky',
  'fractal',
  't5_bf16',
  'whisper_bf16',
  'segmentation_bf16',
  'fp8_products',
  'int8_products',
  'generate_many_prompts',
  'resnet_many_images',
  'resnet_four_images_thrice_under_mps',
];

/** What the agent's readings alone must give. */
const WASTEFUL = {
  gpt_fp32: 'tensor-cores-unused/fp32',
  gpt_fp32_long: 'tensor-cores-unused/fp32',
  resnet_fp32: 'tensor-cores-unused/fp32',
  vit_fp32: 'tensor-cores-unused/fp32',
  bert_fp32: 'tensor-cores-unused/fp32',
  wide_mlp_fp32: 'tensor-cores-unused/fp32',
  llama_streamed_from_host: 'low-sm-activity/host-copies',
  llama_streamed_large_batch: 'low-sm-activity/host-copies',
  gpt_activations_on_host: 'low-sm-activity/host-copies',
  llama_under_accelerate: 'input-starvation/host-copies',
  gpt_offloaded: 'input-starvation/host-copies',
  resnet_on_large_frames: 'input-starvation/host-copies',
  resnet_no_workers: 'input-starvation/data-loader',
  resnet_one_worker: 'input-starvation/data-loader',
  resnet_fp32_few_workers: 'input-starvation/data-loader',
  trainer_with_metrics_port: 'input-starvation/data-loader',
  vit_saved_every_step: 'input-starvation/storage',
  bert_tokenised_in_loop: 'input-starvation/cpu-work',
  bert_one_sentence: 'input-starvation/kernel-launches',
  experts_in_python_loop: 'input-starvation/kernel-launches',
  generate_one_prompt: 'input-starvation/kernel-launches',
  mlp_eager: 'input-starvation/kernel-launches',
  neural_ode: 'input-starvation/kernel-launches',
  mlp_compiled: 'input-starvation/kernel-launches',
  // It launches kernels too slowly, but its optimiser's fill the SMs, so only its stacks show which work on the CPU it is.
  gpt_one_short_sequence: 'input-starvation/cpu-work',
  gpt_between_sleeps: 'input-starvation/unknown',
  lstm_between_sleeps: 'input-starvation/unknown',
  one_long_kernel: 'low-sm-activity/small-kernels',
  lstm_long_sequence: 'low-sm-activity/small-kernels',
  tiny_kernels_in_graph: 'low-sm-activity/small-kernels',
  resnet_one_image: 'low-sm-activity/small-kernels',
  mlp_eager_thrice: 'low-sm-activity/small-kernels',
  resnet_four_images: 'small-batch/unknown',
  resnet_four_images_thrice: 'small-batch/unknown',
  model_left_loaded: 'idle-gpus/unknown',
  bert_left_on_cpu: 'idle-gpus/cpu-work',
  // Its GPU is 1% busy.
  jax_not_compiled: 'idle-gpus/cpu-work',
};

const asItIs = (name, kind = 'jsonl') => toldOf(recording(`workloads/${name}.${kind}`));

describe('a job on a real card', () => {
  it.each(HEALTHY)('is left alone when it is %s', async (name) => {
    expect(await asItIs(name)).toEqual([]);
    expect(await asItIs(name, 'csv')).toEqual([]);
    expect(await toldOf(composed([[35, name]]))).toEqual([]);
  });

  it.each(Object.entries(WASTEFUL))('that is %s is told %s', async (name, told) => {
    expect(await asItIs(name)).toEqual([told]);
    expect(await toldOf(composed([[35, name]]))).toEqual([told]);
  });

  it.each(['llama_streamed_from_host', 'gpt_activations_on_host'])(
    'gets one finding for %s after an idle start',
    async (name) => {
      const log = composed([
        [3, 'model_left_loaded'],
        [45, name],
      ]);
      expect(await toldOf(log)).toEqual(['low-sm-activity/host-copies']);
    },
  );

  it('gets no message when its loader keeps it 70% busy', async () => {
    expect(await toldOf(composed([[35, 'resnet_many_workers']]))).toEqual([]);
  });

  it('is not told for certain that launches limit it, since environments on the CPU look the same', async () => {
    const [{ headline, evidence, fixes }] = (await resultOf(composed([[35, 'policy_with_cpu_environments']]))).findings;
    expect(headline).toContain('seems');
    expect(evidence.join(' ')).toContain('or other work on that core');
    expect(fixes.at(-1).says).toContain('environments');
  });

  it.each([
    ['llama_streamed_large_batch', 'llama_streamed_ahead', []],
    ['lstm_long_sequence', 'gpt_bf16', ['engineActive', 'pcieRxBytesPerSecond', 'pcieTxBytesPerSecond', 'idleShare']],
  ])('loses its finding when it turns from %s to %s, read without %j', async (before, after, without) => {
    const phases = [
      [40, before],
      [25, after],
    ];
    const [{ rule, toSecond }, ...others] = (await resultOf(composed(phases, without))).findings;
    expect([rule, others]).toEqual(['low-sm-activity', []]);
    expect(toSecond / 60).toBeLessThan(50);
  });

  it('keeps its finding open while attention alone uses the tensor cores, and loses it with bf16', async () => {
    const log = composed([
      [40, 'gpt_fp32_long'],
      [20, 'gpt_bf16'],
    ]);
    const [{ rule, episodes, toSecond }, ...others] = (await resultOf(log)).findings;
    expect([rule, episodes, others]).toEqual(['tensor-cores-unused', 1, []]);
    expect(Math.abs(toSecond / 60 - 40)).toBeLessThan(5);
  });

  it.each([
    [1, []],
    [4, ['checkpoint-stalls/checkpoints']],
  ])('that saves for %i minutes after every 8 of training is told %j', async (minutes, told) => {
    const cycle = [
      [8, 'gpt_bf16'],
      [minutes, 'writing_checkpoint'],
    ];
    expect(await toldOf(composed(Array(7).fill(cycle).flat()))).toEqual(told);
  });

  it.each([[[]], [['smOccupancy']]])('is told that copies at full duty need MPS, read without %j', async (without) => {
    const [{ fixes }] = (await resultOf(composed([[35, 'resnet_four_images']], without))).findings;
    expect(fixes.find(({ says }) => says.includes('side by side')).says).toContain('MPS');
  });

  it.each(['gravity_in_fp32', 'random_walks', 'fractal'])(
    "is left alone when it is %s, by DCGM's default fields",
    async (name) => {
      const without = ['smActive', 'smActiveWhileBusy', 'smOccupancy', 'fp32Active', 'fp64Active', 'idleShare'];
      expect(await toldOf(composed([[35, name]], without))).toEqual([]);
    },
  );

  it('is not told to leave fp32 at low power, though its FP32 units are not measured', async () => {
    expect(await toldOf(composed([[35, 'graph_messages']], ['fp32Active']))).toEqual([]);
    expect(await toldOf(composed([[35, 'resnet_fp32']], ['fp32Active']))).toEqual(['tensor-cores-unused/unknown']);
  });
});

describe('a server on a real card', () => {
  it.each([
    ['server_with_few_requests', 'low-traffic'],
    ['server_with_few_prompts', 'low-traffic'],
    ['server_with_steady_requests', 'low-traffic'],
    ['server_that_polls', 'low-traffic'],
    ['server_limited_by_launches', 'cpu-work'],
    ['server_limited_by_resnet_launches', 'cpu-work'],
    ['server_limited_by_tokenising', 'cpu-work'],
  ])('that is %s is told %s', async (name, cause) => {
    expect(await asItIs(name)).toEqual([`low-traffic-serving/${cause}`]);
    const [{ rule, headline, fixes }] = (await resultOf(composed([[45, name]]))).findings;
    const toldToScaleDown = fixes.some(({ says }) => says.includes('down to zero'));
    const waits = cause === 'low-traffic';
    expect([rule, headline.includes('waits for requests'), toldToScaleDown]).toEqual([
      'low-traffic-serving',
      waits,
      waits,
    ]);
  });
});

describe('ranks on real cards, each a copy of a recording', () => {
  const WAITS = ['nccl_wait', 'nccl_wait_8_channels', 'nccl_wait_32_channels', 'nccl_wait_in_ll', 'nccl_wait_in_ll128'];
  const four = (name) => Array(4).fill(name);
  const afterTraining = (...workloads) =>
    composed([
      [25, ...four('gpt_bf16')],
      [15, ...workloads],
    ]);

  it.each(WAITS)('are hung when they all turn to %s, though they poll over PCIe', async (wait) => {
    expect(await toldOf(afterTraining(...four(wait)))).toEqual(['hung-job/stuck-collective']);
  });

  it.each(WAITS)('are hung when one stops and the others turn to %s', async (wait) => {
    const { findings } = await resultOf(afterTraining(wait, wait, 'model_left_loaded', wait));
    expect(findings.map(({ rule }) => rule)).toEqual(['hung-job']);
    expect(findings[0].evidence.join(' ')).toContain('The odd one out is GPU 2');
  });

  it.each([
    'nccl_slow_exchange',
    'lstm_long_sequence',
    'nccl_small_exchanges',
    'one_long_kernel',
    'llama_streamed_from_host',
  ])('are not hung when they turn to %s', async (name) => {
    expect((await toldOf(afterTraining(...four(name)))).join()).not.toContain('hung-job');
  });

  it.each(WAITS)('are hung when only %s was ever seen', async (wait) => {
    expect(await toldOf(composed([[35, ...four(wait)]]))).toEqual(['hung-job/stuck-collective']);
  });

  it.each(['tiny_kernels_in_graph', 'lstm_long_sequence', 'one_long_kernel', 'nccl_small_exchanges'])(
    'are not hung when only %s was ever seen',
    async (name) => {
      expect((await toldOf(composed([[35, ...four(name)]]))).join()).toMatch(/^low-sm-activity\/[a-z-]+$/);
    },
  );

  it.each(WAITS)('are not told about kernels, batches or exchanges when %s cannot be called a hang', async (wait) => {
    for (const gpus of [[wait], four(wait)]) {
      const { findings } = await resultOf(composed([[35, ...gpus]], ['fp32Active']));
      const told = findings.map(({ rule, cause, fixes }) => `${rule}/${cause} ${fixes.map(({ says }) => says)}`).join();
      expect(told).not.toMatch(/hung-job|small-kernels|batch|communication|overreserved|CUDA graphs/);
    }
  });

  it('are not told that their kernels are too small when they exchange small messages', async () => {
    const [{ cause, evidence }] = (await resultOf(composed([[35, ...four('nccl_small_exchanges')]]))).findings;
    expect(cause).toBe('unknown');
    expect(evidence.join(' ')).toContain('or its ranks wait for each other');
  });

  it('are bound by communication when they exchange gradients, but not when they fetch kernels or offload', async () => {
    expect(await toldOf(composed([[35, ...four('nccl_slow_exchange')]]))).toEqual([
      'communication-bound/communication',
    ]);
    expect(await toldOf(composed([[35, ...four('lstm_long_sequence')]]))).toEqual(['low-sm-activity/unknown']);
    expect(await toldOf(composed([[35, ...four('gpt_activations_on_host')]]))).toEqual(['low-sm-activity/host-copies']);
  });
});
