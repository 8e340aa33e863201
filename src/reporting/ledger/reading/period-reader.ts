import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { JobBrief } from '../../../engine/jobs/identity.js';
import { wastedHours } from '../../../engine/usage/totals.js';
import type { FleetView } from '../../../engine/views.js';
import { betweenCheckpoints } from '../../../store/snapshot.js';
import type { Records } from '../../../store/store.js';
import { sum } from '../../../util/statistics.js';
import { cover, readCoverage } from '../history/coverage.js';
import { readBrief } from '../job-records.js';
import { memoize } from '../memoize.js';
import { addHistograms, countJob, type Histograms, hoursCounted, jobHistograms } from '../rollups/histograms.js';
import { type Approves, briefIn, type HourlyUsage } from '../rollups/hourly-usage.js';
import { type AccountRow, accountRollup, type FleetRow, fleetRollup } from '../rollups/rollup.js';
import {
  addSlices,
  countHourInSlices,
  countJobInSlice,
  type Slices,
  slicedHistograms,
  sumSlices,
} from '../rollups/slices.js';
import { contains, dayAt, HOURLY_REACH, hourAt, type Span, spanKey, spansThrough, startOfHour } from '../spans.js';
import { accountRollups, fleetRollups, type LedgerState, readState, storedSpans } from '../state.js';
import { withNarrowedBaseline } from './narrowed-baseline.js';
import { PeriodJobs } from './period-jobs.js';
import { type PeriodSums, periodSums } from './period-sums.js';
import { type Ranked, type RankingRequest, rank } from './ranking.js';
import { RecordedTime } from './recorded-time.js';
import { inScope, isNarrowed, type Scope } from './scope.js';

/** Where usage is read from: the store for what is recorded, and the engine's view of the fleet for the rest. */
export interface LedgerSources {
  records: Records;
  fleet: FleetView;
  now: number;
  /** Narrows all that is read to one part of the fleet. */
  scope?: Scope;
  site?: { approves: Approves };
}

/**
 * Reads the ledger over one period, and adds the recent usage that only the engine has so far. Each part is read when
 * it is first needed, and only once.
 */
export class PeriodReader {
  /** The part of the period between the first recorded usage and now. */
  readonly covered: Span;
  readonly scope: Scope;
  private readonly jobs: PeriodJobs;

  constructor(
    private readonly sources: LedgerSources,
    readonly period: Span,
    readonly state: LedgerState,
    private readonly sums: PeriodSums,
    private readonly pendingUsage: HourlyUsage,
  ) {
    this.jobs = new PeriodJobs(sums);
    this.scope = sources.scope ?? {};
    const first = Math.min(state.firstHour ?? sources.now, ...pendingUsage.hours.keys());
    const to = Math.min(period.to, sources.now);
    this.covered = { from: Math.min(to, Math.max(period.from, startOfHour(first))), to };
  }

  /** The fleet's rows for each hour if the period starts in the last two days, and otherwise for each day. */
  readonly trend = memoize(async (): Promise<{ span: Span; rows: FleetRow[] }[]> => {
    const { from, to } = this.covered;
    const spanAt = from >= startOfHour(this.sources.now - HOURLY_REACH) ? hourAt : dayAt;
    const spans = [...spansThrough(from, Math.min(to, this.period.to - 1), spanAt)];
    return Promise.all(spans.map(async (span) => ({ span, rows: await this.fleetRowsOf(span) })));
  });

  readonly recorded = memoize(async (): Promise<RecordedTime> => {
    const coverage = structuredClone(await readCoverage(this.sources.records, this.state));
    for (const [hour, { fleet }] of this.pendingUsage.hours)
      for (const { cluster } of fleet.rows()) cover(coverage, cluster, hourAt(hour));
    return new RecordedTime(this.covered, coverage);
  });

  async fleet(): Promise<FleetRow[]> {
    return (await this.trend()).flatMap(({ rows }) => rows);
  }

  /** The fleet's rows for time that a job held. */
  async held(): Promise<FleetRow[]> {
    return (await this.fleet()).filter(({ use }) => use === 'held');
  }

  readonly accounts = memoize(async (): Promise<readonly AccountRow[]> => {
    const rows = await this.everyAccount();
    return isNarrowed(this.scope) ? rows.filter((row) => inScope(this.scope, row)) : rows;
  });

