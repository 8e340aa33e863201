import { MINUTE, minuteOf } from '../../util/time.js';
import { Activity, readActivity } from './activity.js';
import { COLUMN_STARTS, emptyColumns, LOOKED_BACK, load, store, storePlainMinutes } from './activity-columns.js';
import type { Device } from './device.js';
import { signalId } from './signals.js';
import { TRACK_MINUTES, type Track } from './track.js';

// Rules' windows overlap and move by one minute, so each minute's activity is asked for hundreds of times. Keeping it
// for every device of a large fleet would double the service's memory, so the devices take turns in a pool. Even then
// a job's minutes are worked out once for all its rules.

const DUTY = signalId('duty');
const WORK = COLUMN_STARTS.work;
const scratch = emptyColumns();
const result = new Activity();

/** What `readActivity` gives for one device's recent minutes, each worked out when it is first asked for. */
class ActivityCache {
  private readonly values = emptyColumns();
  /** The minutes that are worked out. */
  private from = 0;
  private to = 0;
  /** The end of the device's latest minute. Only the `TRACK_MINUTES` before it have a place here. */
  private end = 0;
  /** Some of the minutes were told with the help of earlier ones. */
  private looksBack = false;
  /** The latest of the minutes in which the work is unknown, or a later one. */
  private lastUnknown = 0;

  constructor(public device: Device) {}

  giveTo(device: Device): this {
    this.device = device;
    this.from = this.to = 0;
    return this;
  }

  /** Drops what the device's new readings have changed. */
  catchUp(): void {
    const { device, values } = this;
    this.end = Math.ceil(device.info.lastSeenAt / MINUTE) | 0;
    this.to = Math.min(this.to, minuteOf(device.changedFrom)) | 0;
    this.from = Math.max(this.from, this.end - TRACK_MINUTES);
    device.changedFrom = Number.POSITIVE_INFINITY;
    if (!this.looksBack) return;
    // New readings take the place of the oldest, and a minute that looked back at those now reads differently.
    this.looksBack = false;
    for (let minute = this.from, at = minute % TRACK_MINUTES; minute < this.to; minute++) {
      const back = values[LOOKED_BACK + at] as number;
      if (back > 0 && minute - back < this.end - TRACK_MINUTES) this.workOut(minute);
      else if (back > 0) this.looksBack = true;
      if (++at === TRACK_MINUTES) at = 0;
    }
  }

  /** Copies the column that begins at `start`, for the minutes `from` to `to`, into `cells` from the place `at`. */
  copy(start: number, from: number, to: number, cells: Float64Array, at: number): void {
    const { values } = this;
    const first = Math.min(to, Math.max(from, this.end - TRACK_MINUTES));
    const last = Math.max(first, Math.min(to, this.end));
    for (let minute = from; minute < first; minute++) cells[at++] = this.uncached(minute)[start] as number;
    if (first < last) this.cover(first, last);
    for (let minute = first, place = first % TRACK_MINUTES; minute < last; minute++) {
      cells[at++] = values[start + place] as number;
      if (++place === TRACK_MINUTES) place = 0;
    }
    for (let minute = last; minute < to; minute++) cells[at++] = this.uncached(minute)[start] as number;
  }

  /** One column's value in one minute. */
  at(start: number, minute: number): number {
    if (minute < this.from || minute >= this.to) {
      if (!this.hasPlaceFor(minute, minute + 1)) return this.uncached(minute)[start] as number;
      this.cover(minute, minute + 1);
    }
    return this.values[start + (minute % TRACK_MINUTES)] as number;
  }

  /** The column's highest value in the minutes `from` to `to`, or NaN. */
  highest(start: number, from: number, to: number): number {
    let highest = Number.NEGATIVE_INFINITY;
    const last = Math.min(to, this.end);
    const first = Math.max(from, this.end - TRACK_MINUTES);
    if (first < last) this.cover(first, last);
    for (let minute = from, place = from % TRACK_MINUTES; minute < last; minute++) {
      const value = (minute < first ? this.uncached(minute)[start] : this.values[start + place]) as number;
      if (value > highest) highest = value;
      if (++place === TRACK_MINUTES) place = 0;
    }
    return highest < 0 ? Number.NaN : highest;
  }

