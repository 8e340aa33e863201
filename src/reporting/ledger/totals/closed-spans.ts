import { DAY, HOUR, WEEK } from '../../../util/time.js';
import { dayAt, isWithin, type Span, spanKey, startOfDay } from '../spans.js';
import type { LedgerState } from '../state.js';

// Which spans get stored totals. Totals only save reading: any period can be answered from its days without them.

/** This long after a day ends, its last minutes have been sealed and recorded. */
const CLOSED_AFTER = 2 * HOUR;
/** The lengths of the periods up to now that are asked for most: a month, and the default of a week. */
export const USUAL_PERIODS = [30 * DAY, 7 * DAY];

const isClosed = ({ to }: Span, now: number): boolean => to + CLOSED_AFTER <= now;
const latestFirst = (starts: Iterable<number>): number[] => [...starts].sort((a, b) => b - a);

export const isSameSpan = (a: Span, b: Span): boolean => a.from === b.from && a.to === b.to;
export const hasSpan = (spans: readonly Span[], span: Span): boolean => spans.some((other) => isSameSpan(other, span));

/** Its first day and its number of days, such as `2026-03-01+7`. */
export const totalsKey = ({ from, to }: Span): string => `${spanKey(dayAt(from))}+${(to - from) / DAY}`;

export const daysIn = ({ days }: LedgerState, span: Span): Span[] =>
  days
    .toSorted((a, b) => a - b)
    .map(dayAt)
    .filter((day) => isWithin(day, span));

export const closedDays = ({ days }: LedgerState, now: number): Span[] =>
  latestFirst(days)
    .map(dayAt)
    .filter((day) => isClosed(day, now));

export const closedWeeks = ({ days }: LedgerState, now: number): Span[] =>
  latestFirst(new Set(days.map((day) => Math.floor(day / WEEK) * WEEK)))
    .map((from) => ({ from, to: from + WEEK }))
    .filter((week) => isClosed(week, now));

/** The closed days of the usual periods. Tomorrow's are among them, so that they are there at midnight. */
export function closedWindows(state: LedgerState, now: number): Span[] {
  const to = startOfDay(now - CLOSED_AFTER);
  return [to, to + DAY]
    .flatMap((day) => USUAL_PERIODS.map((length) => ({ from: day - length, to })))
    .filter((window) => daysIn(state, window).length > 1);
}

/** Chooses spans that lie within a period and do not overlap, the longest first, and returns them in order of time. */
export function spansToRead(spans: readonly Span[], period: Span): Span[] {
  const chosen: Span[] = [];
  for (const span of spans.toSorted((a, b) => b.to - b.from - (a.to - a.from) || a.from - b.from))
    if (isWithin(span, period) && chosen.every(({ from, to }) => span.to <= from || span.from >= to)) chosen.push(span);
  return chosen.sort((a, b) => a.from - b.from);
}
