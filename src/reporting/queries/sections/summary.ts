import { heldHours, measuredHours, type Totals, type Use, wastedHours } from '../../../engine/usage/totals.js';
import { formatList, formatPercent } from '../../../util/format.js';
import { compareWaste } from '../../ledger/baseline.js';
import { CREDIT_DAYS } from '../../ledger/credit/lasting-fall.js';
import type { AccountRow, FleetRow } from '../../ledger/rollups/rollup.js';
import { isDay, overlap, type Span } from '../../ledger/spans.js';
import type { AnswerChart, AnswerSection } from '../../render/answer.js';
import {
  finePercent,
  formatHours,
  formatMoney,
  moneyCell,
  numberCell,
  percentCell,
  rounded,
  shareOf,
  tableOf,
  UNKNOWN,
} from '../../render/cells.js';
import type { PeriodContext } from '../context.js';
import { formatClock, formatDay, formatDays } from '../period.js';
import { isApproved } from '../site.js';
import { type ModelTotals, total, totalCost, totalWaste, wastedShare } from '../sums.js';

const percentPoints = (ratio: number): number => Number((ratio * 100).toFixed(1));

export const BEYOND_WASTE = 'A fix can save time that looks busy too, so recoverable hours can exceed wasted ones.';

interface Movement {
  line: string;
  figure: string;
  note: string;
}

/** How the wasted share has changed against the baseline, for the fleet or for one team. */
function movement({ ledger, now }: PeriodContext, totals: Totals, team?: string): Movement {
  const { imported, firstWeek } = ledger.state;
  const baseline = imported ?? firstWeek;
  const none = (line: string, note: string): Movement => ({ line, figure: UNKNOWN, note });
  if (!baseline) return none('No baseline yet: the first week of data becomes it.', 'none yet');
  if (!imported && now < baseline.to) {
    const until = formatDay(baseline.to);
    return none(`No baseline yet: the first week is being recorded until ${until}.`, `recording until ${until}`);
  }
  const before = team === undefined ? baseline.totals : baseline.teams.get(team);
  const comparison = before && compareWaste(before, totals);
  const name = `the baseline (${formatDays(baseline)})`;
  if (!comparison)
    return none(`Nothing to compare with ${name}: one side has no measured hours.`, 'nothing to compare');

  const [was, is] = [finePercent(comparison.before), finePercent(comparison.after)];
  // The shares are rounded first, so that the change agrees with the two figures that are shown beside it.
  const points = percentPoints(comparison.after) - percentPoints(comparison.before);
  const change = points === 0 ? 'level' : `${points < 0 ? 'down' : 'up'} ${Math.abs(points).toFixed(1)} points`;
  const idleOnly = comparison.basis === 'idle';
  const leavesOut = idleOnly && totals.smBasis + before.smBasis > 0;
  const why = leavesOut ? ' Hollow time is left out: SM activity was not measured alike in both.' : '';
  const line = `Against ${name}, ${idleOnly ? 'idle time' : 'waste'} is ${change}: from ${was} to ${is}.${why}`;
  const { covered } = ledger;
  if (imported && overlap(covered, imported) > (covered.to - covered.from) / 2)
    return none(
      `${line} Most of this period lies within the baseline, so this is no trend.`,
      'this period is part of it',
    );
  return {
    line,
    figure: points === 0 ? 'level' : `${points < 0 ? '−' : '+'}${Math.abs(points).toFixed(1)} pts`,
    note: `${idleOnly ? 'idle time ' : ''}from ${was} to ${is}`,
  };
}

