import { addInterval } from '../../../engine/jobs/run.js';
import type { UsageRecord } from '../../../engine/usage/totals.js';
import type { Change, Records } from '../../../store/store.js';
import { Table } from '../../../store/table.js';
import { insert } from '../../../util/statistics.js';
import { DAY, HOUR, MINUTE } from '../../../util/time.js';
import { overlap, type Span } from '../spans.js';
import type { LedgerState } from '../state.js';
import { eachInSteps } from '../steps.js';

/** Which minutes of each cluster the ledger has. History is added only where it has none, so no hour counts twice. */
export interface Coverage {
  clusters: Map<string, Span[]>;
  /** Version 1.0.0 did not note its minutes, so all of its time counts as covered, for every cluster. */
  inherited?: Span;
  /** When the service's own records begin. Earlier time was imported, and nobody had been told anything then. */
  liveFrom?: number;
  /** The service's core may still hand over any minute from this one on. */
  sealedUntil?: number;
}

const table = new Table<Coverage>('ledger-coverage');
const KEY = 'coverage';

export async function readCoverage(records: Records, { firstHour, hours, days }: LedgerState): Promise<Coverage> {
  const stored = await table.get(records, KEY);
  if (stored || firstHour === undefined) return stored ?? { clusters: new Map() };
  const to = hours.length > 0 ? Math.max(...hours) + HOUR : Math.max(firstHour, ...days) + DAY;
  return { clusters: new Map(), inherited: { from: firstHour, to }, liveFrom: firstHour };
}

/** `keptFrom` is the start of the oldest day that retention keeps. */
export function putCoverage(coverage: Coverage, keptFrom: number): Change {
  const kept = [...coverage.clusters].map(([name, spans]) => [name, spans.filter(({ to }) => to > keptFrom)] as const);
  return table.put(KEY, { ...coverage, clusters: new Map(kept.filter(([, spans]) => spans.length > 0)) });
}

export const coveredSpans = ({ clusters, inherited }: Coverage, cluster: string): Span[] =>
  [inherited ?? [], clusters.get(cluster) ?? []].flat();

export function cover({ clusters }: Coverage, cluster: string, { from, to }: Span): void {
  const spans = clusters.get(cluster) ?? insert(clusters, cluster, []);
  addInterval(spans, Math.floor(from / MINUTE) * MINUTE, Math.ceil(to / MINUTE) * MINUTE);
}

/** Notes the minutes of the service's own usage records. */
export async function coverLive(
  coverage: Coverage,
  usageRecords: readonly UsageRecord[],
  sealedUntil?: number,
): Promise<void> {
  await eachInSteps(usageRecords, ({ cluster, hour, totals, during = { from: hour, to: hour + HOUR } }) => {
    // Stranded time is recorded before its minutes are sealed.
    if (totals.stranded > 0) return;
    cover(coverage, cluster, during);
    coverage.liveFrom = Math.min(during.from, coverage.liveFrom ?? during.from);
  });
  coverage.sealedUntil = sealedUntil ?? coverage.sealedUntil;
  coverage.liveFrom ??= sealedUntil;
}

/** The parts of `span` that none of `covered` touches, in order. */
export function holesIn(span: Span, covered: readonly Span[]): Span[] {
  const holes: Span[] = [];
  let { from } = span;
  for (const next of covered.filter((other) => overlap(other, span) > 0).sort((a, b) => a.from - b.from)) {
    holes.push({ from, to: next.from });
    from = Math.max(from, next.to);
  }
  return [...holes, { from, to: span.to }].filter((hole) => hole.to > hole.from);
}
