// What the agent, nvidia-smi and py-spy recorded on an H100 and an H200. docs/accuracy.md says how.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { judgeLog } from '../../src/cli/analyze/analyze.js';
import { mean, sum } from '../../src/util/statistics.js';
import { projectFile, tempFolder } from '../support/program.js';

export const recording = (name: string) => projectFile(`test/gpu/recordings/${name}.gz`);
export const textOf = (name: string) => gunzipSync(readFileSync(recording(name))).toString();
export const resultOf = async (path: string, options = {}) => (await judgeLog([path], options)).result;

export const reportsOf = (workload: string) =>
  textOf(`workloads/${workload}.jsonl`)
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).reports);

/** A report's signals as one of the agent's usual 15 s would have them, from the one-second reports on from `first`. */
function meanOver(reports, first: number, signalsOf) {
  const parts = Array.from({ length: 15 }, (_, at) => signalsOf(reports[(first + at) % reports.length]) ?? {});
  return Object.fromEntries(
    Object.keys(Object.assign({}, ...parts)).map((name) => {
      const values = parts.flatMap((signals) => signals[name] ?? []);
      return [name, mean(values)];
    }),
  );
}

/** What the ranks use of the host between them, if each has as much of it as the recording had. */
function together(ranks) {
  const totalOf = (name: string) => sum(ranks.map((signals) => signals[name]));
  const names = Object.keys(ranks[0]).filter((name) => ranks.every((signals) => name in signals));
  return Object.fromEntries(names.map((name) => [name, totalOf(name) / (name.endsWith('Share') ? ranks.length : 1)]));
}

/** A stretch of a job: its minutes, and the workload of each GPU. */
type Phase = [minutes: number, ...workloads: string[]];

/** Loops recordings into the log of one job, side by side and one after another. `without` names signals to leave out. */
export function composed(phases: Phase[], without: string[] = []): string {
  const start = 1_800_000_000;
  const lines = [];
  for (const [minutes, ...workloads] of phases) {
    const gpus = workloads.map(reportsOf);
    for (let second = 0; second < 60 * minutes; second += 15) {
      const devices = gpus.map((reports, index) => {
        const signals = meanOver(reports, second + 3 * index, ({ devices }) => devices[0].signals);
        for (const name of without) delete signals[name];
        const [device] = reports[0].devices;
        const processes = [{ ...device.processes[0], pid: 1000 + index, startedAt: start }];
        return { ...device, uuid: `GPU-${index}`, index, minor: index, signals, processes };
      });
      const [{ groups, host }] = gpus[0].slice(-1);
      const signals = together(gpus.map((reports) => meanOver(reports, second, ({ groups }) => groups?.[0].signals)));
      const cpuCores = host.cpuCores * gpus.length;
      const at = start + 15 * (lines.length + 1);
      const report = { at, seconds: 15, devices, groups: [{ ...groups[0], signals }], host: { ...host, cpuCores } };
      lines.push(JSON.stringify({ version: 1, cluster: 'default', node: 'gpu01', source: 'agent', reports: [report] }));
    }
  }
  const path = join(tempFolder(), 'job.jsonl');
  writeFileSync(path, `${lines.join('\n')}\n`);
  return path;
}

/** Each finding that would be sent, as `rule/cause`. */
export const toldOf = async (path: string) =>
  (await resultOf(path)).findings.map(({ rule, cause }) => `${rule}/${cause}`);
