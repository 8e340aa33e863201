import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { JobBrief } from '../../../engine/jobs/identity.js';
import { measuredHours, wastedHours } from '../../../engine/usage/totals.js';
import { formatPercent } from '../../../util/format.js';
import { groupBy } from '../../../util/statistics.js';
import type { RankedPart, RankingRequest } from '../../ledger/reading/ranking.js';
import type { AccountRow } from '../../ledger/rollups/rollup.js';
import type { AnswerChart, AnswerSection } from '../../render/answer.js';
import {
  approvedCell,
  type Column,
  costOf,
  moneyCell,
  numberCell,
  percentCell,
  rounded,
  shareOf,
  tableOf,
  withLinks,
} from '../../render/cells.js';
import { added } from '../../render/export-order.js';
import { maySee, type PeriodContext, seesOthers, visibleTeams } from '../context.js';
import { ownerNames } from '../owner-names.js';
import { formatDay } from '../period.js';
import { isApproved } from '../site.js';
import { hoursBy, sumOf, totalWaste } from '../sums.js';

export const RANKINGS = ['jobs', 'workloads', 'owners', 'teams', 'partitions', 'causes', 'recoverable'] as const;
export type Ranking = (typeof RANKINGS)[number];
type Options = Pick<RankingRequest, 'count' | 'where'>;

const TOP_FEW = 5;

/** One line of a ranking: its parts, and their sums. */
interface Entry extends Record<'wasted' | 'measured' | 'recoverable' | 'approved', number> {
  parts: RankedPart[];
  /** Over the cards that have a price. */
  cost?: number;
}

function partOf(account: AccountRow): RankedPart {
  const { totals } = account;
  return { account, wasted: wastedHours(totals), measured: measuredHours(totals), recoverable: totals.recoverable };
}

function* partsOf(accounts: readonly AccountRow[]): Iterable<RankedPart> {
  for (const account of accounts) yield partOf(account);
}

/** The line of a cause has nearly every account among its parts, so they are summed in one pass. */
function sumsOf({ prices, site }: PeriodContext, parts: Iterable<RankedPart>): Omit<Entry, 'parts'> {
  const sums = { wasted: 0, measured: 0, recoverable: 0, approved: 0, cost: 0 };
  let isPriced = false;
  for (const { account, wasted, measured, recoverable } of parts) {
    sums.wasted += wasted;
    sums.measured += measured;
    sums.recoverable += recoverable;
    if (isApproved(site, account)) sums.approved += wasted;
    const cost = costOf(wasted, account.model, prices);
    sums.cost += cost ?? 0;
    isPriced ||= cost !== undefined;
  }
  return { ...sums, cost: isPriced ? sums.cost : undefined };
}

/** The cause, team or user with the most hours in a ranking's entry, or an empty string if it has none. */
function mainLabel({ parts }: Entry, label: 'cause' | 'team' | 'user'): string {
  const labelled = [...groupBy(parts, ({ account }) => account[label])].filter(([name]) => name !== '');
  const weight = (parts: RankedPart[]): number =>
    Math.max(
      sumOf(parts, ({ wasted }) => wasted),
      sumOf(parts, ({ recoverable }) => recoverable),
    );
  return labelled.sort(([, a], [, b]) => weight(b) - weight(a))[0]?.[0] ?? '';
}

const APPROVED: Column<Entry> = ['Approved', ({ approved, wasted }) => approvedCell(approved, wasted), 'optional'];

const hourColumns = ({ prices }: PeriodContext): Column<Entry>[] => [
  ['Wasted GPU-h', ({ wasted }) => numberCell(wasted)],
  ['Of its time', ({ wasted, measured }) => percentCell(shareOf(wasted, measured))],
  ['Cost', ({ cost }) => moneyCell(cost, prices), 'optional'],
  ['Recoverable', ({ recoverable }) => numberCell(recoverable)],
];

const MAIN_CAUSE: Column<Entry> = ['Main cause', (entry) => mainLabel(entry, 'cause'), 'optional'];

const otherAccounts = ({ name, parts }: Entry & { name: string }): string =>
  [...new Set(parts.map(({ account }) => account.user))].filter((user) => user !== name).join(', ');

function topFiveLine(entries: { wasted: number }[], noun: string, wasted: number): string[] {
  const held = sumOf(entries.slice(0, TOP_FEW), (entry) => entry.wasted);
  return entries.length >= TOP_FEW ? [`The top five ${noun} hold ${formatPercent(held / wasted)} of the waste.`] : [];
}

