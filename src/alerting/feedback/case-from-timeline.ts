import type { Readings, RuleCase } from '../../engine/rules/schema/test-case.js';
import { SIGNAL_NAMES, SIGNALS, type SignalName } from '../../engine/telemetry/signals.js';
import type { JobReadings } from '../../engine/views.js';
import { MINUTE } from '../../util/time.js';

const MOST_GPUS = 64;
const EVEN_WITHIN = 0.1;

type Device = JobReadings['devices'][number];

const rounded = (value: number): number => Number(value.toPrecision(3));

function across(devices: readonly Device[], signal: SignalName): number[] {
  return devices.flatMap(({ signals }) => signals[signal] ?? []);
}

function areEven(devices: readonly Device[]): boolean {
  const spread = (values: number[]): number => Math.max(...values) - Math.min(...values);
  const roles = new Set(devices.map(({ role }) => role));
  return (
    roles.size <= 1 && (['duty', 'smActive'] as const).every((name) => spread(across(devices, name)) <= EVEN_WITHIN)
  );
}

/** The job's minutes from `first` on. For one device, they are scaled by how it lately compared with the others. */
function signalsOf(job: JobReadings, first: number, device?: Device): Partial<Record<SignalName, Readings>> {
  const signals: Partial<Record<SignalName, Readings>> = {};
  for (const name of SIGNAL_NAMES) {
    const latest = across(job.devices, name);
    const mean = latest.reduce((sum, value) => sum + value, 0) / latest.length;
    const scale = device && mean > 0 ? (device.signals[name] ?? mean) / mean : 1;
    const series = job.timeline.series[name]?.slice(first) ?? (latest.length > 0 ? [mean] : []);
    const readings = series.map((value) =>
      value === null ? null : Math.min(SIGNALS[name].max, rounded(value * scale)),
    );
    if (readings.some((value) => value !== null)) signals[name] = new Set(readings).size > 1 ? readings : readings[0];
  }
  return signals;
}

/** A case that replays a job's last hour and expects `rule` to stay quiet. It leaves out whose job it was. */
export function caseFromTimeline(job: JobReadings, rule: string): RuleCase {
  const series = Object.values(job.timeline.series);
  const minutes = Math.max(1, ...series.map(({ length }) => length));
  const firsts = series.map((values) => values.findIndex((value) => value !== null)).filter((index) => index >= 0);
  const first = Math.min(minutes - 1, ...firsts);
  const age = Math.max(0, Math.round((job.timeline.from - job.startedAt) / MINUTE) + first);

  const { model, name, team, partition, qos, namespace, kind } = job;
  const attributes = Object.entries({ name, team, partition, qos, namespace, kind }).filter(([, value]) => value);
  const gpus = Math.min(MOST_GPUS, Math.max(1, job.gpus));
  const nodes = Array.from({ length: Math.min(gpus, Math.max(1, job.nodes)) }, (_, index) => `node${index + 1}`);
  return {
    name: `job ${job.id} was wrongly diagnosed with ${rule}`.slice(0, 300),
    for: `${minutes - first}m`,
    cluster: job.cluster,
    job: { ...Object.fromEntries(attributes), age: `${age}m` },
    gpus: areEven(job.devices)
      ? [{ count: Math.round(gpus / nodes.length), nodes, model, signals: signalsOf(job, first) }]
      : job.devices.map((device) => ({
          nodes: [device.node],
          model,
          ...(device.role && { role: device.role }),
          signals: signalsOf(job, first, device),
        })),
    expect: { never: [rule] },
  };
}
