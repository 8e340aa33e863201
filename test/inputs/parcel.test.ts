import { setImmediate as nextTurn } from 'node:timers/promises';
import { deserialize } from 'node:v8';
import { MessageChannel } from 'node:worker_threads';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { fromParcels, inParcels } from '../../src/inputs/parcel.js';
import { RangeReader } from '../../src/inputs/prometheus/range.js';
import { MOST_UNTAKEN, received, Sender } from '../../src/util/threads/threads.js';
import { answers } from './exporters/random-scrapes.js';

/** Sends the batches as they would go to another thread. `read` is given each body that arrives. */
async function send(batches, read = (body) => body) {
  const [parcels, bodies] = [[], []];
  for await (const parcel of inParcels(batches)) parcels.push(structuredClone(parcel));
  for await (const batch of fromParcels(parcels)) for (const body of batch) bodies.push(read(body));
  return { bodies, parcels, sentWhole: parcels.flatMap(({ whole }) => deserialize(Buffer.from(whole))).length };
}

function scrapesOf(nodes: number, rounds: number, width = 1) {
  const names = Array(width).fill('duty');
  const devices = Array.from({ length: nodes }, () => [{ index: 0, signals: {} }]);
  return Array.from({ length: nodes * rounds }, (_, at) => {
    const columns = { ends: [at], devices: { names, values: new Float64Array(width).fill(at / 7) } };
    const report = { at, seconds: 30, devices: devices[at % nodes], columns };
    return { version: 1, cluster: 'lab', node: `gpu${at % nodes}`, source: 'prometheus', reports: [report] };
  });
}

it('any scrapes arrive as they were sent', async () => {
  let asNumbers = 0;
  const property = fc.asyncProperty(answers, fc.nat(12), async (all, cut) => {
    const reader = new RangeReader({ inColumns: true });
    for (const series of all) reader.add(series);
    const sent = [...reader.take()];
    const { bodies, sentWhole } = await send([sent.slice(0, cut), sent.slice(cut)]);
    asNumbers += sent.length - sentWhole;
    expect(bodies).toEqual(sent);
  });
  await fc.assert(property, { seed: 1, numRuns: 200, endOnFailure: true });
  expect(asNumbers).toBeGreaterThan(300);
});

it('each node of a fleet that fills several parcels is sent whole only once', async () => {
  const sent = scrapesOf(600, 3, 150);
  const { bodies, parcels, sentWhole } = await send([sent]);
  expect([parcels.length, sentWhole]).toEqual([3, 600]);
  const numbersOf = ({ node, reports: [{ at, columns }] }) => [node, at, columns.devices.values.join()];
  expect(bodies.map(numbersOf)).toEqual(sent.map(numbersOf));
});

it('a scrape with more than its devices, or too large for a parcel, is sent whole', async () => {
  const sent = scrapesOf(1, 3);
  sent[1].reports[0].problems = ['the driver is old'];
  sent[2].sentAt = 5;
  expect((await send([sent])).bodies).toEqual(sent);
  expect((await send([scrapesOf(1, 2, 2 ** 17)])).sentWhole).toBe(2);
});

it("a reader's changes to a body do not reach the later ones", async () => {
  const { bodies } = await send([scrapesOf(1, 3)], (body) => body.reports.splice(0)[0].at);
  expect(bodies).toEqual([0, 1, 2]);
});

it('a reader that lags as far as it may finds no readings overwritten, though their memory is used again', async () => {
  const sent = scrapesOf(1, 3 * MOST_UNTAKEN);
  const { port1, port2 } = new MessageChannel();
  const buffers = new Set();
  let posted = 0;
  const sending = (async () => {
    const sender = new Sender(port1);
    for await (const parcel of inParcels(sent.map((body) => [body]))) {
      buffers.add(parcel.numbers.buffer);
      posted++;
      await sender.send(parcel);
    }
    sender.end();
  })();
  const read = [];
  for await (const batch of fromParcels(received(port2))) {
    while (posted < Math.min(sent.length, read.length + MOST_UNTAKEN + 1)) await nextTurn();
    await nextTurn();
    for (const { reports } of batch) read.push(reports[0].columns.devices.values[0]);
  }
  await sending;
  port1.close();
  expect(read).toEqual(sent.map((_, at) => at / 7));
  expect(buffers.size).toBe(MOST_UNTAKEN + 1);
});
