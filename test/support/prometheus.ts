import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { vi } from 'vitest';
import { Daemon } from './daemon.js';
import { freePort, tempFolder } from './program.js';

export const eventually = (check) => vi.waitFor(check, { timeout: 45_000, interval: 25 });

/** One line for each field of a GPU, as dcgm-exporter writes them. `fields` go without their DCGM_FI_ prefix. */
export function dcgmLines(node: string, gpu: number, fields: Record<string, number | string>, extraLabels = {}) {
  const labels = {
    gpu,
    UUID: `GPU-${node}-${gpu}`,
    modelName: 'NVIDIA H100 80GB HBM3',
    Hostname: node,
    ...extraLabels,
  };
  const labelText = Object.entries(labels).map(([name, value]) => `${name}="${value}"`);
  return Object.entries(fields)
    .map(([name, value]) => `DCGM_FI_${name}{${labelText}} ${value}\n`)
    .join('');
}

/** A server on loopback. A string that `answer` returns is sent; otherwise the response is left to it. */
export async function startHttp(answer, tls = undefined) {
  const requests = [];
  const handle = async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, at: performance.now() });
    const text = await answer(request, response);
    if (typeof text === 'string') response.end(text);
  };
  const server = tls ? createTlsServer(tls, handle) : createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const stop = async () => {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  };
  return { port, address: `127.0.0.1:${port}`, url: `http${tls ? 's' : ''}://127.0.0.1:${port}`, requests, stop };
}

async function startServer(program: string, argsFor: (address: string) => string[], readyPath: string) {
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const daemon = await new Daemon([program, ...argsFor(address)]).ready(async () => (await fetch(url + readyPath)).ok);
  return { url, stop: () => daemon.stop() };
}

/** Scrapes as `[time, text]`, as one text with a time on every line. */
function stamped(history: [number, string][], timeUnits: number) {
  return history.map(([time, text]) => text.replaceAll('\n', ` ${time * timeUnits}\n`)).join('');
}

/** A real Prometheus that scrapes `targets`, with `labels` added as service discovery would, and holds `history`. */
export async function startPrometheus({
  targets = [],
  labels = {},
  every = '250ms',
  history = [],
  flags = [],
  config = {},
}) {
  const folder = tempFolder();
  const [file, data, backfill] = ['prometheus.yml', 'data', 'history.txt'].map((name) => join(folder, name));
  const job = { job_name: 'dcgm-exporter', scrape_interval: every, scrape_timeout: every };
  writeFileSync(
    file,
    JSON.stringify({ ...config, scrape_configs: [{ ...job, static_configs: [{ targets, labels }] }] }),
  );
  if (history.length > 0) {
    writeFileSync(backfill, `${stamped(history, 1)}# EOF\n`);
    execFileSync('promtool', ['tsdb', 'create-blocks-from', 'openmetrics', '--quiet', backfill, data]);
  }
  const args = [`--config.file=${file}`, `--storage.tsdb.path=${data}`, ...flags];
  return startServer('prometheus', (address) => [...args, `--web.listen-address=${address}`], '/-/ready');
}

export async function startVictoriaMetrics({ history = [], flags = [] }) {
  const args = [`-storageDataPath=${tempFolder()}`, ...flags];
  const server = await startServer('victoria-metrics', (address) => [...args, `-httpListenAddr=${address}`], '/health');
  await fetch(`${server.url}/api/v1/import/prometheus`, { method: 'POST', body: stamped(history, 1000) });
  await fetch(`${server.url}/internal/force_flush`);
  return server;
}
