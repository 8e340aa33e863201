import { heldHours } from '../../../engine/usage/totals.js';
import { formatList, formatPercent } from '../../../util/format.js';
import { WEEK } from '../../../util/time.js';
import { withPeriodReader } from '../../ledger/reading/period-reader.js';
import type { RankingRequest } from '../../ledger/reading/ranking.js';
import type { AccountRow } from '../../ledger/rollups/rollup.js';
import { startOfDay } from '../../ledger/spans.js';
import type { AnswerSection } from '../../render/answer.js';
import { costOf, formatHours, formatMoney } from '../../render/cells.js';
import { maySee, type PeriodContext } from '../context.js';
import { workloadName } from '../reports/rankings.js';
import { isApproved } from '../site.js';
import { sumKnown, sumOf, total, totalCost } from '../sums.js';
import { strandedRows, strandingRequests } from './stranded.js';
import { adviceFor } from './team-advice.js';
import type { TeamNeed } from './team-needs.js';

/** Something to do, and the GPU time of this period that it concerns. */
interface Action {
  text: string;
  hours: number;
  cost: number | undefined;
  /** Two actions for one team would count the same hours twice. */
  team?: string;
  workload?: string;
  remark?: string;
}

const COUNT = 3;
const HEADINGS = ['Things to do', 'One thing to do', 'Two things to do', 'Three things to do'];
/** An action must concern this share of the time that jobs held. */
const LEAST_SHARE = 0.005;
const WORKLOADS_CONSIDERED = 20;
/** Causes that offer no fix for the job's own waste: none, and a request that only blocks other jobs. */
const WITHOUT_FIX = ['', 'stranded-gpus'];

function cuts({ prices }: PeriodContext, teams: readonly TeamNeed[]): Action[] {
  const short = teams.filter((team) => adviceFor(team)?.verdict === 'more').map(({ name }) => name);
  const takers = short.length > 0 ? ` Short of GPUs: ${formatList(short, 2)}.` : '';
  return teams.flatMap((team) => {
    const advice = adviceFor(team);
    if (advice?.verdict !== 'fewer' || !team.demand) return [];
    const [hours, cost] = [team.demand.spareHours, totalCost(team.rows, prices, heldHours)];
    const text = `Give ${team.name} fewer GPUs. It ${advice.sentence} That would have freed`;
    return { text, hours, cost: cost && (cost * hours) / heldHours(team.totals), team: team.name, remark: takers };
  });
}

/** The workloads that still had such waste in the period's last week. The others have been fixed, or are over. */
function stillWasting(context: PeriodContext, request: RankingRequest): Promise<Set<string | undefined>> {
  const { covered, period } = context.ledger;
  const lastWeek = { from: Math.max(period.from, startOfDay(covered.to - WEEK)), to: period.to };
  return withPeriodReader(context, lastWeek, async (ledger) => {
    const briefs = (await ledger.rank(request)).map(({ jobs }) => ledger.brief(jobs.at(-1) ?? 0));
    return new Set((await Promise.all(briefs)).map((brief) => brief?.workload));
  });
}

/** Workloads to fix where the cause is known. Otherwise it asks about those that waste most of their time. */
async function fixes(context: PeriodContext, isKnown: boolean): Promise<Action[]> {
  const { ledger, asker, site, prices } = context;
  const where = (row: AccountRow): boolean =>
    WITHOUT_FIX.includes(row.cause) !== isKnown && maySee(asker, row) && !isApproved(site, row);
  const request = { of: 'workload', by: 'wasted', count: WORKLOADS_CONSIDERED, where } as const;
  const [ranked, current] = [await ledger.rank(request), await stillWasting(context, request)];
  const actions = ranked.map(async ({ jobs, parts }) => {
    const all = parts.toSorted((a, b) => b.wasted - a.wasted);
    const brief = await ledger.brief(jobs.at(-1) ?? 0);
    if (!brief || !all[0] || !current.has(brief.workload)) return [];
    const hours = sumOf(all, ({ wasted }) => wasted);
    if (!isKnown && hours <= sumOf(all, ({ measured }) => measured) / 2) return [];
    const { user, team, cause } = all[0].account;
    const who = user ? `${user}${team ? ` (${team})` : ''}` : team || 'its owner';
    const name = workloadName(brief, jobs.length);
    const text = isKnown
      ? `Ask ${who} to fix ${name}. The finding is "${site?.ruleTitle(cause) ?? cause}", and it wasted`
      : `Ask ${who} why ${name} wastes most of its GPU time. No rule has found the cause, and it wasted`;
    const cost = sumKnown(all.map(({ wasted, account }) => costOf(wasted, account.model, prices)));
    return { text, hours, cost, team: team || undefined, workload: brief.workload };
  });
  return (await Promise.all(actions)).flat();
}

async function requests(context: PeriodContext): Promise<Action[]> {
  return strandingRequests(context, await strandedRows(context)).flatMap((rows) => {
    const [{ user, team, workload, resource }] = rows;
    if (workload === '') return [];
    const text = `Ask ${user || team || 'its owner'} whether ${workload} needs all the ${resource} that it requests. While other jobs waited, it kept free GPUs from them for`;
    const cost = sumKnown(rows.map(({ inDemand, model }) => costOf(inDemand, model, context.prices)));
    return { text, hours: sumOf(rows, ({ inDemand }) => inDemand), cost };
  });
}

/** The actions that concern the most money, or the most hours if some card has no price. Questions come last. */
export async function thingsToDo(context: PeriodContext, teams: readonly TeamNeed[]): Promise<AnswerSection> {
  const { ledger, prices } = context;
  const least = LEAST_SHARE * heldHours(total(await ledger.accounts()));
  const [cutting, known] = [cuts(context, teams), await fixes(context, true)];
  const unexplained = (await fixes(context, false)).filter(
    (action) => !known.some(({ workload }) => workload === action.workload),
  );
  const candidates = [...cutting, ...known, ...unexplained, ...(await requests(context))].filter(
    ({ hours }) => hours > least,
  );
  const size = candidates.every(({ cost }) => cost !== undefined) ? 'cost' : 'hours';
  const worthwhileCuts = new Set(candidates.filter((action) => cutting.includes(action)).map(({ team }) => team));
  const chosen = candidates
    .filter((action) => cutting.includes(action) || !worthwhileCuts.has(action.team))
    .sort(
      (a, b) => Number(unexplained.includes(a)) - Number(unexplained.includes(b)) || (b[size] ?? 0) - (a[size] ?? 0),
    )
    .slice(0, COUNT);
  const lines = chosen.map(
    ({ text, hours, cost, remark = '' }) =>
      `${text} ${formatHours(hours)} GPU-hours${cost === undefined ? '' : `, worth ${formatMoney(cost, prices)}`}.${remark}`,
  );
  const none = `Nothing stands out: no fix or cut would free ${formatPercent(LEAST_SHARE)} of the time held.`;
  return {
    heading: HEADINGS[chosen.length],
    lines: lines.length > 0 ? lines : [none],
    layout: { opens: true, items: lines.length, marks: 'numbers' },
  };
}
