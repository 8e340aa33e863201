import { UserError } from '../../../../util/errors.js';
import type { ReadOptions, Recording } from '../../recording.js';
import { Header } from '../../table/header.js';
import type { Row } from '../../table/row.js';
import type { SkippedRows } from '../../table/skipped-rows.js';
import { openRows } from '../../table/table.js';
import { familyOf, isGpuMetric, isTime } from './columns.js';

const MAX_METRICS = 5000;

/** The system metrics of one moment, under W&B's keys. `line` is its place in the file. */
export interface Metrics {
  values: Record<string, unknown>;
  line: number;
}

const cellOf = (value: unknown): string =>
  typeof value === 'number' || typeof value === 'string' ? String(value) : '';

async function* rowsOf(batches: AsyncIterable<Metrics[]>, skipped: SkippedRows): AsyncIterable<Row[]> {
  const seen = new Set<string>();
  const keys = new Set<string>();
  let header: Header | undefined;
  for await (const batch of batches) {
    for (const key of batch.flatMap(({ values }) => Object.keys(values))) {
      if (seen.size < seen.add(key).size) keys.add(isGpuMetric(key) || isTime(key) ? key : familyOf(key));
    }
    if (seen.size > MAX_METRICS) throw new UserError(`more than ${MAX_METRICS} metrics; export only the GPUs'`);
    const names = [...keys];
    const gpuKeys = names.filter(isGpuMetric);
    // W&B writes the host's metrics and the GPUs' as separate records.
    const ofGpus = batch.filter(({ values }) => gpuKeys.some((key) => key in values));
    if (ofGpus.length === 0) continue;
    const current = header?.columns.length === names.length ? header : new Header(names, ',');
    header = current;
    header.check();
    skipped.kept += ofGpus.length;
    yield ofGpus.map(({ values, line }) => {
      const cells = names.map((key) => cellOf(values[key]));
      return { header: current, cells, line, followsHeader: false, unended: false };
    });
  }
  if (!header) {
    throw new UserError(
      'W&B logged no GPU metrics here; the run saw no GPU, ended within seconds, or had them turned off',
    );
  }
}

/** Reads W&B's records as the table that its CSV export would be. */
export function openMetrics(
  batches: AsyncIterable<Metrics[]>,
  skipped: SkippedRows,
  options: ReadOptions,
): Promise<Recording> {
  return openRows(rowsOf(batches, skipped), skipped, options);
}
