import type { Change, Records } from '../../store/store.js';
import { Table } from '../../store/table.js';
import { DAY, HOUR } from '../../util/time.js';
import type { Baseline } from './baseline.js';
import type { StoredRollup } from './rollups/summed-rows.js';
import { dayAt, hourAt, isDay, type Span, startOfDay } from './spans.js';

// These two tables have one record for each day, and for each recent hour, under its `spanKey`.
export const fleetRollups = new Table<StoredRollup>('ledger-fleet');
export const accountRollups = new Table<StoredRollup>('ledger-accounts');

/** The ledger's one record of what it holds: which spans are stored, how far retention has gone, and the baseline. */
export interface LedgerState {
  /** Counts the writes to the ledger, and so orders the pages of ended jobs. */
  revision: number;
  /** The first hour with any usage that is still kept. */
  firstHour?: number;
  /** The starts of the days and hours that have records. */
  days: number[];
  hours: number[];
  /** The closed spans that have account totals, and those that have ranking totals. */
  summed: Span[];
  ranked: Span[];
  /** The job rollups of days before this time have been dropped. */
  jobsFrom: number;
  /** How many ended jobs are stored. */
  endedJobs: number;
  /** The latest end of any job that has been dropped. */
  forgottenUntil?: number;
  /** The time as far as retention has followed it; see `retentionTime`. */
  retainedAt?: number;
  /** When the hours won back were last worked out. */
  creditedAt?: number;
  firstWeek?: Baseline;
  /** All that was imported from before the service's first start. */
  history?: Baseline;
  /** The baseline from `ledger.baselineFile`, stored so that only the leader needs the file, or else `history`. */
  imported?: Baseline;
  importProblem?: string;
}

const states = new Table<LedgerState>('ledger-state');
const STATE_KEY = 'state';

export const putState = (state: LedgerState): Change => states.put(STATE_KEY, state);

/** Two rollups, `fleet` and `teams`, that retention never trims. They feed the counters in /metrics. */
export const lifetimeRollups = new Table<StoredRollup>('ledger-lifetime');

export async function readState(records: Records): Promise<LedgerState> {
  const empty = { revision: 0, days: [], hours: [], summed: [], ranked: [], jobsFrom: 0, endedJobs: 0 };
  return { ...empty, ...(await states.get(records, STATE_KEY)) };
}

/**
 * The time by which old records are deleted. It gains at most an hour on each write of the ledger, so a clock that leaps
 * ahead deletes next to nothing before it is put right, and after a long outage old records go little by little.
 */
export function retentionTime({ retainedAt, hours, days }: LedgerState, now: number): number {
  const written = [...hours, ...days];
  const last = retainedAt ?? (written.length > 0 ? Math.max(...written) + HOUR : now);
  return Math.min(now, last + HOUR);
}

export function noteSpan(state: LedgerState, span: Span): void {
  const starts = isDay(span) ? state.days : state.hours;
  if (!starts.includes(span.from)) starts.push(span.from);
}

/** The fewest stored spans that make up a period: hours up to the first midnight, then days. */
export function storedSpans({ hours, days }: LedgerState, { from, to }: Span): Span[] {
  const midnight = startOfDay(from + DAY - 1);
  return [
    ...hours.filter((hour) => hour >= from && hour < Math.min(midnight, to)).map(hourAt),
    ...days.filter((day) => day >= midnight && day < to).map(dayAt),
  ];
}