/** What was held, wasted and won back. `who` begins a sentence: "Jobs", "Your jobs". */
export function wasteLines({ prices }: PeriodContext, who: string, rows: readonly ModelTotals[]): string[] {
  const totals = total(rows);
  const held = `${who} held ${formatHours(heldHours(totals))} GPU-hours`;
  if (heldHours(totals) <= 0) return [`${who} held no GPUs in this period.`];
  const share = wastedShare(totals);
  if (share === undefined) return [`${held}, none of which were measured.`];

  const cost = totalCost(rows, prices);
  const extent = `${formatPercent(share)}${cost === undefined ? '' : `, ${formatMoney(cost, prices)}`}`;
  const split =
    totals.smBasis > 0
      ? `${formatHours(totals.idle)} idle and ${formatHours(totals.hollow)} hollow (busy, but doing little)`
      : 'all of it idle; time that is busy but does little cannot be seen without SM activity';
  const withSm = totals.smBasis / measuredHours(totals);
  const models = new Set(rows.map(({ model }) => model));
  const unpriced = [...models].filter((model) => prices.perGpuHour(model) === undefined);
  return [
    `${held} and wasted ${formatHours(wastedHours(totals))} (${extent}): ${split}.`,
    withSm > 0 &&
      withSm < 0.9 &&
      `Hollow time shows only where SM activity is measured: ${formatPercent(withSm)} of these hours.`,
    totals.unmeasured >= 0.005 * heldHours(totals) &&
      `${formatHours(totals.unmeasured)} GPU-hours had no data, and count neither as waste nor in its share.`,
    rounded(totals.recoverable) > 0 &&
      `${formatHours(totals.recoverable)} GPU-hours were recoverable by the suggested fixes. ${BEYOND_WASTE}`,
    rounded(totals.wonBack) > 0 &&
      `Lasting fixes won back ${formatHours(totals.wonBack)} GPU-hours, counting each for ${CREDIT_DAYS} days and net of relapses.`,
    rounded(totals.recovered) > 0 &&
      `The ${formatHours(totals.recovered)} GPU-hours that version 1.0.0 credited are left out: it did not check that a fix lasted.`,
    cost !== undefined && unpriced.length > 0 && `Costs leave out ${formatList(unpriced)}: no price is set.`,
  ].filter((line) => line !== false);
}

export function summarySection(context: PeriodContext, rows: readonly ModelTotals[], team?: string): AnswerSection {
  const { prices, ledger, asker } = context;
  const totals = total(rows);
  const lines = wasteLines(context, team === undefined ? 'Jobs' : "The team's jobs", rows);
  const problem = asker.seesEveryone ? ledger.state.importProblem : undefined;
  const problems = problem ? [`The baseline file cannot be read: ${problem}`] : [];
  if (measuredHours(totals) <= 0) return { lines: [...lines, ...problems] };

  const moved = movement(context, totals, team);
  const hoursFigure = (label: string, hoursOf: (totals: Totals) => number, otherwise: string) => {
    const cost = totalCost(rows, prices, hoursOf);
    const note = cost === undefined ? otherwise : `worth ${formatMoney(cost, prices)}`;
    return { label, text: formatHours(hoursOf(totals)), note };
  };
  const measured = `of ${formatHours(measuredHours(totals))} GPU-hours`;
  const figures = [
    { label: 'Wasted share', text: finePercent(wastedShare(totals) ?? 0), note: measured },
    { label: 'Against the baseline', text: moved.figure, note: moved.note },
    hoursFigure('GPU-hours wasted', wastedHours, 'idle or hollow'),
    hoursFigure('Recoverable', ({ recoverable }) => recoverable, 'by known fixes'),
    hoursFigure('Won back', ({ wonBack }) => wonBack, 'by lasting fixes'),
  ];
  return { figures, lines: [...lines, moved.line, ...problems] };
}

/** The summary of all the time that jobs held. */
export async function fleetSummary(context: PeriodContext): Promise<AnswerSection> {
  return withApproved(context, summarySection(context, await context.ledger.held()), await context.ledger.accounts());
}

