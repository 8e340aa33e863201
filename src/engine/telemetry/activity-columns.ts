import { type Activity, GOOD_DRAM, GOOD_SM, SPOT_ERROR } from './activity.js';
import { signalId } from './signals.js';
import { positivePart, STEPS, TRACK_MINUTES, type Track } from './track.js';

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
const steps = new Int32Array(COUNTERS.length * TRACK_MINUTES);
const higher = (a: number, b: number): number => a + positivePart(b - a);

/**
 * Stores what `readActivity` gives for the usual minutes of a device with one sender, which show work and have no
 * counter in doubt. It is several times quicker, since it compares the readings as whole steps. The work of any
 * other minute is set to NaN.
 */
export function storePlainMinutes(values: Float64Array, track: Track, from: number, to: number): void {
  track.readSteps(steps, COUNTERS, from, to);
  storePlainSteps(values, from % TRACK_MINUTES, to - from);
}

// This is a function of its own so that V8 has room to inline all that it calls. Otherwise it boxes each ratio.
function storePlainSteps(values: Float64Array, first: number, minutes: number): void {
  for (let cell = 0, at = first; cell < minutes * COUNTERS.length; cell += COUNTERS.length, at++) {
    if (at === TRACK_MINUTES) at = 0;
    const duty = steps[cell] as number;
    const engine = steps[cell + 1] as number;
    const smSteps = steps[cell + 2] as number;
    const tensorSteps = steps[cell + 3] as number;
    const dramSteps = steps[cell + 4] as number;
    const video = steps[cell + 5] as number;
    const mayBeStuck = duty <= 0 || smSteps <= 0 || engine === 0;
    if (mayBeStuck || (engine > 0 && duty / STEPS > engine / STEPS + SPOT_ERROR)) {
      values[work + at] = Number.NaN;
      continue;
    }

    const presentSteps = higher(higher(duty, engine), higher(smSteps, video));
    const present = presentSteps / STEPS;
    // A counter without a reading is below 0, and so is never the highest.
    const done = Math.max(smSteps / STEPS / GOOD_SM, dramSteps / STEPS / GOOD_DRAM, video / STEPS);
    values[work + at] = higher(presentSteps, higher(tensorSteps, dramSteps)) / STEPS;
    values[efficiency + at] = Math.min(present, done);
    values[busy + at] = values[presence + at] = present;
    values[sm + at] = smSteps / STEPS;
    values[tensor + at] = tensorSteps < 0 ? Number.NaN : tensorSteps / STEPS;
    values[dram + at] = dramSteps < 0 ? Number.NaN : dramSteps / STEPS;
    values[profilingStuck + at] = values[presenceStuck + at] = values[LOOKED_BACK + at] = 0;
  }
}
