import { describe, expect, it } from 'vitest';
import { parseFolded } from '../../../src/engine/profiles/folded.js';
import { splitRanks } from '../../../src/engine/profiles/processes.js';
import { readStacks } from '../../../src/engine/profiles/reading.js';
import { sentences } from '../../../src/engine/profiles/sentences.js';
import { loadFrames } from '../../../src/inputs/profiles/frames.js';

const table = loadFrames();
const at = (line: number) => `<module> (train.py:99);main (train.py:${line})`;
const MODULE = '_call_impl (torch/nn/modules/module.py:1)';
const FORWARD = `${at(10)};${MODULE};forward (model.py:7)`;
const BACKWARD = `${at(12)};backward (torch/_tensor.py:1)`;
const BARRIER = `${at(16)};barrier (torch/distributed/distributed_c10d.py:1)`;
const SAVE = `${at(15)};keep (checkpoint.py:40);save (torch/serialization.py:1)`;
const LOADER = `${at(9)};__next__ (torch/utils/data/dataloader.py:1)`;
const WAIT = 'get (queue.py:1);wait (threading.py:1)';
const FORKED = `${LOADER};_bootstrap (multiprocessing/process.py:1)`;
const WORKER = `${FORKED};_worker_loop (torch/utils/data/_utils/worker.py:1)`;
const THREAD = '_bootstrap (threading.py:1);run (threading.py:2)';

function read(ranks: string[][], duties: number[] = []) {
  const parsed = ranks.map((lines, rank) => ({ rank, stacks: parseFolded(lines.join('\n')), duty: duties[rank] }));
  return readStacks(parsed, table);
}
const say = (reading) =>
  sentences(reading, { code: (text) => `\`${text}\``, place: (rank) => `gpu0${rank}` }).join(' ');
const training = [`${FORWARD} 10`, `${BACKWARD} 20`];
const first = (stack: string) => read([[...training, `${stack} 70`]]).hotspots[0];

describe('what a stack means', () => {
  it.each([
    ['input', 'decoding', `${LOADER};__getitem__ (a.py:3);open (PIL/Image.py:1)`],
    ['input', 'network', `${LOADER};__iter__ (a.py:3);readinto (socket.py:1)`],
    [
      'input',
      'loader',
      `${at(9)};__iter__ (tqdm/std.py:1);__next__ (torch/utils/data/dataloader.py:1);${MODULE};forward (a.py:3)`,
    ],
    ['input', 'loader', `${at(9)};get_batch (a.py:3);interpolate (torch/nn/functional.py:1)`],
    ['input', 'storage', `${at(9)};f (a.py:3);load (torch/serialization.py:1)`],
    ['checkpoint', 'checkpoint', `${at(9)};save_state (a.py:3);dump (json/__init__.py:1)`],
    ['checkpoint', 'checkpoint', `${at(9)};f (a.py:3);save_checkpoint (deepspeed/runtime/engine.py:1)`],
    ['logging', 'logging', `${at(9)};f (a.py:3);log (wandb/sdk/wandb_run.py:1);sendall (socket.py:1)`],
    ['logging', 'logging', `${at(9)};log_samples (a.py:3);save (PIL/Image.py:1)`],
    ['startup', 'startup', `${at(9)};_find_and_load (<frozen importlib._bootstrap>:1);<module> (a.py:3)`],
    ['startup', 'compiling', `${FORWARD};f (a.py:3);_compile (torch/_dynamo/convert_frame.py:1)`],
    ['waiting', 'network', `${FORWARD};f (a.py:3);post (requests/api.py:1)`],
    ['waiting', 'debugger', `${LOADER};f (a.py:3);trace_dispatch (bdb.py:1);cmdloop (cmd.py:1)`],
    ['other', 'cpu-work', `${FORWARD};compute_reward (a.py:3)`],
    ['other', 'unknown', `${at(9)};f (a.py:2);<listcomp> (a.py:3)`],
  ])('is %s, %s: %s', (phase, activity, stack) => {
    expect(first(stack)).toMatchObject({ file: 'a.py', line: 3, share: 0.7, phase, activity });
    expect(first(stack).function).not.toBe('<listcomp>');
  });

  it.each([
    `${FORWARD};decode (model.py:30)`,
    `${FORWARD};run_blocks (model.py:30)`,
    `${at(11)};contrastive_loss (model.py:30)`,
    `${at(13)};wrapper (torch/optim/optimizer.py:1);step (muon.py:5);orthogonalize (muon.py:2)`,
    `${at(10)};${MODULE};parallel_apply (torch/nn/parallel/parallel_apply.py:1);join (threading.py:1)`,
    `${at(14)};validate (train.py:30);log_softmax (torch/nn/functional.py:1)`,
    `${at(14)};generate (vllm/entrypoints/llm.py:1);get_output (vllm/v1/engine/core_client.py:1);${WAIT}`,
    `${at(14)};quick_execute (tensorflow/python/eager/execute.py:1)`,
    `_run_once (asyncio/base_events.py:1);<module> (/tmp/ipykernel_7/12.py:3);${MODULE}`,
    `<module> (run.py:1);_find_and_load (<frozen importlib._bootstrap>:1);${BACKWARD}`,
  ])('is compute: %s', (stack) => {
    const { phases, hotspots } = read([
      [...training, `${stack.replace(/^_run_once/, '<module> (ipykernel_launcher.py:1);$&')} 70`],
    ]);
    expect([phases.compute, hotspots]).toEqual([1, []]);
  });

  it("does not blame a framework's overhead on the line that starts it, nor ranks for communicating", () => {
    const fit = `${at(20)};fit (lightning/pytorch/trainer/trainer.py:1)`;
    expect(read([[`${fit} 60`, `${fit};${MODULE} 40`]]).hotspots).toEqual([]);
    const rank = [...training, `${BARRIER} 170`];
    expect(read([rank, rank])).toMatchObject({ phases: { communication: 0.85 }, hotspots: [], oddRanks: [] });
  });

  it('takes an exchange with other ranks for communication, even as a batch is fetched', () => {
    const gather = `${at(9)};get_batch_samples (transformers/trainer.py:1);all_gather (torch/distributed/distributed_c10d.py:1)`;
    expect(read([[...training, `${gather} 70`]])).toMatchObject({ phases: { communication: 0.7 }, hotspots: [] });
  });

  it("names a breakpoint's own line where the source is at hand", () => {
    const stacks = parseFolded(`${at(9)};trace_dispatch (bdb.py:1);cmdloop (cmd.py:1) 100`);
    const sourceOf = ({ line }) => (line === 7 ? ' breakpoint()' : ' ');
    expect(readStacks([{ rank: 0, stacks }], table, sourceOf).hotspots[0].line).toBe(7);
    expect(readStacks([{ rank: 0, stacks }], table).hotspots[0].line).toBe(9);
  });

  it('is not swayed by one garbled sample', () => {
    expect(read([[...training, `${at(30)} 69`, `${at(30)};${MODULE} 1`]]).hotspots[0].share).toBe(0.69);
  });
});

