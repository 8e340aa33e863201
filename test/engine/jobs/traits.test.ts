import { expect, it } from 'vitest';
import { hintsOfPod, traitsOf } from '../../../src/engine/jobs/traits.js';

const traits = (hints, identity = {}, stated = undefined) =>
  traitsOf({ id: '1', startedAt: 0, scheduler: 'slurm', ...identity }, hints, stated);

it.each([
  ['an engine alone', ['pytorch', 'vllm'], {}, 'batch', true],
  ['an engine in its name', [], { name: 'vllm-eval' }, 'batch', true],
  ['an engine that listens', ['vllm', 'server'], { kind: 'batch' }, 'serving', true],
  ['a program that only serves', ['triton-server'], {}, 'serving', true],
  ["a server's name", ['vllm'], { name: 'serve-chat' }, 'serving', true],
  ['a Deployment', [], { kind: 'serving' }, 'serving', true],
  ['rollouts behind a server', ['vllm', 'server'], { name: 'grpo-7b' }, 'batch', false],
  ['a notebook that listens', ['jupyter', 'server'], {}, 'interactive', true],
  ['a trainer that listens', ['pytorch', 'server', 'training'], {}, 'batch', false],
  ["gradients under a server's name", ['server', 'training'], { name: 'serve-forces' }, 'serving', true],
  ['plain training', ['pytorch', 'nccl'], {}, 'batch', false],
])('tells the kind of a job with %s', (_, hints, identity, kind, isInference) => {
  expect(traits(hints, identity)).toMatchObject({ kind, isInference });
});

it('takes what was stated over what was seen', () => {
  const stated = traits(['jax', 'jupyter'], { kind: 'serving' }, { kind: 'batch', hint: 'pytorch' });
  expect(stated).toMatchObject({ kind: 'batch', hints: ['jupyter', 'pytorch'], preallocates: false });
  expect(traits(['pytorch'], {}, { hint: 'vllm' }).hints).toEqual(['pytorch', 'vllm']);
});

it.each([
  ['embed-6d4b75cb6d-x7k2p', 'main', true],
  ['embed-0', 'kserve-container', true],
  ['train-x7k2p', 'pytorch', false],
  ['nightly-29456789-x7k2p', 'main', false],
  ['train-resnet50-x7k2p', 'vllm', false],
  ['dev-0', 'code-server', false],
])('reads the pod %s with the container %s', (pod, container, serves) => {
  expect(hintsOfPod(pod, container).includes('server')).toBe(serves);
});
