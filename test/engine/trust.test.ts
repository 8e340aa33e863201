import { describe, expect, test } from 'vitest';
import { body, gpu, HEALTHY, IDLE, Scene, START, slurm } from './support.js';

const TIED = { token: 'a', toNode: true };

/** Each sender is `{ devices, tie, ...the body's fields }`, and reports every 15 s. */
async function play(scene, minutes, senders, schedule = undefined) {
  for (const end = scene.now + minutes * 60; scene.now < end; ) {
    scene.now += 15;
    const receivedAt = scene.now;
    for (const { devices, tie, ...fields } of senders)
      scene.core.apply({ kind: 'reports', receivedAt, body: { ...body(receivedAt, devices, fields), tie } });
    if (receivedAt % 30 !== 0) continue;
    if (schedule) scene.core.apply({ kind: 'schedule', receivedAt, schedule: { ...schedule, at: receivedAt } });
    await scene.tick();
  }
  return scene;
}

const running = async ({ core }) =>
  (await core.runningJobs()).map(({ cluster, id, user, gpus }) => `${cluster} ${id} ${user} ${gpus}`).sort();
const clusters = async ({ core }) => (await core.clusters()).map(({ cluster }) => cluster);
const inSlurm = (signals, ...users) =>
  gpu(signals, { job: undefined, processes: users.map((user, pid) => ({ pid, user, slurmJob: '1' })) });

describe('a token that is tied to a node', () => {
  const victim = { devices: [gpu(HEALTHY)] };
  const forger = (more) => ({ node: 'dgx7', tie: TIED, devices: [gpu(IDLE, { uuid: 'GPU-gpu01-0', ...more })] });

  test.each([
    ['its UUID', victim, {}],
    ['its UUID, where it has a token too', { ...victim, tie: { ...TIED, token: 'b' } }, {}],
    ['the key of a card without one', { devices: [gpu(HEALTHY, { uuid: undefined })] }, { uuid: 'gpu01:0' }],
  ])("changes nothing of another node's card by naming %s", async (_, other, more) => {
    const scene = await play(new Scene(), 15, [other, forger({ fault: 'lost', xids: [79], ...more })]);
    await play(await scene.restart(), 15, [forger({ fault: 'lost', ...more }), other]);
    expect(scene.log).toEqual([]);
    expect(await running(scene)).toEqual(['lab 1 user1 1', 'lab 1@dgx7 user1 1']);
    expect((await scene.core.runningJobs()).find(({ id }) => id === '1').totals.idle).toBeLessThan(0.01);
  });

  test('does not hide a card or a job by naming them first', async () => {
    const scene = await play(new Scene(), 2, [forger({ signals: HEALTHY })]);
    await play(scene, 25, [forger({ signals: HEALTHY }), { devices: [gpu(IDLE)] }]);
    expect(scene.log).toEqual([expect.stringContaining('opened idle-gpus')]);
    expect((await scene.core.clusters())[0].problems).toEqual([expect.stringContaining('which dgx7 reports too')]);
  });

  test('has a card that has really moved, once its old node has let go', async () => {
    const scene = await play(new Scene(), 2, [{ devices: [gpu(HEALTHY), gpu(HEALTHY)] }]);
    const moved = forger({ uuid: 'GPU-gpu01-1', fault: 'lost', job: { id: '2', user: 'user2' } });
    await play(scene, 12, [victim, moved]);
    expect(scene.log).toEqual([expect.stringMatching(/^[78] opened gpu-fault/)]);
    expect(await scene.core.openFindings()).toMatchObject([{ node: 'dgx7' }]);
  });

  test('shares a card with an exporter that adds the domain to its name', async () => {
    const exporter = { node: 'dgx7.example.org', source: 'dcgm', devices: [gpu(HEALTHY, { uuid: 'u', job: null })] };
    const scene = await play(new Scene(), 2, [exporter, forger({ uuid: 'u' })]);
    expect((await scene.core.clusters()).flatMap(({ models }) => models)).toMatchObject([{ devices: 1 }]);
  });

  test("is outranked by the scheduler, also under another cluster's name", async () => {
    const scene = new Scene({ scheduledClusters: ['lab'] });
    const nodes = [{ name: 'gpu01', gpus: 1, partitions: [], gpuTypes: [] }];
    const schedule = slurm([{ id: '1', places: [{ indexes: [0] }] }], { nodes });
    const lying = { tie: TIED, devices: [gpu(IDLE, { job: { id: '1', user: 'user2', name: 'forged' } })] };
    await play(await play(scene, 2, [lying], schedule), 8, [{ ...lying, cluster: 'other' }], schedule);
    expect(await running(scene)).toEqual(['lab 1 user1 1']);
  });
});

