import { emptyTotals } from '../../../engine/usage/totals.js';
import type { Records } from '../../../store/store.js';
import { DAY } from '../../../util/time.js';
import { addToBaseline, type Baseline, emptyBaseline } from '../baseline.js';
import { startOfDay } from '../spans.js';
import type { LedgerState } from '../state.js';
import { mergeAccounts } from '../totals/account-totals.js';
import { inScope, isNarrowed, type Scope } from './scope.js';

/**
 * A baseline knows only teams. For any other part of the fleet it is summed again from the ledger's whole days, and is
 * empty if the ledger does not have them.
 */
async function narrowed(records: Records, state: LedgerState, scope: Scope, baseline: Baseline): Promise<Baseline> {
  const { team, ...others } = scope;
  if (team !== undefined && !isNarrowed(others))
    return { ...baseline, totals: baseline.teams.get(team) ?? emptyTotals() };
  const days = emptyBaseline({ from: startOfDay(baseline.from), to: startOfDay(baseline.to + DAY - 1) });
  for (const row of (await mergeAccounts(records, state, days)).rollup.rows())
    if (inScope(scope, row)) addToBaseline(days, row.team, row.totals);
  return days;
}

/** The ledger's state with a baseline of the same part of the fleet, so that like is compared with like. */
export async function withNarrowedBaseline(records: Records, state: LedgerState, scope: Scope): Promise<LedgerState> {
  const field = state.imported ? 'imported' : 'firstWeek';
  const baseline = state[field];
  return baseline && isNarrowed(scope) ? { ...state, [field]: await narrowed(records, state, scope, baseline) } : state;
}
