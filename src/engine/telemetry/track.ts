import { insert } from '../../util/statistics.js';
import { MINUTE, minuteOf } from '../../util/time.js';
import { ArrayPool, type Part } from './array-pool.js';
import { SIGNAL_NAMES, SIGNALS, type SignalId, type SignalName, signalId } from './signals.js';

// Encodes a minute's value in 16 bits. The steps are decimal, so that a reading of 0.2 still equals a threshold of 0.2.

/** The range from 0 to a signal's maximum is divided into this many steps. */
export const STEPS = 1e6;

const FINE = { until: 10_000 };
const MIDDLE = { until: 100_000, apart: 5, firstCode: FINE.until };
const COARSE = { apart: 25, firstCode: FINE.until + (MIDDLE.until - FINE.until) / MIDDLE.apart };

/** For a number from 0 to 2^31. `Math.round` branches on the fraction, and takes seven times as long on noisy readings. */
const rounded = (value: number): number => (value + 0.5) | 0;

/** Encodes with an error of at most half a step or 0.025%. Code 0 means no reading, and only 0 steps decode as 0. */
export function shorten(steps: number): number {
  if (steps <= FINE.until) return 1 + (steps > 0 && steps < 1 ? 1 : rounded(steps));
  if (steps <= MIDDLE.until) return 1 + MIDDLE.firstCode + rounded((steps - FINE.until) / MIDDLE.apart);
  return 1 + COARSE.firstCode + rounded((steps - MIDDLE.until) / COARSE.apart);
}

const ZERO_CODE = shorten(0);

/** For 32-bit integers. Unlike `Math.max` it has no branch, which noisy readings would mispredict. */
export const positivePart = (value: number): number => value & ~(value >> 31);

/** Decodes a result of `shorten`. Code 0 gives -1. */
const stepsOrBelowZero = (code: number): number =>
  code -
  1 +
  (MIDDLE.apart - 1) * positivePart(code - 1 - MIDDLE.firstCode) +
  (COARSE.apart - MIDDLE.apart) * positivePart(code - 1 - COARSE.firstCode);

/** Decodes a result of `shorten`. Code 0 gives NaN. */
export const stepsOf = (code: number): number => (code === 0 ? Number.NaN : stepsOrBelowZero(code));

/** A track keeps an hour for late reports, plus a few minutes for sealing and for clocks that are a little off. */
export const TRACK_MINUTES = 66;

// A track is one run of cells, since a second for each device would cost a fifth more memory.
// It begins with a row for each minute: a tag, then each signal's value so far, in short steps.
// A minute that lacks some of its seconds also has a draft, which is twice as wide and follows the rows: 32-bit words
// for its minute plus one (0 when free), for a bit of each second seen (two), and for each signal's sum of whole steps
// above 6 bits of seconds. Integers add up the same in any order, so arrival order changes nothing.
const COMPLETE = 0x8000;
const DRAFT_HEADER = 3;
const DRAFTS_ADDED_AT_ONCE = 2;
const SECONDS_BITS = 6;
const SECONDS_MASK = 63;
const HALF = 30;
const WHOLE_HALF = 2 ** HALF - 1;

const MAXIMUM = Float64Array.from(SIGNAL_NAMES, (name) => SIGNALS[name].max);
const FOLD = SIGNAL_NAMES.map((name) => SIGNALS[name].fold);
const IS_PEAK = Uint8Array.from(FOLD, (fold) => Number(fold === 'max'));

interface Layout {
  names: readonly SignalName[];
  ids: Uint8Array;
  /** Each signal's column, counted from 1, by signal id. It is 0 where the track has no such column. */
  columns: Uint8Array;
  /** The ids of the signals that would need a column, and have none. */
  lacking: Uint8Array;
  rowWidth: number;
  draftWidth: number;
}

const layouts = new Map<string, Layout>();

function newLayout(names: readonly SignalName[]): Layout {
  const columns = Uint8Array.from(SIGNAL_NAMES, (name) => names.indexOf(name) + 1);
  const ids = Uint8Array.from(names, signalId);
  const lacking = Uint8Array.from(SIGNAL_NAMES.keys()).filter((id) => columns[id] === 0 && FOLD[id] !== 'latest');
  return { names, ids, columns, lacking, rowWidth: 1 + names.length, draftWidth: 2 * (DRAFT_HEADER + names.length) };
}

const layoutOf = (names: readonly SignalName[]): Layout =>
  layouts.get(names.join()) ?? insert(layouts, names.join(), newLayout(names));

/** A tag tells a minute from the others that use the same row of the ring. It is never 0. */
const tagOf = (minute: number): number => 1 + (((minute / TRACK_MINUTES) | 0) % (COMPLETE - 1));