const SUBJECTS = {
  owners: { label: 'user', heading: 'Owner', unnamed: '(unknown)' },
  teams: { label: 'team', heading: 'Team', unnamed: '(no team)' },
  partitions: { label: 'partition', heading: 'Partition', unnamed: '(no partition)' },
  causes: { label: 'cause', heading: 'Cause', unnamed: '(no finding)' },
} as const;

/** Stands for the partition of time that 1.0.0 stored. */
const NOT_RECORDED = '(not recorded)';

type ByAccount = keyof typeof SUBJECTS;

/** Ranks owners, teams, partitions or causes. These are labels of the account rollup, so no job's row has to be read. */
async function accountRanking(context: PeriodContext, ranking: ByAccount, options: Options): Promise<AnswerSection> {
  const { ledger, asker } = context;
  const { count, where } = options;
  const accounts = await ledger.accounts();
  const rows = where ? accounts.filter(where) : accounts;
  const { label, heading, unnamed } = SUBJECTS[ranking];
  const ownerOf = label === 'user' ? await ownerNames(context, rows) : undefined;
  const nameOf = (row: AccountRow): string => ownerOf?.get(row.user) ?? row[label] ?? NOT_RECORDED;
  // Two clusters may each have a partition of the same name.
  const byCluster = label === 'partition' && rows.some(({ cluster }) => cluster !== rows[0]?.cluster);
  const groupsOf = (rows: readonly AccountRow[]) =>
    hoursBy(rows, (row) => (byCluster ? `${nameOf(row)}\0${row.cluster}` : nameOf(row)))
      .map(({ rows, totals }) => ({ name: nameOf(rows[0] as AccountRow), rows, totals }))
      .filter(({ totals }) => rounded(wastedHours(totals) + totals.recoverable + totals.wonBack) > 0);
  const groups = groupsOf(rows);
  const mayBeHidden = (label === 'team' || label === 'partition') && !asker.seesEveryone;
  const teams = mayBeHidden ? visibleTeams(accounts, asker, label) : undefined;
  const shown =
    ranking === 'owners' && !asker.seesEveryone
      ? groupsOf(rows.filter((row) => maySee(asker, row)))
      : groups.filter(({ name }) => name === '' || name === NOT_RECORDED || (teams?.has(name) ?? true));

  const entries = shown.slice(0, count).map(({ name, rows, totals }) => {
    // No column of a cause's line reads its parts.
    const parts = label === 'cause' ? [] : rows.map(partOf);
    return { name, totals, parts, ...sumsOf(context, partsOf(rows)) };
  });
  const wasted = where ? totalWaste(rows) : await ledger.accountsWaste();
  const table = tableOf(entries, [
    [heading, ({ name }) => name || unnamed],
    ['Cluster', ({ parts }) => (byCluster ? (parts[0]?.account.cluster ?? '') : ''), 'optional'],
    ['Team', (entry) => (label === 'user' ? mainLabel(entry, 'team') : ''), 'optional'],
    ...hourColumns(context).toSpliced(1, label === 'cause' ? 1 : 0),
    ['Won back', ({ totals }) => numberCell(totals.wonBack)],
    label === 'cause'
      ? ['Of all waste', ({ totals }) => percentCell(shareOf(wastedHours(totals), wasted))]
      : MAIN_CAUSE,
    APPROVED,
    ['Other accounts', (entry) => (label === 'user' ? otherAccounts(entry) : ''), 'optional'],
  ]);

  const named = groups.filter(({ name }) => name !== '' && name !== NOT_RECORDED);
  const noun = label === 'cause' ? 'known causes' : ranking;
  const lines =
    wasted > 0
      ? topFiveLine(
          named.slice(0, TOP_FEW).map(({ totals }) => ({ wasted: wastedHours(totals) })),
          noun,
          wasted,
        )
      : [];
  const hidden = label === 'user' ? 'Other owners' : `${heading}s that would name one person`;
  if (shown.length < groups.length) lines.push(`${hidden} are shown only to operators.`);
  else if (!table) lines.push('None wasted anything.');
  const values = entries.map(({ totals }) => rounded(wastedHours(totals)));
  const title = `Wasted GPU-hours by ${heading.toLowerCase()}`;
  const labels = entries.map(({ name }) => name || unnamed);
  const chart: AnswerChart = { kind: 'bars', unit: 'number', title, labels, series: [{ name: 'Wasted', values }] };
  const charts = label === 'cause' && entries.length > 1 ? [chart] : undefined;
  return { heading: `${heading}s`, lines, table, charts };
}

