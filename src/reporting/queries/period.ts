import { nearest, quoted, UserError } from '../../util/errors.js';
import { DAY, HOUR, parseDuration } from '../../util/time.js';
import { HOURLY_REACH, type Span, startOfDay, startOfHour } from '../ledger/spans.js';

export interface Period extends Span {
  /** What follows the title of an answer, such as "last 7 days" or "1 Mar 2026". */
  label: string;
}

const DEFAULT_PERIOD = '7d';
const FORMS =
  '24h, 7d, today, yesterday, 2026-03, 2026-Q1, last-month, last-quarter, 2026-03-01 or 2026-03-01..2026-03-07';
const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];

export function formatDay(time: number, withYear = true): string {
  const date = new Date(time * 1000);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}${withYear ? ` ${date.getUTCFullYear()}` : ''}`;
}

export const formatClock = (time: number): string => new Date(time * 1000).toISOString().slice(11, 16);
export const formatDateTime = (time: number): string => `${formatDay(time)} ${formatClock(time)}`;

const yearOf = (time: number): number => new Date(time * 1000).getUTCFullYear();

export function formatDays({ from, to }: Span): string {
  const [first, last] = [formatDay(from), formatDay(to - 1)];
  return first === last ? first : `${formatDay(from, yearOf(from) !== yearOf(to - 1))} to ${last}`;
}

/** `first` counts from January as 0, and may lie outside the year. */
const months = (year: number, first: number, count: number): Span => ({
  from: Date.UTC(year, first) / 1000,
  to: Date.UTC(year, first + count) / 1000,
});

const monthOf = (time: number): number => new Date(time * 1000).getUTCMonth();

/** The number of months in a span that is made of whole ones. */
function wholeMonths({ from, to }: Span): number | undefined {
  const count = 12 * (yearOf(to) - yearOf(from)) + monthOf(to) - monthOf(from);
  const whole = months(yearOf(from), monthOf(from), count);
  return whole.from === from && whole.to === to ? count : undefined;
}

function periodOf(span: Span): Period {
  const isQuarter = wholeMonths(span) === 3 && monthOf(span.from) % 3 === 0;
  return { ...span, label: isQuarter ? `Q${monthOf(span.from) / 3 + 1} ${yearOf(span.from)}` : formatDays(span) };
}

/** The days just before a period, to compare it with: as many months, or as many days as have passed of it. */
export function periodBefore(period: Span, now: number): Period {
  const count = wholeMonths(period);
  if (count) return periodOf(months(yearOf(period.from), monthOf(period.from) - count, count));
  const to = startOfDay(period.from);
  return periodOf({ from: to - DAY * Math.max(1, Math.floor((Math.min(period.to, now) - period.from) / DAY)), to });
}

/** Reads `this-month`, `last-quarter`, or `q1`, which is the latest first quarter that has begun. */
function readRelative(text: string, now: number): Span | undefined {
  const [year, month] = [yearOf(now), monthOf(now)];
  const first = /^q[1-4]$/.test(text) ? 3 * (Number(text[1]) - 1) : undefined;
  if (first !== undefined) return months(first > month ? year - 1 : year, first, 3);
  const [, which, unit] = /^(this|last)-(month|quarter)$/.exec(text) ?? [];
  const count = unit === 'month' ? 1 : 3;
  return unit ? months(year, month - (month % count) - (which === 'last' ? count : 0), count) : undefined;
}

/** Makes one word of "last quarter" or "Q1 2026", so that every query can take a period as one word. */
export function joinPeriodWords(words: readonly string[]): string[] {
  const joined: string[] = [];
  for (const word of words) {
    const pair = `${joined.at(-1)}-${word}`;
    if (/^((this|last)-(month|quarter)|q[1-4]-\d{4}|\d{4}-q[1-4])$/i.test(pair)) joined.splice(-1, 1, pair);
    else joined.push(word);
  }
  return joined;
}

/** Reads a day (2026-03-01), a month (2026-03) or a quarter (2026-Q1). */
function readDate(text: string): Span | undefined {
  const [, year, quarter] = /^([1-9]\d{3})-?q([1-4])$/i.exec(text.replace(/^(q\d)-?(\d{4})$/i, '$2$1')) ?? [];
  if (year) return months(Number(year), 3 * (Number(quarter) - 1), 3);
  if (!/^\d{4}-\d\d(-\d\d)?$/.test(text)) return undefined;
  const start = new Date(text);
  if (Number.isNaN(start.getTime()) || !start.toISOString().startsWith(text)) return undefined;
  const from = start.getTime() / 1000;
  return { from, to: text.length > 7 ? from + DAY : start.setUTCMonth(start.getUTCMonth() + 1) / 1000 };
}

export function periodUntilNow(seconds: number, now: number): Period {
  const from = Math.max(0, (seconds <= HOURLY_REACH ? startOfHour : startOfDay)(now - seconds));
  const [amount, unit] =
    seconds > HOURLY_REACH && seconds % DAY === 0 ? [seconds / DAY, 'day'] : [seconds / HOUR, 'hour'];
  const label = amount === 1 ? `last ${unit}` : `last ${Number(amount.toFixed(1))} ${unit}s`;
  return { from, to: startOfDay(now) + DAY, label };
}

/** Returns undefined if the word is not a period. Days are in UTC. */
export function readPeriod(word: string, now: number): Period | undefined {
  const [text, today] = [word.toLowerCase(), startOfDay(now)];
  if (text === 'today') return { from: today, to: today + DAY, label: text };
  if (text === 'yesterday') return { from: today - DAY, to: today, label: text };
  const relative = readRelative(text, now);
  if (relative) return periodOf(relative);
  const seconds = parseDuration(text);
  if (seconds !== undefined) return seconds >= HOUR ? periodUntilNow(seconds, now) : undefined;

  const [start = '', end = start, ...more] = text.split('..');
  const [first, last] = [readDate(start), end === '' ? { from: today, to: today + DAY } : readDate(end)];
  if (!first || !last || more.length > 0) return undefined;
  if (first.from > now)
    throw new UserError(`${start} is in the future; days are UTC, and it is now ${formatDateTime(now)}`);
  if (last.to <= first.from) throw new UserError(`the period ends before it starts; did you mean "${end}..${start}"?`);
  return periodOf({ from: first.from, to: last.to });
}

const SPOKEN = new Map([
  ['hour', '1h'],
  ['day', '24h'],
  ['week', '7d'],
  ['month', '30d'],
  ['quarter', 'last-quarter'],
  ['year', '365d'],
  ['today', 'today'],
  ['yesterday', 'yesterday'],
]);

/** The period that a word such as "week" or "2026/3/1" most likely means, to suggest in an error. */
function guessPeriod(word: string): string | undefined {
  const text = word.toLowerCase().replace(/^last[- ]?/, '');
  const date = /^(\d{4})\D?(\d\d?)\D?(\d\d?)$/.exec(text);
  const padded = date && [date[1], date[2]?.padStart(2, '0'), date[3]?.padStart(2, '0')].join('-');
  if (padded) return readDate(padded) ? padded : undefined;
  const [, amount, unit = ''] = /^([1-9]\d{0,2}) ?([a-z]*)$/.exec(text) ?? [];
  if (!amount) return SPOKEN.get(nearest(text, SPOKEN.keys()) ?? '');
  if (/^(m|mo.*)$/.test(unit) && Number(amount) <= 13) return `${Number(amount) * 30}d`;
  if (unit.startsWith('y')) return `${Number(amount) * 365}d`;
  return unit.startsWith('m') || unit.startsWith('sec') ? '1h' : `${amount}${/^[hw]/.exec(unit)?.[0] ?? 'd'}`;
}

/** Whether a word of letters cannot be even a misspelt period, and so was meant as the name of something. */
export const isOtherThanPeriod = (word: string): boolean =>
  /^[a-z]+$/i.test(word) && word !== 'last' && !guessPeriod(word);

export function unknownPeriod(word: string): UserError {
  const guess = guessPeriod(word);
  const hint = guess ? `did you mean "${guess}"? Write` : 'write';
  return new UserError(`unknown period ${quoted(word)}; ${hint} it as ${FORMS}`);
}

/** Reads a period from one word or two dates. With no words it is the last seven days. */
export function parsePeriod(words: readonly string[], now: number): Period {
  const twoDates = words.length === 2 && words.every((word) => readDate(word));
  const text = words.join(twoDates ? '..' : ' ') || DEFAULT_PERIOD;
  const period = readPeriod(text, now);
  if (!period) throw unknownPeriod(text);
  return period;
}
