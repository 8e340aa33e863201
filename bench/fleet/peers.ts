import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../shared/free-port.js';
import { Program, withTsx } from '../shared/processes.js';
import { peerRules } from './peer-rules.js';
import { type Flagged, REPORT_SECONDS } from './site.js';
import type { Setting, System } from './system.js';

const HISTORY = new URL('peer-history.ts', import.meta.url);

/** An alert as Prometheus or vmalert lists it. Only vmalert gives `name`. */
interface Alert {
  state: string;
  name?: string;
  labels: { alertname: string; hpc_job: string };
}

function saved(folder: string, name: string, value: object): string {
  writeFileSync(join(folder, name), JSON.stringify(value));
  return join(folder, name);
}

const scraping = ({ name, exporters: targets }: Setting): object => ({
  global: { scrape_interval: `${REPORT_SECONDS}s` },
  scrape_configs: [{ job_name: 'dcgm', metrics_path: `/${name}`, static_configs: [{ targets }] }],
});

/** Writes history to a peer and then stops it, so that the burst of writing does not count towards the peer's memory. */
async function fillWindows(
  command: string[],
  address: string,
  readyPath: string,
  { folder, shape, exporters }: Setting,
): Promise<void> {
  const server = await new Program(command).answering(`http://${address}${readyPath}`);
  const order = saved(folder, 'history.json', { shape, exporters, url: `http://${address}/api/v1/write` });
  await new Program([...withTsx(HISTORY), order]).finished();
  await server.stop();
}

async function firingAt(address: string): Promise<Flagged[]> {
  const { data } = (await (await fetch(`http://${address}/api/v1/alerts`)).json()) as { data: { alerts: Alert[] } };
  return data.alerts
    .filter(({ state }) => state === 'firing')
    .map(({ labels, name = labels.alertname }) => ({ id: labels.hpc_job, rule: name.replaceAll('_', '-') }));
}

export async function startPrometheus(setting: Setting): Promise<System> {
  const { folder, receivers, options } = setting;
  const address = `127.0.0.1:${await freePort()}`;
  const command = (config: object): string[] => [
    ...['prometheus', `--web.listen-address=${address}`, `--storage.tsdb.path=${join(folder, 'data')}`],
    `--config.file=${saved(folder, 'prometheus.yml', config)}`,
  ];
  await fillWindows([...command({}), '--web.enable-remote-write-receiver'], address, '/-/ready', setting);
  const config = {
    ...scraping(setting),
    rule_files: [saved(folder, 'rules.yml', peerRules(options.evaluateEvery))],
    alerting: { alertmanagers: [{ static_configs: [{ targets: [receivers] }] }] },
  };
  const prometheus = await new Program(command(config)).answering(`http://${address}/-/ready`);
  return { programs: [prometheus], findings: () => firingAt(address) };
}

export async function startVictoriaMetrics(setting: Setting): Promise<System> {
  const { folder, receivers, options } = setting;
  const [address, alertAddress] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const command = ['victoria-metrics', `-httpListenAddr=${address}`, `-storageDataPath=${join(folder, 'data')}`];
  await fillWindows(command, address, '/health', setting);
  const scrapeFile = saved(folder, 'scrape.yml', scraping(setting));
  const database = await new Program([...command, `-promscrape.config=${scrapeFile}`]).answering(
    `http://${address}/health`,
  );
  const vmalert = await new Program([
    ...['vmalert', `-httpListenAddr=${alertAddress}`, `-notifier.url=http://${receivers}`],
    ...[`-datasource.url=http://${address}`, `-remoteWrite.url=http://${address}`],
    `-rule=${saved(folder, 'rules.yml', peerRules(options.evaluateEvery))}`,
  ]).answering(`http://${alertAddress}/health`);
  return { programs: [database, vmalert], findings: () => firingAt(alertAddress) };
}
