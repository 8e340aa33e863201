import { describe, expect, it } from 'vitest';
import { LogConsumer } from '../../../src/server/ingest/log-consumer.js';
import { pack } from '../../../src/store/table.js';
import { silentLog } from '../../../src/util/log.js';
import { newSite, STORE_KINDS } from '../../store/stores.js';

describe.each(STORE_KINDS)('the log consumer on the %s store', (kind) => {
  async function newConsumer(log = silentLog) {
    const store = await (await newSite(kind)).open();
    const applied = [];
    const consumer = new LogConsumer(store, { apply: ({ receivedAt }) => applied.push(receivedAt) }, undefined, log);
    const record = async (receivedAt: number) => {
      const event = { kind: 'reports', receivedAt };
      consumer.offer(event, await store.append(pack(event)));
    };
    return { store, consumer, applied, record };
  }

  it('gives each entry once and in order, while it is paused and resumed', async () => {
    const { consumer, applied, record } = await newConsumer();
    let sent = 0;
    const send = (count: number) => Promise.all(Array.from({ length: count }, () => record(sent++)));
    await send(100);
    for (const count of [1, 300, 2, 40]) {
      const meanwhile = send(count);
      await consumer.whilePaused(async () => {
        const before = applied.length;
        await send(count);
        expect(applied).toHaveLength(before);
      });
      await Promise.all([meanwhile, send(count), consumer.catchUp()]);
    }
    await consumer.catchUp();
    expect(applied).toEqual(Array.from({ length: sent }, (_, index) => index));
  });

  it('steps over an entry that cannot be read, and says so', async () => {
    const errors = [];
    const { store, consumer, applied, record } = await newConsumer({
      ...silentLog,
      error: (line) => errors.push(line),
    });
    await store.append(Buffer.from([0x92]));
    await record(1);
    await consumer.catchUp();
    expect(applied).toEqual([1]);
    expect(errors).toEqual([expect.stringContaining('skipped log entry')]);
  });
});

describe.skipIf(!STORE_KINDS.includes('redis'))('a log that replicas share', () => {
  it("is read for other replicas' entries only", async () => {
    const site = await newSite('redis');
    const [store, other] = [await site.open(), await site.open()];
    const applied = [];
    const consumer = new LogConsumer(
      store,
      { apply: ({ receivedAt }) => applied.push(receivedAt) },
      undefined,
      silentLog,
    );
    const entryAt = (receivedAt) => pack({ kind: 'reports', receivedAt });
    const record = async (receivedAt) => consumer.offer({ receivedAt }, await store.append(entryAt(receivedAt)));
    await record(0);
    await consumer.catchUp();
    await Promise.all([1, 2, 3].map(record));
    await record(4);
    expect(applied).toEqual([0, 1, 2, 3, 4]);

    await other.append(entryAt(5));
    await Promise.all([6, 7].map(record));
    expect(applied).toHaveLength(5);
    await consumer.catchUp();
    await record(8);
    expect(applied).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
  });
});
