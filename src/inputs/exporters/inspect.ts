import { holderId } from '../../engine/jobs/claims.js';
import type { DeviceReport } from '../../engine/telemetry/report.js';
import { UserError } from '../../util/errors.js';
import { formatList, plural } from '../../util/format.js';
import { Catalogue } from './formats/catalogue.js';
import type { ExporterFormat } from './formats/schema.js';
import { ScrapeReader } from './scrape-reader.js';

export interface InspectedDevice extends Omit<DeviceReport, 'uuid'> {
  uuid: string | null;
  node: string | null;
  /** Slurm job ids, or pods as `namespace/name`. An empty list does not prove that the device is free. */
  jobs: string[];
}

export interface ScrapeInspection {
  devices: InspectedDevice[];
  /** What could not be read, and what to turn on, in words for an operator. */
  notes: string[];
}

const LOOKS_LIKE_A_SCRAPE = /^[ \t]*(# *(HELP|TYPE) |[a-zA-Z_:][\w:]* ?\{ *\w+ *= *")/m;

const NO_SERIES =
  "No GPU series: this is no data, not idle GPUs. Check the exporter's log. If it is one that gpu-waste does not know, describe its metrics under sources.formats, and give --config.";

function adviceFor(devices: InspectedDevice[], exporters: string[]): string[] {
  if (devices.length === 0) return [NO_SERIES];
  const isOther = exporters.some((name) => name !== 'dcgm-exporter' && name !== 'amd-exporter');
  const advice = isOther ? [`Read as the metrics of ${formatList(exporters)}.`] : [];
  const shared = devices.filter((device) => device.shared);
  if (shared.length > 0)
    advice.push(`${plural(shared.length, 'GPU')} shared in fractions, for which nobody is blamed.`);
  const blind = devices.filter(
    ({ signals }) => (signals.duty ?? signals.engineActive ?? signals.smActive) === undefined,
  );
  if (blind.length > 0)
    advice.push(`No activity reading for ${plural(blind.length, 'device')}: that time would be unmeasured.`);
  if (devices.some(({ uuid, signals }) => uuid?.startsWith('GPU-') && signals.smActive === undefined))
    advice.push(
      `SM activity is missing, so a GPU that is busy but does little goes unseen. ${isOther ? 'dcgm-exporter can give it; see' : 'See'} deploy/dcgm-exporter.`,
    );
  if (devices.every(({ jobs }) => jobs.length === 0))
    advice.push(
      `No series names a job or a pod. If some are running, ${isOther ? 'the scheduler must say whose GPUs they are' : "turn on the exporter's job mapping"}.`,
    );
  if (devices.some(({ node }) => node === null))
    advice.push("No label names the node; the service takes the name from the scheduler or the target's address.");
  return advice;
}

/** One entry for each GPU or MIG instance in an exporter's text. */
export function inspectScrape(text: string, formats?: readonly ExporterFormat[]): ScrapeInspection {
  if (!LOOKS_LIKE_A_SCRAPE.test(text))
    throw new UserError("not an exporter's /metrics page or Slurm's JSON; for a GPU log, use gpu-waste analyze");
  const { nodes, badLines } = new ScrapeReader(new Catalogue(formats), { everySeries: true }).read(text, 0, 1);
  const devices = nodes.flatMap(({ node, report }) =>
    report.devices.map(({ uuid, ...device }) => ({
      uuid: uuid ?? null,
      node: node ?? null,
      ...device,
      jobs: (device.holders ?? []).map(holderId),
    })),
  );
  const skipped = `Skipped ${plural(badLines.length, 'line')} that could not be read: ${formatList(badLines.map(String))}.`;
  const exporters = [...new Set(nodes.map(({ exporter }) => exporter))];
  const problems = new Set(nodes.flatMap(({ report }) => report.problems ?? []));
  const notes = [...(badLines.length > 0 ? [skipped] : []), ...[...problems].map((problem) => `${problem}.`)];
  return { devices, notes: [...notes, ...adviceFor(devices, exporters)] };
}