  /** Works out the minutes `from` to `to` at once, which is quicker than when they are read one by one. */
  prepare(from: number, to: number): this {
    const first = Math.max(from, this.end - TRACK_MINUTES);
    const last = Math.min(to, this.end);
    if (first < last) this.cover(first, last);
    return this;
  }

  /** True only if the work is known in each of the minutes `from` to `to`. */
  isSurelyMeasured(from: number, to: number): boolean {
    if (!this.hasPlaceFor(from, to)) return false;
    // Any duty at all shows work, and looking for it is far quicker than working the minutes out.
    if (from < this.from && this.device.tracks[0]?.isAboveZero(DUTY, from, to)) return true;
    this.cover(from, to);
    return this.lastUnknown < from;
  }

  /** The next call overwrites the result. */
  read(minute: number): Readonly<Activity> {
    if (!this.hasPlaceFor(minute, minute + 1)) return readActivity(this.device, minute);
    this.cover(minute, minute + 1);
    load(this.values, minute % TRACK_MINUTES, result);
    return result;
  }

  private hasPlaceFor(from: number, to: number): boolean {
    return from >= this.end - TRACK_MINUTES && to <= this.end;
  }

  private uncached(minute: number): Float64Array {
    store(scratch, 0, readActivity(this.device, minute));
    return scratch;
  }

  private cover(from: number, to: number): void {
    if (this.from >= this.to) {
      this.from = this.to = from;
      this.lastUnknown = from - TRACK_MINUTES;
    }
    if (from < this.from) {
      this.workOutAll(from, this.from);
      this.from = from;
    }
    if (to > this.to) {
      this.workOutAll(this.to, to);
      this.to = to;
    }
  }

  private workOutAll(from: number, to: number): void {
    const { values, device } = this;
    const hasOneSender = device.tracks.length === 1;
    if (hasOneSender) storePlainMinutes(values, device.tracks[0] as Track, from, to);
    for (let minute = from, at = from % TRACK_MINUTES; minute < to; minute++) {
      if (!hasOneSender || Number.isNaN(values[WORK + at])) this.workOut(minute);
      if (++at === TRACK_MINUTES) at = 0;
    }
  }

  private workOut(minute: number): void {
    const activity = readActivity(this.device, minute);
    store(this.values, minute % TRACK_MINUTES, activity);
    if (activity.lookedBack > 0) this.looksBack = true;
    if (Number.isNaN(activity.work)) this.lastUnknown = Math.max(this.lastUnknown, minute);
  }
}

/** Each place takes 5 KB. */
const PLACES = { forOneJob: 32, usual: 512, forWholeFleet: 32_768 };
const pool: ActivityCache[] = [];
let places = PLACES.usual;
let nextPlace = 0;

/** For a command that replays history, where time matters more than memory. */
export function cacheActivityOfWholeFleet(): void {
  places = PLACES.forWholeFleet;
}

/** For the service. A large fleet's devices lose their places between passes anyway, and few places stay in the CPU's cache. */
export function cacheActivityOfOneJob(): void {
  places = PLACES.forOneJob;
}

/** Call it before the activity of several devices is read again and again. */
export function makeRoomForActivityOf(devices: number): void {
  if (devices > places && places < PLACES.usual) places = Math.min(PLACES.usual, devices);
}

/** Use it at once, since asking for another device's may take it away. */
export function activityOf(device: Device): ActivityCache {
  let cache = pool[device.cachePlace];
  if (cache?.device !== device) {
    device.cachePlace = nextPlace;
    cache = pool[nextPlace]?.giveTo(device) ?? new ActivityCache(device);
    pool[nextPlace] = cache;
    nextPlace = (nextPlace + 1) % places;
    cache.catchUp();
  } else if (device.changedFrom !== Number.POSITIVE_INFINITY) cache.catchUp();
  return cache;
}
