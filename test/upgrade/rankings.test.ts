import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { readState } from '../../src/reporting/ledger/state.js';
import { migrate } from '../../src/server/migrations/migrate.js';
import { backUp, restore } from '../../src/store/backup/backup.js';
import { formatChange } from '../../src/store/format.js';
import { silentLog } from '../../src/util/log.js';
import { DAY, WEEK } from '../../src/util/time.js';
import { TestLedger } from '../reporting/ledger/support.js';
import { newSite, STORE_KINDS } from '../store/stores.js';
import { projectFile, tempFolder } from '../support/program.js';

// The fixture is five weeks of usage as 1.0.0 itself stored them, and what it answered, so it must never be made again.
const fixture = JSON.parse(gunzipSync(readFileSync(projectFile('test/upgrade/format-1-month.json.gz'))).toString());

const ledgerIn = (records) => Object.assign(new TestLedger(fixture.now, { prices: fixture.prices }), { records });

async function expectOldAnswers(ledger: TestLedger) {
  for (const [question, expected] of Object.entries(fixture.answers)) {
    const { columns, rows } = (await ledger.ask(question)).sections.find(({ table }) => table).table;
    const [wasted, cost] = ['Wasted GPU-h', 'Cost'].map((name) => columns.indexOf(name));
    expect(
      rows.map((row) => [row[0], row[wasted].value, row[cost].value]),
      question,
    ).toEqual(expected);
  }
}

it.each(STORE_KINDS)('a ledger of 1.0.0 in the %s store gets its totals, and a backup keeps them', async (kind) => {
  const store = await (await newSite(kind)).open();
  const records = fixture.records.map(([table, key, value]) => ({ table, key, value: Buffer.from(value, 'base64') }));
  await store.commit([formatChange(1), ...records]);
  await migrate(store, await store.lease(600_000), silentLog);
  const ledger = ledgerIn(store);
  const { summed } = await readState(store);
  expect(summed.map(({ from, to }) => to - from)).toEqual(Array(5).fill(WEEK));
  for await (const [key] of store.scan('ledger-weeks')) expect.unreachable(key);
  await expectOldAnswers(ledger);

  await ledger.record([]);
  expect((await readState(store)).ranked.some(({ from, to }) => to - from === 30 * DAY)).toBe(true);
  await expectOldAnswers(ledger);

  const [file, copy] = [join(tempFolder(), 'month.backup'), await (await newSite(kind)).open()];
  await backUp(store, file);
  await restore(copy, file, false);
  // Without the closed days' own rollups, only the totals can give these answers.
  const isSummed = (key: string) => key >= '2026-02-12' && key < '2026-02-26';
  const days = records.filter(({ table, key }) => /^ledger-(accounts|job-sheets)$/.test(table) && isSummed(key));
  expect(days).toHaveLength(28);
  await copy.commit(days.map((change) => ({ ...change, value: undefined })));
  await expectOldAnswers(ledgerIn(copy));
});