/** A word with its top bit set comes out below 0, which keeps it a small integer for V8. */
const wordAt = (cells: Uint16Array, at: number): number => ((cells[at] as number) << 16) | (cells[at + 1] as number);

function setWord(cells: Uint16Array, at: number, word: number): void {
  cells[at] = word >>> 16;
  cells[at + 1] = word;
}

/** The bits of the seconds `from` to `to` that fall in one half of a minute. */
function secondsMask(from: number, to: number, half: 0 | 1): number {
  const start = Math.max(0, from - half * HALF);
  const end = Math.min(HALF, to - half * HALF);
  return end > start ? ((1 << (end - start)) - 1) << start : 0;
}

function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

const valueIn = (code: number, id: SignalId): number => (stepsOf(code) * (MAXIMUM[id] as number)) / STEPS;

/** One second of a signal's value, as a draft keeps it. */
export function secondOf(id: SignalId, value: number): number {
  const share = value / (MAXIMUM[id] as number);
  return (rounded(Math.min(share, 1) * STEPS) << SECONDS_BITS) + 1;
}

function hasAnyOf(values: Float64Array, ids: Uint8Array): boolean {
  for (let at = 0; at < ids.length; at++) if (!Number.isNaN(values[ids[at] as number])) return true;
  return false;
}

export interface SavedTrack {
  source: string;
  signals: readonly SignalName[];
  /** How many cells come before `cells`. They are the rows, which are stored apart. Release 1.0.0 left none out. */
  omitted?: number;
  cells: Uint16Array;
}

const NO_CELLS = new Uint16Array(TRACK_MINUTES);

/** One sender's readings of one device, as a ring of one-minute buckets. */
export class Track {
  private layout = layoutOf([]);
  /** Other tracks share the array. This one's cells are those from `start` to `end`. */
  private cells: Uint16Array = NO_CELLS;
  private start = 0;
  private end = NO_CELLS.length;

  constructor(
    readonly source: string,
    private readonly pool = new ArrayPool(),
  ) {}

  static restore({ source, signals, omitted = 0, cells }: SavedTrack, pool?: ArrayPool): Track {
    const track = new Track(source, pool);
    track.moveTo(track.pool.take(omitted + cells.length), layoutOf(signals));
    track.cells.set(cells, track.start + omitted);
    return track;
  }

  /** All but its `rows`. */
  save(): SavedTrack {
    const omitted = TRACK_MINUTES * this.layout.rowWidth;
    const cells = this.cells.subarray(this.start + omitted, this.end);
    return { source: this.source, signals: this.layout.names, omitted, cells };
  }

  /** The memory of the ring's rows `from` to `to`, to save or to restore. */
  rows(from: number, to: number): Uint16Array {
    return this.cells.subarray(this.start + from * this.layout.rowWidth, this.start + to * this.layout.rowWidth);
  }

  /** Gives its memory back to the pool, and has no readings from then on. */
  empty(): void {
    this.moveTo({ page: NO_CELLS, start: 0, end: NO_CELLS.length }, layoutOf([]));
  }

  /** Counts `values`, by signal id and NaN where absent, for each second that this sender has not covered yet. */
  add(from: number, to: number, values: Float64Array, sums?: Uint32Array): void {
    if (hasAnyOf(values, this.layout.lacking)) this.widen(values);
    for (let minute = minuteOf(from); minute * MINUTE < to; minute++) {
      if (!this.isComplete(minute))
        this.addToMinute(minute, from - minute * MINUTE, to - minute * MINUTE, values, sums);
    }
  }

  /** NaN when there is no reading. */
  read(id: SignalId, minute: number): number {
    const row = this.rowOf(minute);
    const column = this.layout.columns[id] as number;
    if (column === 0 || !this.hasMinute(row, minute)) return Number.NaN;
    return valueIn(this.cells[row + column] as number, id);
  }

  has(id: SignalId): boolean {
    return this.layout.columns[id] !== 0;
  }

  /** Reads a signal's minutes `from` to `to` into those places of `values`, from `at` on, that are still NaN. */
  readMinutes(id: SignalId, from: number, to: number, values: Float64Array, at: number): void {
    const { cells, start } = this;
    const { rowWidth, columns } = this.layout;
    const [column, maximum] = [columns[id] as number, MAXIMUM[id] as number];
    if (column === 0) return;
    let place = from % TRACK_MINUTES;
    let tag = tagOf(from);
    for (let minute = from; minute < to; minute++, at++) {
      const row = start + place * rowWidth;
      if (((cells[row] as number) & ~COMPLETE) === tag && Number.isNaN(values[at]))
        values[at] = (stepsOf(cells[row + column] as number) * maximum) / STEPS;
      if (++place < TRACK_MINUTES) continue;
      place = 0;
      tag = tagOf(minute + 1);
    }
  }

