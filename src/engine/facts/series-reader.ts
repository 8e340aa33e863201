import { larger } from '../telemetry/activity.js';
import { activityOf } from '../telemetry/activity-cache.js';
import { COLUMN_STARTS } from '../telemetry/activity-columns.js';
import type { Device } from '../telemetry/device.js';
import type { SignalId } from '../telemetry/signals.js';
import { type Combination, SERIES, type Series, type SeriesName, signalsBehind } from './series.js';

const NONE = -1;

/** Where a series' values come from. Every field is always set, so that all sources have one V8 hidden class. */
export interface Source {
  signal: SignalId;
  column: number;
  stuckColumn: number;
  parts: readonly [Source, Source] | undefined;
  combine: Combination['combine'] | undefined;
  dividedBy: Series['dividedBy'];
  /** What `signalsBehind` gives. */
  signals: SignalId[] | undefined;
}

function newSource(name: SeriesName): Source {
  const { from, stuckWith, dividedBy } = SERIES[name];
  const combination = typeof from === 'object' ? from : undefined;
  return {
    signal: typeof from === 'number' ? from : NONE,
    column: typeof from === 'string' ? COLUMN_STARTS[from] : NONE,
    stuckColumn: stuckWith ? COLUMN_STARTS[stuckWith] : NONE,
    parts: combination && [newSource(combination.of[0]), newSource(combination.of[1])],
    combine: combination?.combine,
    dividedBy,
    signals: signalsBehind(name),
  };
}

const SOURCES = new Map((Object.keys(SERIES) as SeriesName[]).map((name) => [name, newSource(name)]));

export const sourceOf = (name: SeriesName): Source => SOURCES.get(name) as Source;

/** A series that combines two combinations needs this many rows at once. */
const MOST_ROWS = 3;
export const USUAL_MOST_MINUTES = 128;
/** V8 takes a field that has not changed for a constant, which a variable never is. */
const scratch = { cells: new Float64Array(MOST_ROWS * USUAL_MOST_MINUTES) };

function readSignal(
  { signal, stuckColumn, dividedBy }: Source,
  device: Device,
  from: number,
  to: number,
  at: number,
): void {
  const { cells } = scratch;
  const end = at + to - from;
  for (let cell = at; cell < end; cell++) cells[cell] = Number.NaN;
  device.readMinutes(signal, from, to, cells, at);
  for (let cell = at; stuckColumn !== NONE && cell < end; cell++)
    if (cells[cell] === 0 && activityOf(device).at(stuckColumn, from + cell - at) === 1) cells[cell] = Number.NaN;
  if (!dividedBy) return;
  const divisor = dividedBy(device);
  for (let cell = at; cell < end; cell++) cells[cell] = (cells[cell] as number) / divisor;
}

/** Writes the minutes `from` to `to` into the scratch from the place `at` on. It may overwrite what follows them. */
function read(source: Source, device: Device, from: number, to: number, at: number): void {
  const { cells } = scratch;
  const { column, parts, combine } = source;
  if (column !== NONE) activityOf(device).copy(column, from, to, cells, at);
  else if (parts && combine) {
    const second = at + to - from;
    read(parts[0], device, from, to, at);
    if (combine === larger && parts[1].signals?.every((id) => !device.has(id))) return;
    read(parts[1], device, from, to, second);
    for (let cell = at; cell < second; cell++)
      cells[cell] = combine(cells[cell] as number, cells[second + cell - at] as number);
  } else readSignal(source, device, from, to, at);
}

/**
 * A device's values in the minutes `from` to `to`, which are NaN outside the row's own minutes. They are the first in
 * the returned array, and the next call overwrites them.
 */
export function readRow(
  source: Source,
  row: { device: Device; from: number; to: number },
  from: number,
  to: number,
): Float64Array {
  if (scratch.cells.length < MOST_ROWS * (to - from)) scratch.cells = new Float64Array(MOST_ROWS * (to - from));
  const { cells } = scratch;
  const first = Math.min(to, Math.max(row.from, from)) | 0;
  const last = Math.max(first, Math.min(row.to, to)) | 0;
  read(source, row.device, first, last, (first - from) | 0);
  for (let at = 0; at < first - from; at++) cells[at] = Number.NaN;
  for (let at = last - from; at < to - from; at++) cells[at] = Number.NaN;
  return cells;
}
