import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { insert, sum } from '../../../util/statistics.js';
import type { AccountRow } from '../rollups/rollup.js';
import type { Subject } from '../totals/day-totals.js';
import { PAGE_COLUMN as COLUMN, PAGE_WIDTH, SHARDS, shardOf } from '../totals/job-shards.js';
import type { Measure } from '../totals/sorted-totals.js';
import type { PeriodJobs } from './period-jobs.js';
import { type Candidate, ROUNDING } from './shortlist.js';

// Stored totals say which few jobs or workloads can lead, and where their rows are. The figures come from those rows.

export interface RankedPart {
  account: AccountRow;
  wasted: number;
  measured: number;
  recoverable: number;
}

export interface Ranked {
  /** The fingerprints of its jobs, in the order in which they were recorded. */
  jobs: number[];
  parts: RankedPart[];
}

export interface RankingRequest {
  of: Subject;
  by: Measure;
  count: number;
  where?: (account: AccountRow) => boolean;
}

/** A request, with its `where` turned into a function of the `account` column. */
interface Search extends Omit<RankingRequest, 'where'> {
  wantedAccount(id: number): AccountRow | undefined;
}

interface Leader {
  id: number;
  hours: number;
  /** The order of its first row with any hours. The earlier one wins a tie. */
  order: number;
}

const CELLS_IN_STEP = 8192 * PAGE_WIDTH;

/** Visits the rows of all pages, and lets the event loop run in between. */
async function eachRow(pages: readonly Float64Array[], visit: (page: Float64Array, at: number) => void): Promise<void> {
  let cells = 0;
  for (const page of pages) {
    for (let from = 0; from < page.length; from += CELLS_IN_STEP) {
      const to = Math.min(page.length, from + CELLS_IN_STEP);
      for (let at = from; at < to; at += PAGE_WIDTH) visit(page, at);
      cells += to - from;
      if (cells < CELLS_IN_STEP) continue;
      cells = 0;
      await yieldToEventLoop();
    }
  }
}

/** One page with the rows of some jobs or workloads. */
async function rowsOf(
  chosen: readonly { id: number }[],
  pages: readonly Float64Array[],
  of: Subject,
): Promise<Float64Array> {
  const [ids, column] = [new Set(chosen.map(({ id }) => id)), COLUMN[of]];
  const cells: number[] = [];
  await eachRow(pages, (page, at) => {
    if (ids.has(page[at + column] as number))
      for (let cell = at; cell < at + PAGE_WIDTH; cell++) cells.push(page[cell] as number);
  });
  return new Float64Array(cells);
}

async function leadersIn(pages: readonly Float64Array[], search: Search): Promise<Leader[]> {
  const [idColumn, column] = [COLUMN[search.of], COLUMN[search.by]];
  const sums = new Map<number, Leader>();
  await eachRow(pages, (page, at) => {
    const hours = page[at + column] as number;
    if (!(hours > 0) || !search.wantedAccount(page[at + COLUMN.account] as number)) return;
    const id = page[at + idColumn] as number;
    const order = page[at + COLUMN.order] as number;
    const leader = sums.get(id) ?? insert(sums, id, { id, hours: 0, order });
    leader.hours += hours;
    leader.order = Math.min(leader.order, order);
  });
  // Sorting bare numbers first spares a comparison function all but the leaders.
  const least = new Float64Array([...sums.values()].map(({ hours }) => hours)).sort().at(-search.count) ?? 0;
  return [...sums.values()]
    .filter(({ hours }) => hours >= least)
    .sort((a, b) => b.hours - a.hours || a.order - b.order)
    .slice(0, search.count);
}