describe('whose file a frame is in', () => {
  const stackOf = (...files: string[]) =>
    ['<module> (/home/a/lab/train.py:1)', ...files.map((file) => `f (${file}:3)`)].join(';');

  it.each([
    ['data/photos.py', ['/home/a/lab/data/photos.py', '/home/a/lab/.venv/lib/python3.12/site-packages/rare/x.py']],
    ['socket.py', ['/home/a/lab/socket.py', '/home/a/lab/env/lib/python3.9/socket.py', '<frozen os>', '<string>']],
    ['jax/a.py', ['/home/a/lab/jax/a.py', '/usr/lib/python3/dist-packages/rare.py', 'libtorch_cpu.so']],
    [
      'a.py',
      ['/home/a/lab/a.py', '/src/hf/transformers/data/data_collator.py', '/src/hf/transformers/utils/generic.py'],
    ],
    ['a.py', ['/home/a/lab/a.py', '/home/a/trl/trl/core.py', '/tmp/torchinductor_a/x/y.py']],
    ['datasets/coco.py', ['datasets/coco.py', 'datasets/arrow_dataset.py', 'random.py', 'numpy/_core/numeric.py']],
    ['logging.py', ['logging.py', 'logging/__init__.py']],
    ['<ipython-input-3-ab>', ['<ipython-input-3-ab>', 'json/decoder.py']],
  ])("the owner's deepest is %s in %j", (file, files) => {
    expect(read([[`${stackOf(...files)} 50`]]).hotspots[0].file).toBe(file);
  });

  it("takes an installed package for the owner's if it is the program", () => {
    const installed = '/opt/env/lib/python3.11/site-packages';
    const stack = `<module> (/opt/env/bin/fit:8);main (${installed}/lab/cli.py:3);f (${installed}/rare/x.py:1) 50`;
    expect(read([[stack]]).hotspots[0].file).toBe('lab/cli.py');
  });
});

