// The process that plays the nodes of the fleet benchmark. It serves an exporter for each node and, for each
// gpu-waste that takes posted reports, runs an agent on each node.
import { createServer } from 'node:http';
import { listen } from '../shared/processes.js';
import { Agents, type Counts, noCounts, type Target } from './agents.js';
import { REPORT_SECONDS, type Shape, Site } from './site.js';

export type FleetRequest = { agentsFor: Target } | { takeCounts: true };

const { shape, hasExporters }: { shape: Shape; hasExporters: boolean } = JSON.parse(process.argv[2] ?? '');
const site = new Site(shape);
const now = (): number => Date.now() / 1000;
const counts = new Map<string, Counts>();

function countsOf(name: string): Counts {
  const totals = counts.get(name) ?? noCounts();
  counts.set(name, totals);
  return totals;
}

/** Each scraper names itself in the path, and all get the same text within one interval. */
async function startExporter(serial: number): Promise<string> {
  let latest: { at: number; text: Buffer } | undefined;
  const server = createServer({ keepAliveTimeout: 0 }, ({ url = '' }, response) => {
    const at = Math.floor(now() / REPORT_SECONDS) * REPORT_SECONDS;
    if (latest?.at !== at) latest = { at, text: Buffer.from(site.exporterText(serial, at)) };
    countsOf(url.slice(1)).delivered++;
    response.setHeader('content-type', 'text/plain; version=0.0.4').end(latest.text);
  });
  return `127.0.0.1:${await listen(server)}`;
}

process.on('disconnect', () => process.exit());
process.on('message', (request: FleetRequest) => {
  if ('agentsFor' in request) return void new Agents(site, request.agentsFor, countsOf(request.agentsFor.name));
  process.send?.(Object.fromEntries(counts));
  for (const totals of counts.values()) Object.assign(totals, noCounts());
});
process.send?.(hasExporters ? await Promise.all(site.nodes.map((_, serial) => startExporter(serial))) : []);