  /** A signal's highest value in the minutes `from` to `to`, or NaN. */
  highest(id: SignalId, from: number, to: number): number {
    const { cells, start } = this;
    const { rowWidth, columns } = this.layout;
    const column = columns[id] as number;
    let code = 0;
    let place = from % TRACK_MINUTES;
    let tag = tagOf(from);
    for (let minute = from; minute < to && column !== 0; minute++) {
      const row = start + place * rowWidth;
      if (((cells[row] as number) & ~COMPLETE) === tag) code = Math.max(code, cells[row + column] as number);
      if (++place < TRACK_MINUTES) continue;
      place = 0;
      tag = tagOf(minute + 1);
    }
    return valueIn(code, id);
  }

  /** Whether a signal reads above 0 in each of the minutes `from` to `to`. */
  isAboveZero(id: SignalId, from: number, to: number): boolean {
    const { cells, start } = this;
    const { rowWidth, columns } = this.layout;
    const column = columns[id] as number;
    let place = from % TRACK_MINUTES;
    let tag = tagOf(from);
    for (let minute = from; minute < to && column !== 0; minute++) {
      const row = start + place * rowWidth;
      if (((cells[row] as number) & ~COMPLETE) !== tag || (cells[row + column] as number) <= ZERO_CODE) return false;
      if (++place < TRACK_MINUTES) continue;
      place = 0;
      tag = tagOf(minute + 1);
    }
    return column !== 0;
  }

  /** Reads the signals `ids` into those places of `values` that are still NaN. */
  readInto(values: Float64Array, ids: Uint8Array, minute: number): void {
    const { cells, layout } = this;
    const row = this.rowOf(minute);
    if (!this.hasMinute(row, minute)) return;
    for (let at = 0; at < ids.length; at++) {
      const id = ids[at] as number;
      const column = layout.columns[id] as number;
      if (column !== 0 && Number.isNaN(values[at])) values[at] = valueIn(cells[row + column] as number, id);
    }
  }

  /** Reads the signals `ids` for one minute after another, in whole steps. No reading is -1. */
  readSteps(steps: Int32Array, ids: Uint8Array, from: number, to: number): void {
    const { cells, start } = this;
    const { rowWidth, columns } = this.layout;
    let place = from % TRACK_MINUTES;
    let tag = tagOf(from);
    for (let minute = from, cell = 0; minute < to; minute++) {
      const row = start + place * rowWidth;
      const isThere = ((cells[row] as number) & ~COMPLETE) === tag;
      for (let at = 0; at < ids.length; at++) {
        const column = columns[ids[at] as number] as number;
        steps[cell++] = stepsOrBelowZero(isThere && column !== 0 ? (cells[row + column] as number) : 0);
      }
      if (++place < TRACK_MINUTES) continue;
      place = 0;
      tag = tagOf(minute + 1);
    }
  }

  /** How many of a minute's seconds, `from` to `to`, any of the tracks has seen. */
  static secondsSeen(tracks: readonly Track[], minute: number, from: number, to: number): number {
    let first = 0;
    let second = 0;
    for (let at = 0; at < tracks.length; at++) {
      const track = tracks[at] as Track;
      if (track.isComplete(minute)) {
        if (from === 0 && to === MINUTE) return MINUTE;
        first = second = -1;
      } else if (track.hasMinute(track.rowOf(minute), minute)) {
        const draft = track.draftOf(minute);
        first |= wordAt(track.cells, draft + 2);
        second |= wordAt(track.cells, draft + 4);
      }
    }
    return countBits(first & secondsMask(from, to, 0)) + countBits(second & secondsMask(from, to, 1));
  }

  private rowOf(minute: number): number {
    return this.start + (minute % TRACK_MINUTES) * this.layout.rowWidth;
  }

  private hasMinute(row: number, minute: number): boolean {
    return ((this.cells[row] as number) & ~COMPLETE) === tagOf(minute);
  }

  private isComplete(minute: number): boolean {
    return this.cells[this.rowOf(minute)] === COMPLETE + tagOf(minute);
  }

  private draftOf(minute: number): number {
    const { cells, layout } = this;
    let at = this.start + TRACK_MINUTES * layout.rowWidth;
    while (at < this.end && wordAt(cells, at) !== minute + 1) at += layout.draftWidth;
    return at;
  }

