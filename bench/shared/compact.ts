import { Packr } from 'msgpackr';
import type { CompactBody } from '../../src/engine/telemetry/compact-body.js';
import type { DeviceReport, Report, ReportBody } from '../../src/engine/telemetry/report.js';

// Writes compact bodies as native/internal/report/compact.go does, for fleets that are too large to run real agents.

type Readings = Record<string, number | undefined>;
type CompactReport = CompactBody['reports'][number];

// The library's types lack `skipValues`, which leaves undefined fields out.
const options = { useRecords: false, variableMapSize: true, skipValues: [undefined] };
const packer = new Packr(options);

const describe = ({ signals: _signals, throttleReasons: _mask, job, ...rest }: DeviceReport): object => ({
  job: job ?? undefined,
  ...rest,
});

const descriptionOf = ({ devices, groups, host, problems }: Report): object => ({
  devices: devices.map(describe),
  groups: groups?.map(({ key }) => key),
  cpuCores: host?.cpuCores,
  problems,
});

/** A change in a process's memory does not repeat the description. */
const identityOf = (report: Report): string =>
  JSON.stringify(descriptionOf(report)).replace(/"memoryBytes":[\d.e+]+/g, '');

/** `intervals` has the rows of each interval. */
function tableOf(intervals: Readings[][]): CompactReport['deviceReadings'] {
  const seen = new Set<string>();
  for (const row of intervals.flat()) for (const name in row) if (row[name] !== undefined) seen.add(name);
  const names = [...seen].sort();
  const rows = intervals[0]?.length ?? 0;
  const values = new Float32Array(names.length * rows * intervals.length);
  let at = 0;
  for (const name of names)
    for (let row = 0; row < rows; row++)
      for (const interval of intervals) values[at++] = interval[row]?.[name] ?? Number.NaN;
  return { names, values: Buffer.from(values.buffer) };
}

function merge(run: readonly Report[]): object {
  const [first, last] = [run[0], run.at(-1)] as [Report, Report];
  const readingsOf = ({ signals, throttleReasons }: DeviceReport): Readings =>
    throttleReasons === undefined ? signals : { throttleReasons, ...signals };
  return {
    from: first.at - first.seconds,
    ends: run.map(({ at }) => at),
    ...descriptionOf(last),
    deviceReadings: tableOf(run.map(({ devices }) => devices.map(readingsOf))),
    groupReadings: last.groups && tableOf(run.map(({ groups = [] }) => groups.map(({ signals }) => signals))),
    hostReadings: last.host && tableOf(run.map(({ host }) => [{ ...host, cpuCores: undefined }])),
  };
}

export function compactBytes({ reports, version: _, ...sender }: ReportBody): Buffer {
  const runs: Report[][] = [];
  let before: { at: number; identity: string } | undefined;
  for (const report of reports) {
    const identity = identityOf(report);
    if (before?.identity !== identity || Math.abs(report.at - report.seconds - before.at) >= 0.5) runs.push([]);
    runs.at(-1)?.push(report);
    before = { at: report.at, identity };
  }
  return Buffer.from(packer.pack({ version: 2, ...sender, reports: runs.map(merge) }));
}