describe('workers', () => {
  const photo = 'Photos.__getitem__ (data/photos.py:88);Image.filter (PIL/Image.py:1)';
  const workers = [2, 3].flatMap((pid) => [
    `process 1;process ${pid};${WORKER};${photo} 84`,
    `process 1;process ${pid};${WORKER};default_collate (torch/utils/data/_utils/collate.py:1) 16`,
  ]);
  const main = [
    `process 1;${BACKWARD} 29`,
    `process 1;${LOADER};${WAIT} 71`,
    `process 1;${THREAD};ping (train.py:70) 100`,
  ];

  it('are charged with the time that the main thread waits for them', () => {
    const reading = read([[...main, ...workers]]);
    expect(reading.hotspots[0]).toMatchObject({ file: 'data/photos.py', line: 88, share: 0.596, workers: 2 });
    expect(say(reading)).toBe(
      "It spends 71% of its time waiting for the next batch. Its 2 loader workers spend 84% of theirs in `data/photos.py:88`, `Photos.__getitem__`, in PIL's `Image.filter`.",
    );
  });

  it('are not blamed while they keep up, or for time in which the GPU is busy', () => {
    expect(read([[`process 1;${BACKWARD} 100`, ...workers]]).hotspots).toEqual([]);
    expect(read([[...main, ...workers]], [0.9]).hotspots[0].share).toBe(0.1);
  });

  it("stand in for the wait that is missing without --idle, and leave the loader's line without --subprocesses", () => {
    expect(read([[main[0], ...workers]]).hotspots[0]).toMatchObject({ line: 88, share: 0.596 });
    expect(read([main]).hotspots[0]).toMatchObject({ file: 'train.py', line: 9, share: 0.71 });
  });

  it("may be a pool's, and a sleeping thread is none", () => {
    const sleeper = `${THREAD};ping (train.py:70) 100`;
    const task = `${THREAD};_worker (concurrent/futures/thread.py:1);download (a.py:3) 100`;
    const result = `${at(9)};result (concurrent/futures/_base.py:1);wait (threading.py:1) 100`;
    expect(read([[result, sleeper, task]]).hotspots).toMatchObject([{ file: 'a.py', share: 1, workers: 1 }]);
    expect(read([[`${at(9)};wait (threading.py:1) 100`, sleeper]]).hotspots).toMatchObject([{ line: 9 }]);
  });

  it('may do the training itself, while the main thread only waits', () => {
    const lines = [`${at(5)};join (threading.py:1) 100`, `${THREAD};loop (a.py:3);backward (torch/_tensor.py:1) 100`];
    expect(read([lines]).phases.compute).toBe(1);
  });
});

describe('the counters', () => {
  const item = [`${FORWARD} 4`, `${BACKWARD} 6`, `${at(14)} 90`];

  it('clear a line that waits for a busy GPU, and blame it for an idle one', () => {
    expect(read([item], [0.99])).toMatchObject({ phases: { compute: 0.99 }, hotspots: [] });
    expect(read([item], [0.1]).hotspots[0]).toMatchObject({ line: 14, share: 0.9 });
    expect(say(read([item]))).toContain('If its GPU was busy meanwhile');
  });

  it('give idle time to a sure cause before a doubtful one', () => {
    const { hotspots } = read([[`${at(14)} 60`, `${SAVE} 30`, `${BACKWARD} 10`]], [0.7]);
    expect(hotspots).toMatchObject([{ file: 'checkpoint.py', share: 0.3 }]);
  });
});

