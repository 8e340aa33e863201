// Fills a peer's rule windows over Prometheus's remote-write protocol, which both peers take.
import { readFileSync } from 'node:fs';
import type { Signals } from '../../src/engine/telemetry/signals.js';
import { RemoteWriter } from '../shared/remote-write.js';
import { RECORDED, WINDOW_SECONDS } from './peer-rules.js';
import { type CommonDevice, FIELDS, REPORT_SECONDS, type Shape, Site } from './site.js';

const { shape, url, exporters }: { shape: Shape; url: string; exporters: string[] } = JSON.parse(
  readFileSync(process.argv[2] ?? '', 'utf8'),
);
const site = new Site(shape);

const end = Math.floor(Date.now() / 1000 / REPORT_SECONDS) * REPORT_SECONDS;
const times = Array.from(
  { length: WINDOW_SECONDS / REPORT_SECONDS },
  (_, step) => end - WINDOW_SECONDS + step * REPORT_SECONDS,
);
const writer = new RemoteWriter(url, times);

const sums = new Map<string, number[]>();
for (const serial of site.nodes.keys()) {
  const allocations = new Map<string, { device: CommonDevice; readings: Signals[] }>();
  for (const [step, time] of times.entries()) {
    for (const device of site.commonReport(serial, time, REPORT_SECONDS).devices) {
      const key = `${device.index}/${device.job.id}`;
      const allocation = allocations.get(key) ?? { device, readings: [] };
      allocations.set(key, allocation);
      allocation.readings[step] = device.signals;
    }
  }
  for (const { device, readings } of allocations.values()) {
    const labels = { ...site.exporterLabels(serial, device), job: 'dcgm', instance: exporters[serial] ?? '' };
    for (const { name, valueIn } of FIELDS) {
      const values = readings.map(valueIn);
      await writer.write({ ...labels, __name__: name }, values);
      const record = Object.keys(RECORDED).find((candidate) => RECORDED[candidate] === name);
      if (!record) continue;
      const key = `${record} ${device.job.id}`;
      const means = sums.get(key) ?? [];
      sums.set(key, means);
      values.forEach((value, step) => {
        if (step % 2 === 0) means[step] = (means[step] ?? 0) + value / site.jobGpus;
      });
    }
  }
}
for (const [key, means] of sums) {
  const [__name__ = '', hpc_job = ''] = key.split(' ');
  await writer.write({ __name__, hpc_job }, means);
}
await writer.flush();
