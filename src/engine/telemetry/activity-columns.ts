import { type Activity, GOOD_DRAM, GOOD_SM, SPOT_ERROR } from './activity.js';
import { signalId } from './signals.js';
import { STEPS, stepsOf, TRACK_MINUTES, type Track, ZERO_CODE } from './track.js';

// A device's activity as one array, with a column for each field of `Activity` and a ring of minutes in each column.

const COLUMNS = ['work', 'efficiency', 'busy', 'presence', 'sm', 'tensor', 'dram'] as const;
const FLAGS = ['profilingStuck', 'presenceStuck'] as const;
export type ActivityColumn = (typeof COLUMNS)[number] | (typeof FLAGS)[number];

/** Where each column begins. A flag is 0 or 1 there. */
export const COLUMN_STARTS = Object.fromEntries(
  [...COLUMNS, ...FLAGS].map((name, at) => [name, at * TRACK_MINUTES]),
) as Record<ActivityColumn, number>;

const { work, efficiency, busy, presence, sm, tensor, dram, profilingStuck, presenceStuck } = COLUMN_STARTS;
export const LOOKED_BACK = (COLUMNS.length + FLAGS.length) * TRACK_MINUTES;

export const emptyColumns = (): Float64Array => new Float64Array(LOOKED_BACK + TRACK_MINUTES);

export function store(values: Float64Array, at: number, activity: Activity): void {
  values[work + at] = activity.work;
  values[efficiency + at] = activity.efficiency;
  values[busy + at] = activity.busy;
  values[presence + at] = activity.presence;
  values[sm + at] = activity.sm;
  values[tensor + at] = activity.tensor;
  values[dram + at] = activity.dram;
  values[profilingStuck + at] = activity.profilingStuck ? 1 : 0;
  values[presenceStuck + at] = activity.presenceStuck ? 1 : 0;
  values[LOOKED_BACK + at] = activity.lookedBack;
}

export function load(values: Float64Array, at: number, activity: Activity): void {
  activity.work = values[work + at] as number;
  activity.efficiency = values[efficiency + at] as number;
  activity.busy = values[busy + at] as number;
  activity.presence = values[presence + at] as number;
  activity.sm = values[sm + at] as number;
  activity.tensor = values[tensor + at] as number;
  activity.dram = values[dram + at] as number;
  activity.profilingStuck = values[profilingStuck + at] === 1;
  activity.presenceStuck = values[presenceStuck + at] === 1;
  activity.lookedBack = values[LOOKED_BACK + at] as number;
}

const COUNTERS = Uint8Array.from(
  ['duty', 'engineActive', 'smActive', 'tensorActive', 'dramActive', 'videoActive'] as const,
  signalId,
);
const codes = new Uint16Array(COUNTERS.length * TRACK_MINUTES);
const ratioIn = (code: number): number => stepsOf(code) / STEPS;

/**
 * Stores what `readActivity` gives for the usual minutes of a device with one sender, which show work and have no
 * counter in doubt. It is several times quicker, since it compares the readings as they are stored. The work of any
 * other minute is set to NaN.
 */
export function storePlainMinutes(values: Float64Array, track: Track, from: number, to: number): void {
  track.readCodes(codes, COUNTERS, from, to);
  const end = (to - from) * COUNTERS.length;
  for (let cell = 0, at = from % TRACK_MINUTES; cell < end; cell += COUNTERS.length, at++) {
    if (at === TRACK_MINUTES) at = 0;
    const dutyCode = codes[cell] as number;
    const engineCode = codes[cell + 1] as number;
    const smCode = codes[cell + 2] as number;
    const tensorCode = codes[cell + 3] as number;
    const dramCode = codes[cell + 4] as number;
    const videoCode = codes[cell + 5] as number;
    const mayBeStuck = dutyCode <= ZERO_CODE || smCode <= ZERO_CODE || engineCode === ZERO_CODE;
    if (mayBeStuck || (dutyCode > engineCode && ratioIn(dutyCode) > ratioIn(engineCode) + SPOT_ERROR)) {
      values[work + at] = Number.NaN;
      continue;
    }

    const presentCode = Math.max(dutyCode, engineCode, smCode, videoCode);
    const workCode = Math.max(presentCode, tensorCode, dramCode);
    const present = ratioIn(presentCode);
    const smActive = ratioIn(smCode);
    const dramActive = ratioIn(dramCode);
    let done = smActive / GOOD_SM;
    if (dramCode !== 0) done = Math.max(done, dramActive / GOOD_DRAM);
    if (videoCode !== 0) done = Math.max(done, ratioIn(videoCode));
    values[work + at] = workCode === presentCode ? present : ratioIn(workCode);
    values[efficiency + at] = Math.min(present, done);
    values[busy + at] = values[presence + at] = present;
    values[sm + at] = smActive;
    values[tensor + at] = ratioIn(tensorCode);
    values[dram + at] = dramActive;
    values[profilingStuck + at] = values[presenceStuck + at] = values[LOOKED_BACK + at] = 0;
  }
}