  readonly accountsWaste = memoize(
    async (): Promise<number> => (await this.accounts()).reduce((hours, { totals }) => hours + wastedHours(totals), 0),
  );

  /** The period's accounts, whatever the scope. */
  async everyAccount(): Promise<readonly AccountRow[]> {
    return (await this.sums.accounts()).rows;
  }

  async rank({ where = () => true, ...request }: RankingRequest): Promise<Ranked[]> {
    const isWanted = (row: AccountRow): boolean => inScope(this.scope, row) && where(row);
    return rank(this.jobs, { ...request, where: isNarrowed(this.scope) ? isWanted : where });
  }

  async brief(job: number): Promise<JobBrief | undefined> {
    return briefIn(this.pendingUsage, job) ?? readBrief(this.sources.records, job);
  }

  readonly histograms = memoize(
    async (): Promise<Histograms> =>
      (await this.isWhole())
        ? this.wholeHistograms()
        : sumSlices(await this.slices(), (labels) => inScope(this.scope, labels)),
  );

  /** The share of jobs' hours that were recorded without slices, and that narrowed histograms therefore lack. */
  async unslicedShare(): Promise<number> {
    if (await this.isWhole()) return 0;
    const whole = hoursCounted(await this.wholeHistograms());
    return whole > 0 ? 1 - sum([...(await this.slices()).values()].map(hoursCounted)) / whole : 0;
  }

  /** The period's slices. Those outside the scope are among them. */
  readonly slices = memoize(async (): Promise<Slices> => {
    const { records, now } = this.sources;
    const slices: Slices = new Map();
    for (const span of storedSpans(this.state, this.period)) {
      addSlices(slices, await slicedHistograms.get(records, spanKey(span)));
      await yieldToEventLoop();
    }
    for (const job of await this.liveJobs()) countJobInSlice(slices, job, this.period, job.endedAt ?? now);
    for (const [hour, usage] of this.pendingUsage.hours) await countHourInSlices([slices], hour, usage);
    return slices;
  });

  private async isWhole(): Promise<boolean> {
    return !isNarrowed(this.scope) || (await this.accounts()).length === (await this.everyAccount()).length;
  }

  private readonly liveJobs = memoize(async () => {
    const { fleet } = this.sources;
    return [...(await fleet.runningJobs()), ...(await fleet.justEndedJobs())];
  });

  private readonly wholeHistograms = memoize(async (): Promise<Histograms> => {
    const { records, now } = this.sources;
    const histograms: Histograms = new Map();
    const parts = storedSpans(this.state, this.period).map((span) => jobHistograms.get(records, spanKey(span)));
    for (const part of await Promise.all(parts)) addHistograms(histograms, part);
    for (const job of await this.liveJobs()) countJob(histograms, job, this.period, job.endedAt ?? now);
    return histograms;
  });

  /** The fleet's rollup has no teams, so a team's rows come from its accounts, without node types or activity. */
  private async fleetRowsOf(span: Span): Promise<FleetRow[]> {
    const { scope, sources } = this;
    const pending = [...this.pendingUsage.hours].flatMap(([hour, usage]) => (contains(span, hour) ? usage : []));
    if (scope.team === undefined) {
      const rollup = fleetRollup(await fleetRollups.get(sources.records, spanKey(span)));
      for (const { fleet } of pending) rollup.merge(fleet.toStored());
      return rollup.rows().filter((row) => inScope(scope, row));
    }
    const rollup = accountRollup(await accountRollups.get(sources.records, spanKey(span)));
    for (const { accounts } of pending) rollup.merge(accounts.toStored());
    return rollup.rows().flatMap((row) => (inScope(scope, row) ? { ...row, nodeType: '', use: 'held' } : []));
  }
}

/** `period` must start at a midnight or on an hour of the last two days, and end at a midnight. */
export function withPeriodReader<T>(
  sources: LedgerSources,
  period: Span,
  read: (ledger: PeriodReader) => Promise<T>,
): Promise<T> {
  return betweenCheckpoints(sources.records, async () => {
    const state = await withNarrowedBaseline(sources.records, await readState(sources.records), sources.scope ?? {});
    const { records, fleet, site } = sources;
    const sums = periodSums({ records, state, period }, await fleet.pendingUsage(), site?.approves);
    return read(new PeriodReader(sources, period, state, sums, await sums.pendingUsage()));
  });
}
