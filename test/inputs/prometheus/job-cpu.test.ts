import { describe, expect, it } from 'vitest';
import { RangeReader } from '../../../src/inputs/prometheus/range.js';
import { asRead } from '../exporters/random-scrapes.js';

const TIMES = [0, 30, 60, 90, 120, 150, 180, 210, 240, 270, 300];
const POD = { namespace: 'team-a', pod: 'fit-0' };

const series = (__name__, labels, valueAt, times = TIMES) => ({
  metric: { __name__, ...labels },
  values: times.map((time) => [time, String(valueAt(time))]),
});
const gpu = (labels, index = 0) =>
  series('DCGM_FI_DEV_GPU_UTIL', { gpu: `${index}`, Hostname: 'gpu01', ...labels }, () => 30);
const usage = (container, cores, times = TIMES, labels = {}) =>
  series('container_cpu_usage_seconds_total', { ...POD, container, ...labels }, (time) => time * cores, times);

function signalsOf(...all) {
  const reader = new RangeReader();
  for (const one of all) reader.add(one);
  return [...reader.take()].map(({ reports }) => reports[0].devices[0].signals);
}
const coresUsed = (...all) => signalsOf(...all).map(({ cpuCoresUsed }) => cpuCoresUsed);

describe("a pod's CPU use", () => {
  it('is that of the container with the GPU, or else of the busiest', () => {
    const containers = [usage('', 7), usage('POD', 7), usage('main', 2), usage('sidecar', 5)];
    expect(coresUsed(gpu({ ...POD, container: 'main' }), ...containers).at(-1)).toBe(2);
    expect(coresUsed(gpu(POD), ...containers).at(-1)).toBe(5);
  });

  it('counts once where two Prometheus replicas have it', () => {
    const copies = ['a', 'b'].map((replica) => usage('main', 2, TIMES, { replica }));
    expect(coresUsed(gpu(POD), ...copies).at(-1)).toBe(2);
  });

  it('is unknown before two samples, over a reset, and once its series has stopped', () => {
    const reset = series(
      'container_cpu_usage_seconds_total',
      { ...POD, container: 'main' },
      (time) => time % 60,
      [0, 30, 60, 90],
    );
    const none = undefined;
    expect(coresUsed(gpu(POD), reset)).toEqual([none, 1, none, 1, 1, 1, 1, 1, 1, none, none]);
  });

  it('follows a series that is scraped less often, and at other times', () => {
    expect(coresUsed(gpu(POD), usage('main', 3, [-53, 7, 67, 127, 187, 247])).slice(1)).toEqual(Array(10).fill(3));
  });

  it("takes the limit from kube-state-metrics where cAdvisor's is dropped, and makes none up", () => {
    const limit = (resource, value) =>
      series('kube_pod_container_resource_limits', { ...POD, container: 'main', resource }, () => value);
    const base = [gpu(POD), gpu(POD, 1), usage('main', 2), limit('memory', 8e9)];
    expect(signalsOf(...base).at(-1)).toEqual({ duty: 0.3, cpuCoresUsed: 1 });
    expect(signalsOf(...base, limit('cpu', 6)).at(-1)).toEqual({ duty: 0.3, cpuCoresUsed: 1, cpuCoresAllowed: 3 });
  });

  it('is not given to a namesake in another namespace, or to a GPU that it shares', () => {
    expect(coresUsed(gpu({ ...POD, namespace: 'team-b' }), usage('main', 2)).at(-1)).toBeUndefined();
    expect(coresUsed(gpu(POD), gpu({ ...POD, pod: 'fit-1' }), usage('main', 2)).at(-1)).toBeUndefined();
  });
});

it("a Slurm job's CPU use is that on the GPU's own node, without its steps", () => {
  const cgroup = (instance, cores, labels = {}) =>
    series('cgroup_cpu_total_seconds', { jobid: '7', instance, ...labels }, (time) => time * cores);
  const all = [cgroup('gpu02:9306', 9), cgroup('gpu01.lab:9306', 1, { step: '0' }), cgroup('gpu01.lab:9306', 4)];
  expect(coresUsed(gpu({ hpc_job: '7' }), ...all).at(-1)).toBe(4);
});

it('scrapes in columns get the same CPU use and owners, and go on sharing their devices', () => {
  const slurm = { jobid: '7', instance: 'gpu01:9306' };
  const all = [
    ...[gpu({ hpc_job: '7' }, 0), gpu({ hpc_job: '7' }, 1), gpu(POD, 2), gpu({}, 3), usage('main', 2, TIMES.slice(4))],
    series('cgroup_cpu_total_seconds', slurm, (time) => time ** 2 / 100),
    series('cgroup_cpus', slurm, () => 8),
    series('cgroup_info', { ...slurm, username: 'ada' }, () => 1),
  ];
  const [plain, inColumns] = [false, true].map((inColumns) => {
    const reader = new RangeReader({ inColumns });
    for (const one of all) reader.add(one);
    return [...reader.take()].map(({ reports }) => reports[0]);
  });
  expect(plain.at(-1).devices[1]).toMatchObject({ holders: [{ user: 'ada' }], signals: { cpuCoresAllowed: 4 } });
  expect(inColumns.map(asRead)).toEqual(plain.map(asRead));
  expect(new Set(inColumns.slice(1).map(({ devices }) => devices)).size).toBe(1);
});