  /** `sums` are counted in place of the values. They must be of seconds within this minute that are all new. */
  private addToMinute(minute: number, from: number, to: number, values: Float64Array, sums?: Uint32Array): void {
    const draft = this.hasMinute(this.rowOf(minute), minute) ? this.draftOf(minute) : this.begin(minute);
    // `begin` may have moved the track.
    const row = this.rowOf(minute);
    const { cells } = this;
    const firstBefore = wordAt(cells, draft + 2);
    const secondBefore = wordAt(cells, draft + 4);
    const first = firstBefore | secondsMask(from, to, 0);
    const second = secondBefore | secondsMask(from, to, 1);
    const seconds = countBits(first ^ firstBefore) + countBits(second ^ secondBefore);
    if (seconds === 0) return;
    setWord(cells, draft + 2, first);
    setWord(cells, draft + 4, second);
    this.fold(row, draft, values, seconds, sums);
    if ((first & second) !== WHOLE_HALF) return;
    cells[row] = COMPLETE + tagOf(minute);
    setWord(cells, draft, 0);
  }

  private fold(row: number, draft: number, values: Float64Array, seconds: number, sums?: Uint32Array): void {
    const { cells } = this;
    const { ids } = this.layout;
    for (let column = 0; column < ids.length; column++) {
      const id = ids[column] as number;
      const value = values[id] as number;
      if (Number.isNaN(value)) continue;
      const isPeak = IS_PEAK[id] === 1;
      const at = draft + 2 * (DRAFT_HEADER + column);
      const added = sums ? (sums[id] as number) | 0 : Math.imul(secondOf(id, value), isPeak ? 1 : seconds);
      const before = wordAt(cells, at);
      const word = isPeak ? Math.max(before, added) : (before + added) | 0;
      setWord(cells, at, word);
      cells[row + 1 + column] = shorten((word >>> SECONDS_BITS) / (word & SECONDS_MASK));
    }
  }

  /** Empties the minute's row, and returns an empty draft for it: that of the row's last minute, or a free one. */
  private begin(minute: number): number {
    const { rowWidth, draftWidth } = this.layout;
    const { start, end } = this;
    let draft = end;
    for (let at = start + TRACK_MINUTES * rowWidth; at < end; at += draftWidth) {
      const owner = wordAt(this.cells, at) - 1;
      if (owner >= 0 && owner % TRACK_MINUTES === minute % TRACK_MINUTES) setWord(this.cells, at, 0);
      if (wordAt(this.cells, at) === 0) draft = at;
    }
    if (draft === end) {
      this.rebuild(this.layout, DRAFTS_ADDED_AT_ONCE);
      draft = this.start + (end - start);
    }
    const row = this.rowOf(minute);
    const { cells } = this;
    // `fill` takes longer to call than these loops do to run.
    for (let at = row; at < row + rowWidth; at++) cells[at] = 0;
    for (let at = draft; at < draft + draftWidth; at++) cells[at] = 0;
    cells[row] = tagOf(minute);
    setWord(cells, draft, minute + 1);
    return draft;
  }

  private widen(values: Float64Array): void {
    const added = SIGNAL_NAMES.filter((_, id) => this.layout.lacking.includes(id) && !Number.isNaN(values[id]));
    this.rebuild(layoutOf([...this.layout.names, ...added]), this.cells === NO_CELLS ? DRAFTS_ADDED_AT_ONCE : 0);
  }

  private rebuild(layout: Layout, addedDrafts: number): void {
    const before = this.layout;
    const old = this.cells.subarray(this.start, this.end);
    const [oldRows, rows] = [TRACK_MINUTES * before.rowWidth, TRACK_MINUTES * layout.rowWidth];
    const drafts = (old.length - oldRows) / before.draftWidth;
    const part = this.pool.take(rows + (drafts + addedDrafts) * layout.draftWidth);
    const copy = (count: number, from: number, oldWidth: number, to: number, width: number): void => {
      for (let at = 0; at < count; at++)
        part.page.set(old.subarray(from + at * oldWidth, from + (at + 1) * oldWidth), part.start + to + at * width);
    };
    if (this.cells !== NO_CELLS) copy(TRACK_MINUTES, 0, before.rowWidth, 0, layout.rowWidth);
    copy(drafts, oldRows, before.draftWidth, rows, layout.draftWidth);
    this.moveTo(part, layout);
  }

  /** Gives its present cells back to the pool. */
  private moveTo({ page, start, end }: Part, layout: Layout): void {
    if (this.cells !== NO_CELLS) this.pool.giveBack({ page: this.cells, start: this.start, end: this.end });
    this.cells = page;
    this.start = start;
    this.end = end;
    this.layout = layout;
  }
}
