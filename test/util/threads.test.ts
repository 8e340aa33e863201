import { setImmediate as nextTurn } from 'node:timers/promises';
import { MessageChannel, Worker } from 'node:worker_threads';
import { expect, it, onTestFinished } from 'vitest';
import { received, roomForThreads, Sender } from '../../src/util/threads/threads.js';

it.each([
  ['a laptop', 4, 16e9, 4],
  ['a small container on a large host', 64, 512 * 2 ** 20, 1],
  ['a larger container', 64, 3 * 2 ** 30, 3],
])('%s has room for as many threads as its cores and its memory allow', (_, cores, bytes, threads) => {
  expect(roomForThreads(cores, bytes)).toBe(threads);
});

it('a sender waits for a reader that is far behind, and gets its answer after the last item', async () => {
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  const sender = new Sender(port1);
  let sent = 0;
  const sending = (async () => {
    for (; sent < 200; sent++) await sender.send(sent);
    sender.end();
    return sender.answer();
  })();
  for (let turn = 0; turn < 400; turn++) await nextTurn();
  expect(sent).toBeLessThan(100);

  const items = [];
  for await (const item of received(port2)) items.push(item);
  port2.postMessage(items);
  expect(await sending).toEqual([...Array(200).keys()]);
});

it("a worker's failure reaches the sender, which would otherwise wait for ever", async () => {
  const sender = new Sender(new Worker('throw new Error("no memory")', { eval: true }));
  await sender.send(1);
  await expect(sender.answer()).rejects.toThrow('no memory');
});
