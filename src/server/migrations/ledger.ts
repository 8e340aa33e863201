import type { Change, Records } from '../../store/store.js';
import { insert } from '../../util/statistics.js';
import { WEEK } from '../../util/time.js';
import { withTotals } from './engine.js';
import { type Fields, put, remove, rewriteTable } from './step.js';

const JOBS = 'ledger-jobs';
const STATE = 'ledger-state';
const WEEKS = 'ledger-weeks';

type OldState = { firstWeek?: Fields; imported?: Fields; weeks?: number[] };
/** `keys` has each row's labels as a line of JSON. It is absent from a rollup that has been converted. */
type OldRollup = Fields & { keys?: string };

function withCodes({ keys, ...rest }: OldRollup): Fields {
  const rows = (keys ? keys.split('\n') : []).map((key) => JSON.parse(key) as unknown[]);
  const width = rows.reduce((most, { length }) => Math.max(most, length), 0);
  const dictionary = new Map<unknown, number>();
  const codes = new Uint32Array(rows.length * width).map((_, at) => {
    const label = rows[Math.floor(at / width)]?.[at % width];
    return dictionary.get(label) ?? insert(dictionary, label, dictionary.size);
  });
  return { ...rest, labels: [...dictionary.keys()], codes };
}

const weekAt = (from: number): { from: number; to: number } => ({ from, to: from + WEEK });

/**
 * Format 2 renames `tally` to `totals` in the summaries of ended jobs and in the two baselines, stores the labels of
 * rollups as codes, and keeps a week's accounts among the totals of other closed spans. The leader makes the rest of
 * those totals at its checkpoints.
 */
export async function* migrateLedger(records: Records): AsyncIterable<Change[]> {
  yield* rewriteTable<Fields>(records, JOBS, (job, key) => ('tally' in job ? [put(JOBS, key, withTotals(job))] : []));
  for (const table of ['ledger-fleet', 'ledger-accounts', 'ledger-lifetime'])
    yield* rewriteTable<OldRollup>(records, table, (old, key) =>
      'keys' in old ? [put(table, key, withCodes(old))] : [],
    );
  yield* rewriteTable<{ sheet: OldRollup }>(records, WEEKS, ({ sheet }, firstDay) => [
    put('ledger-account-totals', `${firstDay}+7`, withCodes(sheet)),
    remove(WEEKS, firstDay),
  ]);
  yield* rewriteTable<OldState>(records, STATE, ({ weeks, ...state }, key) => {
    state.firstWeek &&= withTotals(state.firstWeek);
    state.imported &&= withTotals(state.imported);
    return [put(STATE, key, weeks ? { ...state, summed: weeks.map(weekAt) } : state)];
  });
}
