import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { mean } from '../../src/util/statistics.js';
import { projectFile } from '../support/program.js';
import { readingProblems } from './checks.js';
import { recording, reportsOf, resultOf } from './recordings.js';

const WORKLOADS = readdirSync(projectFile('test/gpu/recordings/workloads')).flatMap(
  (file) => file.match(/^.*(?=\.jsonl\.gz$)/) ?? [],
);

describe("the agent's readings of a real card", () => {
  it.each(WORKLOADS)("agree with nvidia-smi's beside %s", async (name) => {
    const [ours, theirs] = ['jsonl', 'csv'].map((kind) => resultOf(recording(`workloads/${name}.${kind}`)));
    expect(readingProblems(await ours, await theirs)).toEqual([]);
  });

  it('time the gaps of a job that trains for 1.2 s and sleeps for 2 s', () => {
    const meanOf = (signal) => mean(reportsOf('gpt_between_sleeps').map(({ devices }) => devices[0].signals[signal]));
    expect(meanOf('idleShare')).toBeCloseTo(2 / 3.2, 1);
    expect(Math.abs(meanOf('gapsPerMinute') - 60 / 3.2)).toBeLessThan(2);
  });

  it("agree with nvidia-smi dmon's, over the workloads in turn", async () => {
    const meansOf = async (kind) => (await resultOf(recording(`in-turn.${kind}`))).devices[0].mean;
    const [ours, theirs, plain] = await Promise.all(['jsonl', 'dmon', 'plain-dmon'].map(meansOf));
    for (const signal of ['duty', 'smActive', 'smOccupancy', 'tensorActive', 'dramActive', 'fp32Active'])
      expect(Math.abs(ours[signal] - theirs[signal]), signal).toBeLessThan(0.02);
    expect(Math.abs(ours.duty - plain.duty)).toBeLessThan(0.02);
    for (const { powerWatts } of [theirs, plain]) expect(ours.powerWatts / powerWatts).toBeCloseTo(1, 1);
  });
});
