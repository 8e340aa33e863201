import { mean } from '../../../../util/statistics.js';
import { IDLE_LEVEL } from '../../../telemetry/activity.js';
import { activityOf } from '../../../telemetry/activity-cache.js';
import { COLUMN_STARTS } from '../../../telemetry/activity-columns.js';
import type { FactGroup } from '../../fact.js';
import type { GridRow } from '../../grid.js';
import { isCoupled } from '../about.js';
import { jobFact as fact, type JobView } from '../job-view.js';
import { lastHour } from '../last-hour.js';

// These are the milder ways in which ranks wait on each other. They are explained on request, and message nobody.

/** Ranks of a healthy job agree within about a tenth. */
const LEADS_BY = 1.15;

/** nn.DataParallel gathers the outputs and keeps the optimizer on the first GPU. */
function firstLeads(view: JobView): boolean {
  const { rows } = view.grid;
  const indexes = rows.map(({ device }) => device.info.index ?? 0);
  const first = indexes.indexOf(Math.min(...indexes));
  const leadsIn = (name: 'busy' | 'memoryUsedBytes'): boolean => {
    const { byRow } = view.grid.of(name);
    const others = byRow.filter((_, position) => position !== first);
    return others.every((value) => value >= IDLE_LEVEL) && (byRow[first] as number) >= LEADS_BY * mean(others);
  };
  const isOneNode = rows.every(({ device }) => device.info.node === view.device.info.node);
  return rows.length > 1 && !view.independent && isOneNode && leadsIn('busy') && leadsIn('memoryUsedBytes');
}

/** The only GPU at work in a minute, if there is just one. For a healthy job this reads two GPUs, however many it has. */
function aloneIn(rows: readonly GridRow[], minute: number): GridRow | undefined {
  let alone: GridRow | undefined;
  for (const row of rows) {
    const work = activityOf(row.device).at(COLUMN_STARTS.work, minute);
    if (work < IDLE_LEVEL) continue;
    if (alone || Number.isNaN(work)) return undefined;
    alone = row;
  }
  return alone;
}

function aloneShare(view: JobView): number {
  if (!isCoupled(view)) return 0;
  const { rows, from, minutes } = view.once(lastHour);
  const alone: GridRow[] = [];
  for (let minute = from; minute < from + minutes; minute++) {
    const row = aloneIn(rows, minute);
    if (row) alone.push(row);
  }
  // Where several GPUs have such minutes, they take turns.
  return new Set(alone).size === 1 ? alone.length / minutes : 0;
}

export const WAITING_RANK_FACTS: FactGroup<JobView> = {
  'ranks.firstLeads': fact(
    'flag',
    'the first GPU has 15% more duty and memory than the others on its node',
    firstLeads,
  ),
  'ranks.aloneShare': fact(
    'ratio',
    'share of the last hour in which one GPU worked and all the others were idle',
    aloneShare,
  ),
};
