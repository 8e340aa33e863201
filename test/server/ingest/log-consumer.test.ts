import { describe, expect, it, vi } from 'vitest';
import { LogConsumer } from '../../../src/server/ingest/log-consumer.js';
import { pack } from '../../../src/store/table.js';
import { silentLog } from '../../../src/util/log.js';
import { newSite, STORE_KINDS } from '../../store/stores.js';

const coreThatNotes = (applied) => ({ apply: ({ receivedAt }) => applied.push(receivedAt), sealsBefore: () => false });

describe.each(STORE_KINDS)('the log consumer on the %s store', (kind) => {
  async function newConsumer(log = silentLog) {
    const store = await (await newSite(kind)).open();
    const applied = [];
    const consumer = new LogConsumer(store, coreThatNotes(applied), undefined, log);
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

  it('applies nothing while the core seals, and then goes on unasked', async () => {
    const store = await (await newSite(kind)).open();
    const applied = [];
    let endSealing: () => void;
    const core = {
      ...coreThatNotes(applied),
      sealsBefore: ({ receivedAt }) => receivedAt === 1,
      sealBefore: () => new Promise((resolve) => (endSealing = resolve)),
    };
    const consumer = new LogConsumer(store, core, undefined, silentLog);
    const record = async (receivedAt) => consumer.offer({ receivedAt }, await store.append(pack({ receivedAt })));
    await record(0);
    await consumer.catchUp();
    await record(1);
    await vi.waitUntil(() => consumer.isPaused);
    await record(2);
    expect(applied).toEqual([0]);
    endSealing();
    await vi.waitUntil(() => applied.length > 1);
    await consumer.catchUp();
    expect(applied).toEqual([0, 1, 2]);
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
    const consumer = new LogConsumer(store, coreThatNotes(applied), undefined, silentLog);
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
