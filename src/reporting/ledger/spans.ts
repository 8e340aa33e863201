import { DAY, HOUR } from '../../util/time.js';

/** A stretch of time; `to` is exclusive. */
export interface Span {
  from: number;
  to: number;
}

/** Periods up to this long start on an hour, and longer ones at midnight UTC. */
export const HOURLY_REACH = 2 * DAY;
export const KEEP_HOURS_FOR = HOURLY_REACH + 2 * HOUR;

export const startOfHour = (time: number): number => Math.floor(time / HOUR) * HOUR;
export const startOfDay = (time: number): number => Math.floor(time / DAY) * DAY;
export const hourAt = (time: number): Span => ({ from: startOfHour(time), to: startOfHour(time) + HOUR });
export const dayAt = (time: number): Span => ({ from: startOfDay(time), to: startOfDay(time) + DAY });
export const isDay = (span: Span): boolean => span.to - span.from === DAY;
export const contains = (span: Span, time: number): boolean => time >= span.from && time < span.to;
export const isWithin = (span: Span, outer: Span): boolean => span.from >= outer.from && span.to <= outer.to;
export const overlap = (a: Span, b: Span): number => Math.max(0, Math.min(a.to, b.to) - Math.max(a.from, b.from));

/** `2026-03-01` for a day, `2026-03-01T05` for an hour. */
export const spanKey = (span: Span): string => new Date(span.from * 1000).toISOString().slice(0, isDay(span) ? 10 : 13);

/** The days, or the hours, from the one that contains `time` to the one that contains `last`. */
export function* spansThrough(time: number, last: number, spanAt: (time: number) => Span): Iterable<Span> {
  for (let span = spanAt(time); span.from <= last; span = spanAt(span.to)) yield span;
}