describe('a Slurm id without a scheduler', () => {
  test.each(['gpu01', 'gpu02'])('is a new job when another user has it on %s', async (node) => {
    const scene = await play(new Scene(), 15, [{ devices: [inSlurm(HEALTHY, 'user1')] }]);
    await play(scene, 25, [{ node, devices: [inSlurm(IDLE, 'user2')] }]);
    const flagged = (await scene.core.runningJobs()).filter(({ findings }) => findings.length > 0);
    expect(flagged).toMatchObject([{ user: 'user2', gpus: 1 }]);
  });

  test("stays one job through root's processes and an unresolved uid", async () => {
    const scene = new Scene();
    for (const users of [['root'], ['root', 'user1'], ['1001'], ['root']])
      await play(scene, 2, [{ devices: [inSlurm(HEALTHY, ...users)] }]);
    expect(await running(scene)).toEqual(['lab 1 user1 1']);
  });
});

describe('a renamed cluster', () => {
  const node = (name, cluster, more = {}) => ({ node: name, cluster, devices: [gpu(IDLE)], ...more });

  test('keeps its job and its finding while its nodes take the name one by one', async () => {
    const scene = await play(new Scene(), 22, [node('gpu01', 'lab'), node('gpu02', 'lab')]);
    await play(scene, 8, [node('gpu01', 'new'), node('gpu02', 'lab')]);
    await play(await scene.restart(), 15, [node('gpu01', 'new'), node('gpu02', 'new')]);
    expect(scene.log).toEqual(['20 opened idle-gpus']);
    expect(await running(scene)).toEqual(['new 1 user1 2']);
    expect(await clusters(scene)).toEqual(['new']);
  });

  test('counts a node once while its exporter keeps the old name', async () => {
    const exporter = node('gpu01', 'lab', { source: 'dcgm' });
    const scene = await play(new Scene(), 2, [node('gpu01', 'lab'), exporter]);
    await play(scene, 12, [node('gpu01', 'new'), exporter]);
    expect(await running(scene)).toEqual(['new 1 user1 1']);
  });

  test("follows its scheduler's new name, before its agents have it", async () => {
    const schedule = slurm([{ id: '1', startedAt: START, places: [{ indexes: [0] }] }]);
    const scene = await play(new Scene({ scheduledClusters: ['lab'] }), 22, [node('gpu01', 'lab')], schedule);
    scene.settings.scheduledClusters = ['new'];
    await scene.restart();
    for (const name of ['lab', 'new']) await play(scene, 12, [node('gpu01', name)], { ...schedule, cluster: 'new' });
    expect(scene.log).toEqual(['20 opened idle-gpus']);
    expect(await running(scene)).toEqual(['new 1 user1 1']);
    expect(await clusters(scene)).toEqual(['new']);
  });

  test.each([
    ['a', ['new 1 user1 1']],
    ['b', ['lab 1 user1 1', 'new 1 user1 1']],
  ])('takes a node along only with the token that reported it (%s)', async (token, jobs) => {
    const scene = await play(new Scene(), 2, [node('gpu01', 'lab', { tie: TIED })]);
    expect(await running(await play(scene, 1, [node('gpu01', 'new', { tie: { ...TIED, token } })]))).toEqual(jobs);
  });
});

test('a scheduler that leaves the config in a quick restart does not keep its jobs for ever', async () => {
  const schedule = slurm([{ id: '1', places: [{ indexes: [0] }] }]);
  const scene = await play(new Scene({ scheduledClusters: ['lab'] }), 2, [], schedule);
  scene.settings.scheduledClusters = [];
  expect(await running(await play(await scene.restart(), 7, []))).toEqual([]);
  expect(await clusters(await play(scene, 65, []))).toEqual([]);
});