/** Says, straight after a summary's first line, how much of that waste an exemption covers. */
export function withApproved(
  { site, prices }: PeriodContext,
  summary: AnswerSection,
  rows: readonly AccountRow[],
): AnswerSection {
  const approved = rows.filter((row) => isApproved(site, row));
  const [hours, cost] = [totalWaste(approved), totalCost(approved, prices)];
  if (rounded(hours) === 0) return summary;
  const line = `Of that waste, ${formatHours(hours)} GPU-hours${cost === undefined ? '' : ` (${formatMoney(cost, prices)})`} are approved: an exemption covers them.`;
  return { ...summary, lines: summary.lines?.toSpliced(1, 0, line) };
}

const PARTS: [name: string, use: Use, hours: (totals: Totals) => number][] = [
  ['Useful', 'held', ({ useful }) => useful],
  ['Hollow', 'held', ({ hollow }) => hollow],
  ['Idle', 'held', ({ idle }) => idle],
  ['Unmeasured', 'held', ({ unmeasured }) => unmeasured],
  ['Shared', 'shared', heldHours],
  ['Used without a job', 'unowned', heldHours],
  ['Holder unknown', 'unattributed', heldHours],
  ['Free', 'free', heldHours],
];

function trendAxis(trend: readonly { span: Span }[]): { step: string; labels: string[] } {
  const daily = trend.some(({ span }) => isDay(span));
  const labels = trend.map(({ span }) => (daily ? formatDay(span.from, false) : formatClock(span.from)));
  return { step: daily ? 'day' : 'hour', labels };
}

/** Idle and hollow time are drawn apart, so that enabling SM counters adds a colour and does not look like a rise. */
export async function wasteTrend({ ledger }: PeriodContext): Promise<AnswerChart[]> {
  const trend = await ledger.trend();
  const held = trend.map(({ rows }) => total(rows.filter(({ use }) => use === 'held')));
  const shares = (part: 'idle' | 'hollow') => held.map((totals) => shareOf(totals[part], measuredHours(totals)));
  const { step, labels } = trendAxis(trend);
  const series = [
    { name: 'Idle', values: shares('idle') },
    { name: 'Hollow', values: shares('hollow') },
  ];
  const isTrend = held.filter((totals) => measuredHours(totals) > 0).length > 1;
  return isTrend ? [{ kind: 'columns', unit: 'ratio', title: `Wasted share by ${step} (UTC)`, labels, series }] : [];
}

const idleAsNvidiaCounts = (share: number): string =>
  `Idle waste as NVIDIA counts it, in unbroken idle hours, is ${finePercent(share)} of the time held (NVIDIA's fell from about 5.5% to 1%).`;

export async function capacitySection({ ledger, prices }: PeriodContext): Promise<AnswerSection> {
  const [rows, trend] = [await ledger.fleet(), await ledger.trend()];
  const all = total(rows);
  const parts = PARTS.map(([name, use, hoursOf]) => {
    const own = (rows: FleetRow[]): FleetRow[] => rows.filter((row) => row.use === use);
    const values = trend.map((step) => rounded(hoursOf(total(own(step.rows)))));
    return { name, values, hours: hoursOf(total(own(rows))), cost: totalCost(own(rows), prices, hoursOf) };
  }).filter(({ hours }) => rounded(hours) > 0);
  const table = tableOf(parts, [
    ['Time', ({ name }) => name],
    ['GPU-hours', ({ hours }) => numberCell(hours)],
    ['Share', ({ hours }) => percentCell(shareOf(hours, heldHours(all)))],
    ['Cost', ({ cost }) => moneyCell(cost, prices), 'optional'],
  ]);

  const held = total(await ledger.held());
  const longIdle = shareOf(held.longIdle, measuredHours(held));
  const { step, labels } = trendAxis(trend);
  const series = parts.map(({ name, values }) => ({ name, values }));
  const chart: AnswerChart = { kind: 'columns', unit: 'number', title: `GPU-hours by ${step} (UTC)`, labels, series };
  const lines = longIdle === undefined ? [] : [idleAsNvidiaCounts(longIdle)];
  return { heading: 'Where the time went', lines, table, charts: table && [chart] };
}
