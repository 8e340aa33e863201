import { heldHours, wastedHours } from '../../../engine/usage/totals.js';
import type { JobSummary } from '../../../engine/views.js';
import { Table } from '../../../store/table.js';
import { insert } from '../../../util/statistics.js';
import type { Scope } from '../reading/scope.js';
import { overlap, type Span } from '../spans.js';
import { eachInSteps } from '../steps.js';
import { addHistograms, count, countJob, type Histograms } from './histograms.js';
import type { HourOfUsage } from './hourly-usage.js';

/**
 * The histograms of each slice of the fleet: one team's jobs on one card in one partition. They are kept beside the
 * whole fleet's, which are far quicker to read and reach back to before slices were kept.
 */
export type Slices = Map<string, Histograms>;

/** One record for each day, and for each recent hour, under its `spanKey`. */
export const slicedHistograms = new Table<Slices>('ledger-slices');

/** The series that only slices have. They show how many GPUs a team needs at once. */
export const DEMAND = {
  /** GPU-hours held, and those of them that were not wasted, by the start of their hour. */
  held: 'held',
  used: 'used',
  /** The hollow hours that no finding explains. Healthy training has some, so they cannot be spared. */
  unexplained: 'unexplained',
  /** The GPU-hours of jobs that used most of what they held, by their number of GPUs. */
  wellUsed: 'wellUsed',
  /** The GPU-hours of jobs whose time in the queue is known, in the one bin 0. */
  queueKnown: 'queueKnown',
} as const;

const STRANDED_PREFIX = 'stranded/';

const sliceKey = ({ cluster, partition = '', model, team = '' }: Scope): string =>
  JSON.stringify([cluster, partition, model, team]);
const sliceOf = (slices: Slices, key: string): Histograms => slices.get(key) ?? insert(slices, key, new Map());

function slicesOf(spans: readonly Slices[], labels: Scope): Histograms[] {
  const key = sliceKey(labels);
  return spans.map((slices) => sliceOf(slices, key));
}

export function labelsOfSlice(key: string): Required<Scope> {
  const [cluster, partition, model, team] = JSON.parse(key) as [string, string, string, string];
  return { cluster, partition, model, team };
}

export function countJobInSlice(slices: Slices, job: JobSummary, span: Span, end: number): void {
  const histograms = sliceOf(slices, sliceKey(job));
  countJob(histograms, job, span, end);
  const held = heldHours(job.totals);
  const hours = (held * overlap({ from: job.startedAt, to: end }, span)) / (end - job.startedAt);
  if (!(hours > 0)) return;
  if (job.submittedAt !== undefined) count(histograms, DEMAND.queueKnown, 0, hours);
  if (wastedHours(job.totals) < held / 2) count(histograms, DEMAND.wellUsed, job.gpus, hours);
}

/** Counts an hour in the slices of each span that it is in. Time without data counts as used, since nothing shows that it could be spared. */
export async function countHourInSlices(
  spans: readonly Slices[],
  hour: number,
  { accounts, stranded }: HourOfUsage,
): Promise<void> {
  await eachInSteps(stranded, ({ cluster, model, job, cause, totals }) => {
    const series =
      STRANDED_PREFIX + JSON.stringify([job?.user ?? '', job?.name?.replace(/\d+$/, '#') ?? job?.id ?? '', cause]);
    for (const histograms of slicesOf(spans, { cluster, model, partition: job?.partition, team: job?.team })) {
      count(histograms, series, 'hours', totals.stranded);
      count(histograms, series, 'inDemand', totals.strandedInDemand);
    }
  });
  await accounts.eachRow((account) => {
    const { cause, totals } = account;
    for (const histograms of slicesOf(spans, account)) {
      count(histograms, DEMAND.held, hour, heldHours(totals));
      count(histograms, DEMAND.used, hour, heldHours(totals) - wastedHours(totals));
      if (cause === '' && totals.hollow > 0) count(histograms, DEMAND.unexplained, hour, totals.hollow);
    }
  });
}

/** The GPU-hours that one workload's requests for a resource stranded. An empty workload is no job that was named. */
export interface StrandedRow extends Required<Scope> {
  user: string;
  workload: string;
  resource: string;
  hours: number;
  inDemand: number;
}

export function strandedIn(slices: Slices): StrandedRow[] {
  return [...slices].flatMap(([key, histograms]) =>
    [...histograms].flatMap(([series, bins]) => {
      if (!series.startsWith(STRANDED_PREFIX)) return [];
      const [user, workload, resource] = JSON.parse(series.slice(STRANDED_PREFIX.length)) as [string, string, string];
      const [hours, inDemand] = [bins.get('hours') ?? 0, bins.get('inDemand') ?? 0];
      return { ...labelsOfSlice(key), user, workload, resource, hours, inDemand };
    }),
  );
}

export function addSlices(total: Slices, part: Slices | undefined): void {
  for (const [key, histograms] of part ?? []) {
    const known = total.get(key);
    if (known) addHistograms(known, histograms);
    else total.set(key, histograms);
  }
}

/** The sum of the slices whose labels are wanted. */
export function sumSlices(slices: Slices, isWanted: (labels: Required<Scope>) => boolean): Histograms {
  const sum: Histograms = new Map();
  for (const [key, histograms] of slices) if (isWanted(labelsOfSlice(key))) addHistograms(sum, histograms);
  return sum;
}
