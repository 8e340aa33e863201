import { describe, expect, test } from 'vitest';
import { openRig } from './rig.js';

const JOBS = 300;

/** A large fleet in which every job has just been found to hang, which concerns both its owner and on-call. */
async function hungFleet() {
  const rig = await openRig();
  Object.assign(rig.fleet, { hasLargeFleet: true });
  for (let id = 0; id < JOBS; id++) rig.fleet.waste(String(id), { user: `user${id}`, gpus: 8 }, 'hung-job');
  return rig;
}

/** How many jobs `work` summarises in each turn of the event loop. */
async function summariesByTurn({ fleet }, work) {
  const counts = [0];
  const summarise = fleet.jobSummary.bind(fleet);
  fleet.jobSummary = (key) => {
    counts[counts.length - 1]++;
    return summarise(key);
  };
  let turn = setImmediate(function next() {
    counts.push(0);
    turn = setImmediate(next);
  });
  await work();
  clearImmediate(turn);
  return counts.filter((count) => count > 0);
}

describe('when findings open in all the jobs of a large fleet at once', () => {
  test('the leader summarises each job once, and a few at a time', async () => {
    const rig = await hungFleet();
    const counts = await summariesByTurn(rig, () => rig.leading.plan(rig.clock.now(), rig.fleet.changes));
    expect(counts).toEqual(Array(JOBS / 6).fill(6));
  });

  test('so does a leader that takes over', async () => {
    const rig = await hungFleet();
    await rig.tick();
    await rig.leading.stop();
    expect(await summariesByTurn(rig, () => rig.takeOver())).toEqual(Array(JOBS / 6).fill(6));
  });

  test('every owner is told once', async () => {
    const rig = await hungFleet();
    await rig.tick();
    const told = Array.from({ length: JOBS }, (_, id) => rig.to(`user${id}`).length);
    expect(told).toEqual(Array(JOBS).fill(1));
  });
});
