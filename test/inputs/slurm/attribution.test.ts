import { describe, expect, it } from 'vitest';
import { Attribution } from '../../../src/inputs/slurm/attribution.js';

const job = (id, nodes, gpus, startedAt = 0, endedAt = 1000) => ({
  identity: { id, user: `user${id}`, startedAt, scheduler: 'slurm' },
  nodeIds: [`raw${id}`],
  nodes,
  gpus,
  endedAt,
  places: [],
});

/** Whose each GPU of the node is in a report that covers the 30 seconds before `at`. */
function usersAt(attribution, node, at, devices = [{}, {}]) {
  const report = { at, seconds: 30, devices: devices.map((device, index) => ({ index, signals: {}, ...device })) };
  attribution.attribute({ node, reports: [report] });
  return report.devices.map((device) => device.job?.user);
}

const NOBODY = [undefined, undefined];

describe('history without job labels', () => {
  it('goes to a job that had every GPU, whatever the domain, and beside jobs without GPUs', () => {
    const attribution = new Attribution([job('1', ['gpu01'], 2), job('2', ['gpu01'], undefined)]);
    expect(usersAt(attribution, 'GPU01.example.org', 100)).toEqual(['user1', 'user1']);
  });

  it.each([
    ['had some of the GPUs', [job('1', ['gpu01'], 1)]],
    ['shared the node', [job('1', ['gpu01'], 1), job('2', ['gpu01'], 1)]],
    ['had more GPUs than the history shows', [job('1', ['gpu01'], 4)]],
    ['has no count of GPUs', [job('1', ['gpu01'], undefined)]],
    ['began within the report', [job('1', ['gpu01'], 2, 90)]],
    ['ended within the report', [job('1', ['gpu01'], 2, 0, 90)]],
    ['spans a node of unknown size', [job('1', ['gpu01', 'gpu02'], 2)]],
  ])('goes to no job that %s', (_, jobs) => {
    expect(usersAt(new Attribution(jobs), 'gpu01', 100)).toEqual(NOBODY);
  });

  it('counts the GPUs of unlike nodes, not their average', () => {
    for (const [gpus, expected] of [
      [4, NOBODY],
      [6, ['user1', 'user1']],
    ]) {
      const attribution = new Attribution([job('1', ['small', 'large'], gpus)]);
      usersAt(attribution, 'large', 90, [{}, {}, {}, {}]);
      expect(usersAt(attribution, 'small', 100)).toEqual(expected);
    }
  });

  it('follows one job after another', () => {
    const attribution = new Attribution([job('2', ['gpu01'], 2, 100, 200), job('1', ['gpu01'], 2, 0, 100)]);
    const users = [90, 120, 150, 400].map((at) => usersAt(attribution, 'gpu01', at)[0]);
    expect(users).toEqual(['user1', undefined, 'user2', undefined]);
  });
});

it('finds the owner behind a label, and leaves shared and unknown labels alone', () => {
  const attribution = new Attribution([job('1', ['gpu01'], 4)]);
  const labels = [['raw1'], ['raw1', '7'], ['7'], ['1']];
  const devices = labels.map((ids) => ({ holders: ids.map((slurmJob) => ({ slurmJob })) }));
  expect(usersAt(attribution, 'gpu01', 100, devices)).toEqual(['user1', undefined, undefined, 'user1']);
});

it('reports that share their devices go on sharing them, until the job changes', () => {
  const attribution = new Attribution([job('1', ['gpu01'], 1, 0, 100), job('2', ['gpu01'], 1, 100)]);
  const devices = [{ index: 0, signals: {} }];
  const reports = [60, 90, 150].map((at) => ({ at, seconds: 30, devices }));
  attribution.attribute({ node: 'gpu01', reports });
  expect(reports.map((report) => report.devices[0].job?.user)).toEqual(['user1', 'user1', 'user2']);
  expect(reports[1].devices).toBe(reports[0].devices);
  expect(devices).toEqual([{ index: 0, signals: {} }]);
});