/** Sums each leader's rows by account. */
async function detailsOf(
  leaders: readonly Leader[],
  pages: readonly Float64Array[],
  search: Search,
): Promise<Ranked[]> {
  type Details = { parts: Map<AccountRow, RankedPart & { order: number }>; jobs: Map<number, number> };
  const details = new Map(leaders.map(({ id }): [number, Details] => [id, { parts: new Map(), jobs: new Map() }]));
  await eachRow([await rowsOf(leaders, pages, search.of)], (page, at) => {
    const account = search.wantedAccount(page[at + COLUMN.account] as number);
    if (!account) return;
    const { parts, jobs } = details.get(page[at + COLUMN[search.of]] as number) as Details;
    const [job, order] = [page[at + COLUMN.job] as number, page[at + COLUMN.order] as number];
    const part =
      parts.get(account) ?? insert(parts, account, { account, wasted: 0, measured: 0, recoverable: 0, order });
    part.order = Math.min(part.order, order);
    part.wasted += page[at + COLUMN.wasted] as number;
    part.measured += page[at + COLUMN.measured] as number;
    part.recoverable += page[at + COLUMN.recoverable] as number;
    jobs.set(job, Math.min(order, jobs.get(job) ?? order));
  });
  return [...details.values()].map(({ parts, jobs }) => ({
    jobs: [...jobs].sort(([, a], [, b]) => a - b).map(([job]) => job),
    parts: [...parts.values()].sort((a, b) => a.order - b.order),
  }));
}

const CANDIDATES_GROW_BY = 8;

/**
 * Reads the rows of ever more candidates, until no other one's bound reaches the last place of the ranking. Returns
 * undefined if the shortlist cannot show that.
 */
async function rankByTotals(jobs: PeriodJobs, search: Search, shards: Set<number>): Promise<Ranked[] | undefined> {
  const { of, by, count } = search;
  const list = await jobs.sums.shortlist(of)(by);
  if (!list) return undefined;
  const { candidates, rest } = list;
  const placesOf = ({ id, totals }: Candidate) => totals.placesOf(id).filter(({ shard }) => shards.has(shard));
  const reaching = (hours: number): number => candidates.filter(({ bound }) => bound >= hours).length;
  // If every account is wanted, the first round has all that tie for the last place, and is the only one.
  for (let size = reaching((candidates[count - 1]?.bound ?? 0) / ROUNDING ** 2); ; ) {
    const read = candidates.slice(0, size);
    const pages = [await rowsOf(read, await jobs.pagesAt(read.flatMap(placesOf)), of)];
    const leaders = await leadersIn(pages, search);
    const lastPlace = leaders[count - 1]?.hours ?? Number.MIN_VALUE;
    const needed = reaching(lastPlace);
    if (needed <= size) return rest < lastPlace ? detailsOf(leaders, pages, search) : undefined;
    size = needed < candidates.length ? needed : size * CANDIDATES_GROW_BY;
    // Much of the period would be read anyway, perhaps more than once.
    const days = candidates
      .slice(0, size)
      .flatMap(placesOf)
      .map(({ first, last }) => Math.max(0, last - first + 1));
    if (sum(days) > (shards.size * jobs.sums.closedDays.length) / 2) return undefined;
  }
}

function shardsOf(accounts: Iterable<AccountRow>): Set<number> {
  const shards = new Set<number>();
  for (const account of accounts) if (shards.add(shardOf(account)).size === SHARDS) break;
  return shards;
}

function wantedAccounts(
  rows: readonly AccountRow[],
  ids: Float64Array,
  where: (account: AccountRow) => boolean,
): Map<number, AccountRow> {
  const wanted = new Map<number, AccountRow>();
  rows.forEach((row, at) => {
    if (where(row)) wanted.set(ids[at] as number, row);
  });
  return wanted;
}

/** One person's or one team's rows are fewer than the totals of everybody's. */
const FEW_SHARDS = 1 / 8;

/** Finds the `count` jobs or workloads with the most hours, exactly, and sums the rows of each by account. */
export async function rank(jobs: PeriodJobs, { where = () => true, ...request }: RankingRequest): Promise<Ranked[]> {
  const { rows, rollup } = await jobs.sums.accounts();
  const wanted = rows.every(where) ? undefined : wantedAccounts(rows, rollup.toStored().ids, where);
  const shards = shardsOf(wanted?.values() ?? rows);
  const search = {
    ...request,
    wantedAccount: (id: number) => (wanted ? wanted.get(id) : rows[rollup.numberOf(id) ?? -1]),
  };
  const isWide = jobs.sums.closedDays.length > 0 && shards.size > FEW_SHARDS * shardsOf(rows).size;
  const ranked = isWide ? await rankByTotals(jobs, search, shards) : undefined;
  if (ranked) return ranked;
  const pages = await jobs.pagesAt([...shards].map((shard) => ({ shard, first: 0, last: Number.POSITIVE_INFINITY })));
  return detailsOf(await leadersIn(pages, search), pages, search);
}
