import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Signals } from '../../src/engine/telemetry/signals.js';
import { FIELDS, type Site } from '../fleet/site.js';
import { freePort } from '../shared/free-port.js';
import { Program } from '../shared/processes.js';
import { RemoteWriter } from '../shared/remote-write.js';

export interface Scraping {
  from: number;
  to: number;
  interval: number;
}

/** Prometheus spreads its targets over the interval, so no two nodes are scraped at the same time. */
async function writeNode(url: string, site: Site, serial: number, { from, to, interval }: Scraping): Promise<void> {
  const first = from + Math.round(((serial * 0.618034) % 1) * interval * 1000) / 1000;
  const times = Array.from({ length: Math.ceil((to - first) / interval) }, (_, step) => first + step * interval);
  const allocations = new Map<string, { labels: Record<string, string>; readings: Signals[] }>();
  for (const [step, time] of times.entries()) {
    for (const device of site.commonReport(serial, time, interval).devices) {
      const key = `${device.index}/${device.job.id}`;
      const allocation = allocations.get(key) ?? { labels: site.exporterLabels(serial, device), readings: [] };
      allocations.set(key, allocation);
      allocation.readings[step] = device.signals;
    }
  }
  const writer = new RemoteWriter(`${url}/api/v1/write`, times);
  for (const { labels, readings } of allocations.values()) {
    const target = { job: 'dcgm', instance: `${labels.Hostname}:9400` };
    for (const { name, valueIn } of FIELDS)
      await writer.write({ ...labels, ...target, __name__: name }, readings.map(valueIn));
  }
  await writer.flush();
}

/** Starts a Prometheus that holds what it would have scraped from the site's exporters. */
export async function filledPrometheus(
  folder: string,
  site: Site,
  scraping: Scraping,
): Promise<{ prometheus: Program; url: string }> {
  const address = `127.0.0.1:${await freePort()}`;
  const [url, config] = [`http://${address}`, join(folder, 'prometheus.yml')];
  writeFileSync(config, 'global: { external_labels: { site: bench } }\n');
  const prometheus = new Program([
    ...['prometheus', `--config.file=${config}`, `--storage.tsdb.path=${join(folder, 'tsdb')}`],
    ...[`--web.listen-address=${address}`, '--web.enable-remote-write-receiver'],
    // With blocks this long it takes one node's past after another's, and compacts nothing while it is measured.
    ...['--storage.tsdb.min-block-duration=1y', '--storage.tsdb.max-block-duration=1y'],
  ]);
  await prometheus.answering(`${url}/-/ready`);
  for (const serial of site.nodes.keys()) await writeNode(url, site, serial, scraping);
  return { prometheus, url };
}
