import { expect, test } from 'vitest';
import { PublishedView } from '../../../src/server/replication/published-view.js';
import { Publisher } from '../../../src/server/replication/publisher.js';
import { MemoryRecords } from '../../../src/store/memory-records.js';
import { Table } from '../../../src/store/table.js';
import { MONDAY_NOON, ScriptedFleet } from '../../alerting/fleet.js';

test('after each update a follower sees the jobs and findings of the leader, which sends only what changed', async () => {
  const [fleet, records] = [new ScriptedFleet({ now: () => MONDAY_NOON }), new MemoryRecords()];
  const [publisher, follower] = [new Publisher(records), new PublishedView(records)];
  const seenBy = async (view) => ({
    running: await view.runningJobs(),
    ended: await view.justEndedJobs(),
    findings: await view.openFindings(),
    clusters: await view.clusters(),
  });
  async function publish(how) {
    const changes = await publisher[how](fleet, how === 'update' ? fleet.changes : undefined);
    fleet.changes = [];
    await records.commit(changes);
    expect(await seenBy(follower)).toEqual(await seenBy(fleet));
    expect(await seenBy(new PublishedView(records))).toEqual(await seenBy(fleet));
    return Buffer.concat(changes.flatMap(({ value }) => value ?? [])).toString('latin1');
  }

  fleet.run('1', { name: 'steady' });
  const [fixed, ending] = [fleet.waste('2'), fleet.run('3')];
  expect(await publish('full')).toContain('steady');

  fleet.close(fixed);
  ending.endedAt = MONDAY_NOON;
  const opened = fleet.waste('4');
  fleet.pending = [{ id: '5', gpus: 8 }];
  expect(await publish('update')).not.toContain('steady');

  ending.endedAt = undefined;
  fleet.update(opened, { falseSince: MONDAY_NOON });
  await publish('update');

  fleet.close(opened, 'ended');
  await publish('full');
  fleet.waste('6');
  await publish('update');
});

test('a job that ends while the full view is made is never both running and ended', async () => {
  const [fleet, records] = [new ScriptedFleet({ now: () => MONDAY_NOON }), new MemoryRecords()];
  const [publisher, follower] = [new Publisher(records), new PublishedView(records)];
  const counts = async () => [(await follower.runningJobs()).length, (await follower.justEndedJobs()).length];
  const job = fleet.run('1');
  const { runningJobs } = fleet;
  fleet.runningJobs = async (isWanted) => {
    const listed = structuredClone(await runningJobs(isWanted));
    if (listed.length > 0) job.endedAt = MONDAY_NOON;
    return listed;
  };

  await records.commit(await publisher.full(fleet));
  expect(await counts()).toEqual([1, 0]);
  await records.commit(await publisher.update(fleet, []));
  expect(await counts()).toEqual([0, 1]);
});

test('a reader that a checkpoint overtakes hides no later update', async () => {
  const [fleet, records] = [new ScriptedFleet({ now: () => MONDAY_NOON }), new MemoryRecords()];
  const publisher = new Publisher(records);
  await records.commit([...(await publisher.full(fleet)), ...(await publisher.update(fleet, []))]);
  const old = await records.get('view', 'version');
  await records.commit(await publisher.full(fleet));

  const late = [old];
  const follower = new PublishedView({
    get: async (table, key) => (key === 'version' && late.pop()) || (await records.get(table, key)),
  });
  await Promise.all([follower.runningJobs(), follower.runningJobs()]);
  fleet.run('1');
  await records.commit(await publisher.update(fleet, []));
  expect(await follower.runningJobs()).toHaveLength(1);
});

test('a large view is read only once it is whole, and the next leader deletes a half-written one', async () => {
  const [fleet, records] = [new ScriptedFleet({ now: () => MONDAY_NOON }), new MemoryRecords()];
  const storedKeys = async () => [...(await new Table('view').all(records)).keys()];
  const publisher = new Publisher(records);
  await records.commit(await publisher.full(fleet));
  const before = await storedKeys();
  for (let id = 0; id < 2000; id++) fleet.run(String(id), { name: 'x'.repeat(200) });

  await publisher.full(fleet);
  const abandoned = (await storedKeys()).filter((key) => !before.includes(key));
  expect(abandoned.length).toBeGreaterThan(0);
  expect(await new PublishedView(records).runningJobs()).toEqual([]);

  await records.commit(await new Publisher(records).full(fleet));
  expect(await new PublishedView(records).runningJobs()).toHaveLength(2000);
  expect((await storedKeys()).filter((key) => abandoned.includes(key))).toEqual([]);
});

test('a large update is mostly written ahead of its commit, and is read only once it is whole', async () => {
  const [fleet, records] = [new ScriptedFleet({ now: () => MONDAY_NOON }), new MemoryRecords()];
  const [publisher, follower] = [new Publisher(records), new PublishedView(records)];
  const counts = async () => [(await follower.runningJobs()).length, (await follower.openFindings()).length];
  await records.commit(await publisher.full(fleet));
  for (let id = 0; id < 1000; id++) fleet.open(fleet.jobOf(fleet.waste(String(id))), 'hung-job');

  const rest = await publisher.update(fleet, fleet.changes);
  expect(Buffer.concat(rest.map(({ value }) => value)).length).toBeLessThan(300_000);
  expect(await counts()).toEqual([0, 0]);
  await records.commit(rest);
  expect(await counts()).toEqual([1000, 2000]);

  await records.commit(await publisher.full(fleet));
  expect([...(await new Table('view').all(records, { prefix: 'of/' })).keys()].join()).not.toContain('update');
});
