import { DAY } from '../../../util/time.js';
import { type PeriodReader, withPeriodReader } from '../../ledger/reading/period-reader.js';
import type { RecordedTime } from '../../ledger/reading/recorded-time.js';
import type { AccountRow } from '../../ledger/rollups/rollup.js';
import { dayAt, type Span, startOfDay } from '../../ledger/spans.js';
import type { PeriodContext } from '../context.js';
import { formatDays, periodBefore } from '../period.js';

/** The time held over a stretch, and how much of that stretch was recorded. */
export interface Stretch {
  label: string;
  recorded: RecordedTime;
  rows: readonly AccountRow[];
}

export interface Change {
  before: Stretch;
  after: Stretch;
  /** Nothing earlier is kept, so these are the period's own halves. */
  isHalves: boolean;
}

const SHORTEST_HALF = 2 * DAY;

const lengthOf = ({ from, to }: Span): number => to - from;

const stretchOf = async (ledger: PeriodReader): Promise<Stretch> => ({
  label: formatDays(ledger.covered),
  recorded: await ledger.recorded(),
  rows: await ledger.accounts(),
});

const stretchOver = (context: PeriodContext, span: Span): Promise<Stretch> =>
  withPeriodReader(context, span, stretchOf);

/** A period beside the one before it. If the ledger has less than half of that, its second half beside its first. */
export async function changeOver(context: PeriodContext): Promise<Change | undefined> {
  const { ledger, now } = context;
  const { covered } = ledger;
  const earlier = periodBefore(ledger.period, now);
  const before = await stretchOver(context, earlier);
  const after = await stretchOf(ledger);
  if (before.recorded.seconds([...before.rows, ...after.rows]) >= lengthOf(earlier) / 2 && lengthOf(covered) > 0)
    return { before, after, isHalves: false };
  if (lengthOf(covered) < 2 * SHORTEST_HALF) return undefined;
  const middle = startOfDay(covered.from + lengthOf(covered) / 2 + DAY / 2);
  return {
    before: await stretchOver(context, { from: startOfDay(covered.from), to: middle }),
    after: await stretchOver(context, { from: middle, to: dayAt(covered.to - 1).to }),
    isHalves: true,
  };
}
