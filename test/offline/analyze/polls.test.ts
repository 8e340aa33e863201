import { expect, it } from 'vitest';
import { openFiles } from '../../../src/inputs/files/files.js';
import { loadEvaluator } from '../../../src/inputs/rule-files/load.js';
import { analyseLog } from '../../../src/offline/analyze/analysis.js';
import { START, saved } from './logs.js';

const evaluator = loadEvaluator([]);

/** Over an hour, so that minutes are sealed, of two nodes whose second GPU stops working. It has lost rows and a hole. */
function logOf(uuidOf: (node: number, gpu: number) => string) {
  const rows = ['timestamp,hostname,uuid,name,utilization.gpu,memory.used,power.draw,power.limit'];
  for (let second = 0; second < 75 * 60; second++) {
    for (let at = 0; at < 4; at++) {
      const [node, gpu, noise] = [at >> 1, at & 1, (second * 37 + at * 11) % 101];
      if (noise === 0 || (second > 600 && second < 700) || (node === 1 && second % 2 === 1)) continue;
      const duty = gpu === 1 && second > 1200 ? 0 : 60 + (noise % 41);
      const readings = [duty, 30_000 + noise, 70 + 5.5 * duty, second % 50 < 25 ? 700 : 400];
      rows.push([START + second, `n${node}`, uuidOf(node, gpu), 'NVIDIA H100 80GB HBM3', ...readings].join());
    }
  }
  return saved('polls.csv', `${rows.join('\n')}\n`);
}

async function analysisOf(path: string, source: 'polls' | 'batches', explain: boolean) {
  const { files, recordedGpus } = await openFiles([path]);
  const analysis = await analyseLog(files[0][source], recordedGpus, { evaluator, grace: 600, explain });
  const { devices, outcomes, ...rest } = analysis;
  const charts = devices.map(({ charts }) => charts.duty.columns(rest.to - rest.from, 100));
  return { ...rest, charts, outcomes: outcomes.map(({ rule, state }) => [rule, state]) };
}

it.each([
  ['their own', (node, gpu) => `GPU-a${node}${gpu}`],
  ['the same', (_, gpu) => `GPU-a${gpu}`],
])(
  'finds in joined polls, skimming the rules, what it finds report by report; nodes have %s UUIDs',
  async (_, uuidOf) => {
    const path = logOf(uuidOf);
    const plain = await analysisOf(path, 'batches', true);
    expect(plain.findings).not.toHaveLength(0);
    expect(await analysisOf(path, 'polls', false)).toEqual(plain);
  },
);
