import { expect, it } from 'vitest';
import { addTotals, emptyTotals, TOTALS_FIELDS } from '../../../src/engine/usage/totals.js';
import { packUsage, unpackUsage } from '../../../src/server/replication/packed-usage.js';
import { gpu, HEALTHY, IDLE, Scene } from '../../engine/support.js';

it('packed usage comes back with every label and every total', async () => {
  const scene = await new Scene().play(65, [gpu(HEALTHY), gpu(IDLE, { job: { id: '2' } })]);
  const records = await scene.core.pendingUsage();
  records[0].totals = Object.fromEntries(TOTALS_FIELDS.map((field, at) => [field, at + 0.5]));
  const back = unpackUsage(packUsage(records));
  expect(back.length).toBeGreaterThan(2);
  expect(back.map((record) => ({ ...record, totals: addTotals(emptyTotals(), record.totals) }))).toEqual(records);
});
