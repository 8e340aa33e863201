import { expect, it, onTestFinished } from 'vitest';
import { prometheusSourceSchema } from '../../../src/inputs/config.js';
import { readHistory } from '../../../src/inputs/prometheus/history.js';
import { JobLabels } from '../../../src/inputs/prometheus/job-labels.js';
import { HOUR } from '../../../src/util/time.js';
import { serveHistory } from '../../server/history/history.js';
import { builtProgram } from '../../support/program.js';

// A thread runs compiled code, so this one function is taken from the build.
const { readHistoryInThread } = await import(
  builtProgram.replace('cli/main.js', 'inputs/prometheus/history-in-thread.js')
);

const START = 1_767_225_600;
const jobs = [
  { id: '1', node: 'gpu01', from: START, to: START + 5 * HOUR, duty: 0.5, labels: { user: 'user1' } },
  { id: '2', node: 'gpu01', from: START + 5 * HOUR, to: START + 20 * HOUR, duty: 0, labels: { user: 'user2' } },
  { id: '3', node: 'gpu02', from: START, to: START + 20 * HOUR, duty: 1 },
];

/** Each body, with what the callbacks had told by the time that it came. */
async function readBy(read, url: string) {
  const [labels, partial, seen] = [new JobLabels(), [], []];
  const batches = read(prometheusSourceSchema.parse({ url }), {
    ...{ from: START, to: START + 20 * HOUR, env: {}, inColumns: true, onLabels: labels.add },
    onPartial: (...args) => partial.push(args),
  });
  try {
    for await (const batch of batches)
      for (const body of batch) seen.push({ body, user: labels.of('2').user, partial: [...partial] });
    return { seen };
  } catch (error) {
    return { seen, failure: error.message };
  }
}

async function expectSameInThread(amend) {
  const server = await serveHistory(jobs, amend);
  onTestFinished(server.stop);
  const here = await readBy(readHistory, server.url);
  expect(await readBy(readHistoryInThread, server.url)).toEqual(here);
  return here;
}

it('a thread gives the same scrapes, and tells of labels and partial answers as early', async () => {
  const { seen } = await expectSameInThread((answer, { from }) =>
    from > START + 6 * HOUR ? { ...answer, warnings: ['store 1 is down'] } : answer,
  );
  expect(seen).toHaveLength(2 * 20 * 60);
  expect(seen[0]).toMatchObject({ user: undefined, partial: [] });
  expect(seen.at(-1).user).toBe('user2');
  expect(seen.at(-1).partial[0][1]).toContain('store 1 is down');
});

it('a thread gives all that came before a failure, and then its cause', async () => {
  const { seen, failure } = await expectSameInThread((answer, { from }) => (from > START + 6 * HOUR ? {} : answer));
  expect(seen.length).toBeGreaterThan(2 * 6 * 60);
  expect(failure).toContain('the answer is not from a query API');
});
