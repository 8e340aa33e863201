import { DAY, HOUR, MINUTE } from './time.js';

// These are made on first use, since loading locale data would slow every command's start.
let grouping: Intl.NumberFormat | undefined;
let listing: Intl.ListFormat | undefined;

function grouped(value: number): string {
  // Most numbers have no thousands to set apart, and `Intl` is slow.
  if (value > 0 && value < 999) return String(Math.round(value));
  grouping ??= new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
  return grouping.format(value);
}

/** As many digits as a reader needs: 0.04, 4.6, 46, 4,600. */
export function formatNumber(value: number): string {
  const size = Math.abs(value);
  if (size >= 10 || Number.isInteger(value)) return grouped(value);
  return value.toFixed(size >= 0.1 || size < 0.005 ? 1 : 2);
}

export function formatPercent(ratio: number): string {
  const percent = ratio * 100;
  return `${percent >= 0.05 && percent < 1.95 ? Number(percent.toFixed(1)) : Math.round(percent)}%`;
}

function scaled(value: number, base: number, units: readonly string[]): string {
  const power = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log(Math.max(value, 1)) / Math.log(base))));
  return `${formatNumber(value / base ** power)} ${units[power]}`;
}

export function formatBytes(bytes: number): string {
  return scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
}

export function formatRate(bytesPerSecond: number): string {
  return scaled(bytesPerSecond, 1000, ['B/s', 'kB/s', 'MB/s', 'GB/s', 'TB/s']);
}

export function formatDuration(seconds: number): string {
  if (seconds < 0.1 && seconds > 0) return `${formatNumber(seconds * 1000)} ms`;
  if (seconds < MINUTE - 0.5) return `${formatNumber(Number(seconds.toFixed(1)))} s`;
  const minutes = Math.round(seconds / MINUTE);
  if (minutes < 60) return `${minutes} min`;
  if (seconds >= 2 * DAY) return `${formatNumber(Number((seconds / DAY).toFixed(1)))} days`;
  if (seconds >= 10 * HOUR || minutes % 60 === 0) return `${Math.round(seconds / HOUR)} h`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatNumber(count)} ${count === 1 ? noun : nouns}`;
}

/** "a, b, c and 5 more". */
export function formatList(items: readonly string[], most = 5): string {
  const shown = items.length > most ? [...items.slice(0, most), `${items.length - most} more`] : items;
  // British English has no comma before the "and".
  listing ??= new Intl.ListFormat('en-GB');
  return listing.format(shown);
}

/** Rows of cells as lines, with every column padded to its widest cell. */
export function alignColumns(rows: readonly (readonly string[])[]): string[] {
  const widths = rows[0]?.map((_, at) => rows.reduce((widest, row) => Math.max(widest, row[at]?.length ?? 0), 0));
  const pad = (cell: string, at: number): string => cell.padEnd(widths?.[at] ?? 0);
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}

const BARS = '▁▂▃▄▅▆▇█';

/** Ratios as bars; a missing reading is a gap, not a low bar. */
export function sparkline(ratios: readonly (number | undefined)[]): string {
  return ratios.map((ratio) => (ratio === undefined ? '·' : BARS[Math.min(7, Math.floor(ratio * 8))])).join('');
}

/** Users' text on one line, without the control characters that would move a terminal's cursor. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]+/gu, ' ');
}