describe('ranks', () => {
  const still = (stack: string) => [`${stack} 200`];

  it('are grouped by where they stand', () => {
    const reading = read(Array.from({ length: 16 }, (_, rank) => still(rank === 9 ? SAVE : BACKWARD)));
    expect(reading).toMatchObject({ oddRanks: [9], stoodStill: true, hotspots: [{ rank: 9, line: 40, share: 1 }] });
    expect(say(reading)).toBe(
      '15 ranks wait in `backward` at `train.py:12`. Rank 9 (gpu09) is in `torch.save` at `checkpoint.py:40`.',
    );
  });

  it.each([
    ['one of two', [SAVE, BACKWARD], [], [0]],
    ['one of two, beside a wait in .item()', [at(14), SAVE], [], [1]],
    ['one of two bare lines, by its idle GPU', [at(14), at(20)], [0, 1], [0]],
    ['one in another collective', [at(14), BARRIER, at(14)], [], [1]],
    ['most of them, if the rest wait', [LOADER, LOADER, BACKWARD], [], [0, 1]],
    ['none of two that are both busy', [LOADER, SAVE], [], []],
    ['none that stand together', [BACKWARD, BACKWARD], [], []],
  ])('are odd: %s', (_, stacks, duties, odd) => {
    expect(read(stacks.map(still), duties).oddRanks).toEqual(odd);
  });

  it('are told apart inside the model if none moves', () => {
    const deeper = `${FORWARD};attend (model.py:20)`;
    expect(read([FORWARD, deeper, FORWARD].map(still))).toMatchObject({ oddRanks: [1], allMoved: false });
  });

  it("move while a framework's loop keeps them on one line of the owner's, and are told apart inside it", () => {
    const train = `${at(20)};train (transformers/trainer.py:1);_inner_training_loop (transformers/trainer.py:2)`;
    const backward = `${train};backward (torch/_tensor.py:1)`;
    const gather = `${train};all_gather (torch/distributed/distributed_c10d.py:1)`;
    const rank = [`${backward} 100`, `${gather} 60`, `${train};${MODULE} 40`];
    expect(read([rank, rank])).toMatchObject({ stoodStill: false, allMoved: true, hotspots: [] });
    expect(say(read([rank, rank]))).toContain('No line');
    expect(say(read([backward, backward, gather].map(still)))).toBe(
      "2 ranks wait in `backward` at `train.py:20`. Rank 2 (gpu02) waits in torch's `all_gather` at `train.py:20`.",
    );
  });

  it('are odd when slow, but not by chance', () => {
    const rank = (loads: number, total = 200) => [`${LOADER} ${loads}`, `${BACKWARD} ${total - loads}`];
    expect(read([rank(5), rank(90)]).oddRanks).toEqual([1]);
    expect(read([rank(5), rank(40)]).oddRanks).toEqual([]);
    expect(read([rank(1, 10), rank(6, 10)]).oddRanks).toEqual([]);
  });

  it("put the odd one's line before a larger one that all share", () => {
    const shared = `${LOADER} 110`;
    const { hotspots, groups } = read([
      [shared, `${BACKWARD} 90`],
      [shared, `${SAVE} 90`],
    ]);
    expect(hotspots.map(({ line }) => line)).toEqual([40, 9]);
    expect(groups.map(({ line }) => line)).toEqual([12, 40]);
  });

  it.each([
    ['torchrun', '<module> (/env/bin/torchrun:8);launch_agent (torch/distributed/launcher/api.py:1)', [2, 3]],
    ['mp.spawn', `${at(50)};join (torch/multiprocessing/spawn.py:1)`, [2, 3]],
    ["the owner's own launcher", '<module> (go.py:3);wait (subprocess.py:1)', [2, 3]],
    ["Lightning's first rank", BACKWARD, [1, 2, 3]],
  ])('are found under %s', (_, root, pids) => {
    const lines = [
      `process 1;${root}`,
      `process 1;process 3;${SAVE}`,
      `process 1;process 2;${BACKWARD}`,
      `process 1;process 2;process 4;${WORKER}`,
    ];
    const ranks = splitRanks(parseFolded(lines.map((line) => `${line} 50`).join('\n')), table);
    expect(ranks.map(({ pid }) => pid)).toEqual(pids);
    expect(ranks.find(({ pid }) => pid === 2).stacks).toHaveLength(2);
  });
});

it('judges nothing from a few samples', () => {
  expect(say(read([[`${SAVE} 5`]]))).toContain('too few to judge');
});

describe('a stack whose outer frames were lost', () => {
  const onMain = (...lines: string[]) => read([lines.map((line) => `thread (1): MainThread;${line}`)]);
  const ENCODE = (line: number) => `_iterencode (json/encoder.py:${line})`;
  const dumping = (line: number) => `${at(line)};dump (json/__init__.py:1);${ENCODE(1)}`;
  const shares = ({ hotspots }) => hotspots.map(({ line, share }) => [line, share]);

  it('counts with the commonest whole stack that passes through its function', () => {
    const reading = onMain(...training, `${dumping(30)} 5`, `${dumping(31)} 15`, `${ENCODE(2)} 50`);
    expect(shares(reading)).toEqual([
      [31, 0.65],
      [30, 0.05],
    ]);
    expect(reading.samples).toBe(100);
  });

  it('blames no line if no whole stack passes through it', () => {
    expect(onMain(...training, `${ENCODE(2)} 70`)).toMatchObject({ hotspots: [], phases: { other: 0.7 } });
  });

  it("keeps a line of the owner's that it still has", () => {
    const reading = onMain(...training, `${at(9)};rows (a.py:3) 20`, 'rows (a.py:8) 50');
    expect(shares(reading)).toEqual([
      [8, 0.5],
      [3, 0.2],
    ]);
  });
});
