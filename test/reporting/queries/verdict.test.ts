import { expect, test } from 'vitest';
import { ledgerConfigSchema } from '../../../src/reporting/ledger/config.js';
import { loadPrices } from '../../../src/reporting/ledger/prices.js';
import { recordSealed } from '../../../src/reporting/ledger/record.js';
import { ask } from '../../../src/reporting/queries/ask.js';
import { OPERATOR } from '../../../src/reporting/queries/context.js';
import { answerAsText } from '../../../src/reporting/render/text.js';
import { MemoryRecords } from '../../../src/store/memory-records.js';
import { gpu, HEALTHY, IDLE, Scene, STARVED } from '../../engine/support.js';

const config = ledgerConfigSchema.parse({});
/** Busy for too much of the time for any rule to hold, and yet half wasted. */
const MIDDLING = { duty: 0.68, smActive: 0.4, tensorActive: 0.15, dramActive: 0.2, memoryUsedBytes: 6e10 };
const HOST = {
  cpuCoresAllowed: 8,
  cpuCoresUsed: 3,
  ioWaitShare: 0,
  readBytesPerSecond: 2e8,
  pcieRxBytesPerSecond: 1e8,
};

async function answerOf({ core, now }: Scene, records = new MemoryRecords()) {
  const answer = await ask({ fleet: core, records, now, prices: loadPrices(config) }, ['job', '1'], OPERATOR);
  expect(answer.sections[0].lines[0]).toBe(answer.verdict.text);
  return { ...answer.verdict, all: answerAsText(answer), sections: answer.sections };
}

const after = async (minutes: number, ...signals: object[]) =>
  answerOf(
    await new Scene().play(
      minutes,
      signals.map((it) => gpu(it)),
    ),
  );

test('a job with no finding still gets its verdict, its time, a guess, the host and a chart, in that order', async () => {
  const { state, text, all } = await after(25, { ...MIDDLING, ...HOST, ioWaitShare: 0.15 });
  expect([state, text]).toEqual(['wasteful', 'It makes poor use of its GPUs: 50% of its GPU time is wasted now.']);
  expect(all).toMatch(
    /Where the time goes.*50% doing work.*32% idle.*18% hollow.*Likeliest cause \(a guess\)\n +Perhaps slow storage: .* 15% .*CPU: 3 of 8 cores.*reads 200 MB\/s.*PCIe 100 MB\/s.*Minute by minute/s,
  );
});

test.each([
  ['its CPU limit', [{ ...MIDDLING, ...HOST, cpuThrottledShare: 0.3 }]],
  ['too few CPU cores', [{ ...MIDDLING, ...HOST, cpuCoresUsed: 7.8 }]],
  ['work in a single thread', [{ ...MIDDLING, ...HOST, cpuCoresUsed: 1 }]],
  ['a wait for the host', [MIDDLING]],
  ['work that is spread unevenly', [HEALTHY, STARVED]],
  ['a program that is not using the GPUs', [IDLE]],
  ['very many tiny kernels', [{ ...MIDDLING, duty: 1, smActive: 0.05, dramActive: 0.02 }]],
  ['communication', Array(2).fill({ ...MIDDLING, duty: 1, nvlinkTxBytesPerSecond: 5e10 })],
  ['communication', Array(2).fill({ ...MIDDLING, duty: 1, pcieRxBytesPerSecond: 2e10, pcieTxBytesPerSecond: 2e10 })],
  // An LSTM on an H200, which copied no data, had this traffic.
  ['small', Array(2).fill({ ...MIDDLING, duty: 1, pcieRxBytesPerSecond: 13e9, pcieTxBytesPerSecond: 0.9e9 })],
])('guesses at %s', async (cause, signals) => {
  expect((await after(17, ...signals)).all).toContain(`Perhaps ${cause}`);
});

test.each([
  [0.2, 'a wait for requests:'],
  [1, 'a wait for requests, or for its own work on the CPU:'],
])('guesses that a server with %d cores at work has %s', async (cpuCoresUsed, cause) => {
  const scene = await new Scene().play(17, [
    gpu({ ...MIDDLING, cpuCoresUsed }, { job: { id: '1', name: 'serve-chat' } }),
  ]);
  expect((await answerOf(scene)).all).toContain(`Perhaps ${cause}`);
});

test('a healthy job gets no guess, and what is not measured is not called 0', async () => {
  const { state, all } = await after(17, { duty: 0.99 });
  expect(state).toBe('fine');
  expect(all).not.toMatch(/guess|% hollow|CPU: /);
  expect(all).toMatch(/SM activity is not measured.*None of these is measured/s);
});

test('a job is not judged by its start-up, nor by old readings', async () => {
  const scene = await new Scene().play(6, [gpu(IDLE)]);
  expect(await answerOf(scene)).toMatchObject({ state: 'unknown', text: expect.stringContaining('starting up') });
  await scene.play(14, [gpu(HEALTHY)]);
  expect((await answerOf(scene)).state).toBe('fine');
  await scene.play(12, [gpu({ memoryUsedBytes: 6e10 })]);
  expect(await answerOf(scene)).toMatchObject({ state: 'unknown', text: expect.stringContaining('no recent') });
});

test('an improvement is told before the finding closes, and after', async () => {
  const scene = await new Scene().play(35, [gpu(STARVED)]);
  expect(await answerOf(scene)).toMatchObject({ state: 'finding', text: expect.stringContaining('63% of its GPU') });
  for (const minutes of [6, 16]) {
    await scene.play(minutes, [gpu(HEALTHY)]);
    expect((await answerOf(scene)).text).toMatch(/^Looking better: its waste has fallen from 63% to 1% /);
  }
  expect(scene.log.at(-1)).toContain('closed input-starvation fixed');
});

test('an ended job keeps its guess, its figures and its chart through a restart and into the ledger', async () => {
  const scene = await new Scene().play(30, [gpu({ ...MIDDLING, ...HOST, cpuCoresUsed: 7.8 })]);
  const free = [gpu(IDLE, { job: null })];
  await (await scene.play(20, free)).restart();
  await scene.play(55, free);
  const records = new MemoryRecords();
  await records.commit(await recordSealed(records, scene.core.takeSealed(), config, scene.now));
  expect(await scene.core.justEndedJobs()).toEqual([]);

  const { text, all, sections } = await answerOf(scene, records);
  expect(text).toBe('It made poor use of its GPUs: 50% of its GPU time was wasted.');
  expect(all).toMatch(/Perhaps too few CPU cores.*CPU: 7.8 of 8 cores.*▆{10} GPU busy 68%/s);
  expect(sections.find(({ activity }) => activity).activity.series).toHaveLength(3);
});
