import { expect, test } from 'vitest';
import { Core } from '../../src/engine/core.js';
import { NO_RULES, Replay } from '../../src/engine/replay.js';
import { heldHours } from '../../src/engine/usage/totals.js';
import { sum } from '../../src/util/statistics.js';
import { body, gpu, HEALTHY, START } from './support.js';

/** Replays a job of two hours, and then waits until all of it is sealed. */
async function sealedBy(listener) {
  const [records, jobs] = [[], []];
  const replay = new Replay(new Core(NO_RULES, { isHistory: true }), {
    ...listener,
    onSealed({ usageRecords, finishedJobs }) {
      records.push(...usageRecords);
      jobs.push(...finishedJobs);
    },
  });
  for (let at = START + 15; at <= START + 7200; at += 15) await replay.feed([body(at, [gpu(HEALTHY)])]);
  await replay.step([], START + 5 * 3600);
  return { records: records.length, hours: sum(records.map(({ totals }) => heldHours(totals))), jobs: jobs.length };
}

test('a listener that takes whole hours gets the same usage and jobs, in one record for each hour', async () => {
  const whole = { hours: expect.closeTo(2, 9), jobs: 1 };
  expect(await sealedBy({})).toEqual({ ...whole, records: 40 });
  expect(await sealedBy({ takesWholeHours: true })).toEqual({ ...whole, records: 2 });
});