/** Shows a workload by the name in its key, such as `train-#`. A workload with one run has that run's own name. */
export function workloadName({ workload, name, id }: JobBrief, runs: number): string {
  const stem = /^\[.*,("(?:[^"\\]|\\.)*")\]$/.exec(workload)?.[1];
  const text: string = stem ? JSON.parse(stem) : workload;
  if (name === undefined) return text || id;
  if (text.includes('#')) return runs > 1 ? text : name;
  return text === name.toLowerCase() ? name : `${name} (${text})`;
}

const GONE = '(no longer kept)';
const JOB_COLUMNS: Column<{ brief?: JobBrief }>[] = [
  ['Job', ({ brief }) => brief?.id ?? GONE],
  ['Name', ({ brief }) => brief?.name ?? '', 'optional'],
];
const WORKLOAD_COLUMNS: Column<{ brief?: JobBrief; runs: number }>[] = [
  ['Workload', ({ brief, runs }) => (brief ? workloadName(brief, runs) : GONE)],
  ['Runs', ({ runs }) => numberCell(runs)],
];

/** Ranks jobs or workloads by their waste, or jobs by what they could recover. */
async function jobRanking(context: PeriodContext, ranking: Ranking, options: Options): Promise<AnswerSection> {
  const { ledger, asker, site } = context;
  const { count, where = () => true } = options;
  const visible = (account: AccountRow): boolean => where(account) && maySee(asker, account);
  const of = ranking === 'workloads' ? 'workload' : 'job';
  const by = ranking === 'recoverable' ? 'recoverable' : 'wasted';
  const ranked = await ledger.rank({ of, by, count: Math.max(count, TOP_FEW), where: visible });
  const entries = await Promise.all(
    ranked.map(async ({ jobs, parts }) => ({
      runs: jobs.length,
      parts,
      ...sumsOf(context, parts),
      brief: await ledger.brief(jobs.at(-1) ?? 0),
    })),
  );

  const accounts = await ledger.accounts();
  const byCluster = accounts.some(({ cluster }) => cluster !== accounts[0]?.cluster);
  const table = tableOf(entries.slice(0, count), [
    ...(of === 'job' ? JOB_COLUMNS : WORKLOAD_COLUMNS),
    ['Cluster', ({ brief }) => (byCluster ? (brief?.cluster ?? '') : ''), 'optional'],
    ['Owner', (entry) => (seesOthers(asker) ? mainLabel(entry, 'user') : ''), 'optional'],
    ...hourColumns(context),
    MAIN_CAUSE,
    APPROVED,
  ]);

  const links = entries.slice(0, count).map(({ brief }) => brief && site?.jobLink(brief, ledger.covered));
  const { jobsFrom } = ledger.state;
  const wasted = async (): Promise<number> =>
    options.where ? totalWaste(accounts.filter(options.where)) : ledger.accountsWaste();
  const lines = by === 'wasted' && asker.seesEveryone ? topFiveLine(entries, ranking, await wasted()) : [];
  if (jobsFrom > ledger.covered.from)
    lines.splice(0, 1, `Jobs are kept from ${formatDay(jobsFrom)}; earlier days are not ranked.`);
  if (!table) lines.push(by === 'wasted' ? 'None wasted anything.' : 'No finding had hours to recover.');
  const noun = by === 'wasted' ? ranking : 'jobs with the most to recover';
  const whose = seesOthers(asker) ? "Your team's" : 'Your';
  return {
    heading: asker.seesEveryone ? `${noun[0]?.toUpperCase()}${noun.slice(1)}` : `${whose} ${noun}`,
    lines,
    table: of === 'job' ? withLinks(table, links) : table,
  };
}

export function rankingSection(context: PeriodContext, ranking: Ranking, options: Options): Promise<AnswerSection> {
  const ofAccounts = ranking === 'owners' || ranking === 'teams' || ranking === 'partitions' || ranking === 'causes';
  return ofAccounts ? accountRanking(context, ranking, options) : jobRanking(context, ranking, options);
}

/** Several rankings, without those that have nothing to show. */
export async function rankingSections(
  context: PeriodContext,
  rankings: readonly Ranking[],
  options: Options,
): Promise<AnswerSection[]> {
  const { ledger } = context;
  const accounts = await ledger.accounts();
  const isTelling = (label: 'team' | 'partition'): boolean =>
    ledger.scope[label] === undefined && accounts.some((row) => row[label]);
  const wanted = rankings.filter(
    (ranking) => (ranking !== 'teams' || isTelling('team')) && (ranking !== 'partitions' || isTelling('partition')),
  );
  const sections: AnswerSection[] = [];
  for (const ranking of wanted) {
    const section = await rankingSection(context, ranking, options);
    sections.push(...(ranking === 'partitions' ? added([section]) : [section]));
    await yieldToEventLoop();
  }
  return sections.filter(({ table }) => table);
}
