import type { Device } from './device.js';
import { signalId } from './signals.js';

const READ = Uint8Array.from(
  ['duty', 'engineActive', 'smActive', 'tensorActive', 'dramActive', 'videoActive', 'powerWatts'] as const,
  signalId,
);

/** The SM activity that NVIDIA calls good use of a GPU. */
export const GOOD_SM = 0.8;
/** The DRAM activity that real workloads reach when memory bandwidth is their limit. */
export const GOOD_DRAM = 0.6;
/** Below this a GPU shows no work: monitoring and a heartbeat kernel stay under it. */
export const IDLE_LEVEL = 0.02;

/** A counter at exactly 0 is stuck when another shows this much. Even the tiniest kernels leave a trace in the SMs. */
const CLEAR_LOAD = 0.1;
const TRACE = 0.001;
/** Small cards draw half their limit with a model loaded and nothing running. */
const WORKING_POWER = 0.65;
/** Larger cards idle well below this many watts plus this share of their limit. */
const IDLE_POWER = { watts: 70, share: 0.3 };
const LARGEST_LIMIT_WATTS = 1000;

// An exporter's duty is a spot reading, so a bursty job reads 0 in some minutes and 1 in others.
const DUTY = signalId('duty');
const ENGINE = signalId('engineActive');
export const SPOT_ERROR = 0.1;
/** For how many minutes a duty of 0 may be chance. Under load, a stuck counter cannot fill a window in that time. */
const CHANCE_MINUTES = { underLoad: 5, underLightLoad: 20 };
const LIGHT_LOAD = 0.25;

/** One device's minute, from the signals that can be trusted. NaN is unknown. */
export class Activity {
  /** The share of time with a kernel running; known only with duty or engine activity. */
  presence = Number.NaN;
  /** The highest sign of work from any counter. */
  work = Number.NaN;
  /** `busy` and `efficiency` of the waste metric. */
  busy = Number.NaN;
  efficiency = Number.NaN;
  sm = Number.NaN;
  tensor = Number.NaN;
  dram = Number.NaN;
  /** The profiling counters read exactly 0 under load. */
  profilingStuck = false;
  /** Duty or engine activity reads exactly 0 under load. */
  presenceStuck = false;
  /** It stays so for as long as the device has its readings of this many minutes before. */
  lookedBack = 0;
}

/** The larger of two readings, ignoring one that is unknown. */
export const larger = (a: number, b: number): number => (a >= b || Number.isNaN(b) ? a : b);

const unlessStuck = (value: number, stuck: boolean): number => (stuck && value === 0 ? Number.NaN : value);

/** The draw that no idle card of this kind reaches. A power cap does not lower what a card draws at rest. */
function workingWatts({ powerLimitWatts, card }: Device): number {
  const limit = powerLimitWatts || LARGEST_LIMIT_WATTS;
  const aboveIdle = IDLE_POWER.watts + IDLE_POWER.share * Math.max(limit, card?.powerLimitWatts ?? 0);
  return Math.min(WORKING_POWER * limit, aboveIdle);
}

type MinuteTest = (device: Device, minute: number) => boolean;

const hadDuty: MinuteTest = (device, minute) => device.read(DUTY, minute) >= TRACE;
/** Copies between host and GPU also lift duty above engine activity, but only a spot reading falls below it. */
const dutyReadLow: MinuteTest = (device, minute) =>
  device.read(DUTY, minute) <= device.read(ENGINE, minute) - SPOT_ERROR;

function wasLately(device: Device, minute: number, minutes: number, test: MinuteTest): boolean {
  for (let back = 1; back <= minutes; back++) {
    if (!test(device, minute - back)) continue;
    activity.lookedBack = back;
    return true;
  }
  // Where one sender's reading is lost, another's may show.
  if (device.tracks.length > 1) activity.lookedBack = minutes;
  return false;
}

/** The minute's share of time with a kernel running, where duty shows itself to be a spot reading. Otherwise NaN. */
function despiteSpotDuty(device: Device, minute: number, duty: number, engine: number, load: number): number {
  if (engine > 0) {
    const readsHigh = duty > engine + SPOT_ERROR;
    const wasLow = readsHigh && wasLately(device, minute, CHANCE_MINUTES.underLightLoad, dutyReadLow);
    return wasLow ? engine : Number.NaN;
  }
  if (duty !== 0 || !(load >= IDLE_LEVEL)) return Number.NaN;
  const minutes = load < LIGHT_LOAD ? CHANCE_MINUTES.underLightLoad : CHANCE_MINUTES.underLoad;
  return wasLately(device, minute, minutes, hadDuty) ? 0 : Number.NaN;
}

// These are reused to avoid garbage, because `readActivity` runs for every device and minute.
const activity = new Activity();
const readings = new Float64Array(READ.length);

/** Combines a device's counters for one minute, leaving out stuck ones. The next call overwrites the result. */
export function readActivity(device: Device, minute: number): Readonly<Activity> {
  device.readInto(readings, READ, minute);
  const duty = readings[0] as number;
  const engine = readings[1] as number;
  const sm = readings[2] as number;
  const tensor = readings[3] as number;
  const dram = readings[4] as number;
  const video = readings[5] as number;
  const power = readings[6] as number;

  const profiled = larger(sm, larger(tensor, dram));
  const counted = larger(larger(duty, engine), profiled);
  // Power is measured for the entire card, so it says nothing about one MIG instance.
  const isPowerNeeded = !(counted >= CLEAR_LOAD) || Number.isNaN(sm);
  const drawing = isPowerNeeded && device.info.gpuInstance === undefined && power >= workingWatts(device);
  const loaded = counted >= CLEAR_LOAD || (drawing && !(video > 0));
  // A kernel may work wholly in its caches. Engine activity is a profiling counter too, and shows that they still count.
  const profilingStuck = Number.isNaN(sm) ? drawing && dram === 0 && !(engine > 0) : loaded && sm === 0;
  const kernelsRan = loaded || sm >= IDLE_LEVEL;
  const trusted = larger(unlessStuck(duty, kernelsRan), unlessStuck(engine, kernelsRan));

  activity.lookedBack = 0;
  activity.profilingStuck = profilingStuck;
  activity.presenceStuck = kernelsRan && (duty === 0 || engine === 0);
  activity.sm = unlessStuck(sm, profilingStuck);
  activity.tensor = unlessStuck(tensor, profilingStuck);
  activity.dram = unlessStuck(dram, profilingStuck);
  const atLeast = larger(activity.sm, video);
  const present = Number.isNaN(trusted) ? trusted : larger(trusted, atLeast);
  const steadied = despiteSpotDuty(device, minute, duty, engine, counted);
  activity.presence = Number.isNaN(steadied) ? present : larger(steadied, atLeast);
  // Quiet tensor cores or video engines alone do not show that the GPU is idle: much work never uses them.
  const seesAllWork = !Number.isNaN(larger(larger(duty, engine), larger(sm, dram)));
  const isShown = seesAllWork ? !(loaded && counted === 0) : counted >= IDLE_LEVEL;
  activity.work = isShown ? larger(counted, video) : Number.NaN;

  const shownBusy = Number.isNaN(activity.work) ? Number.NaN : Number(activity.work >= TRACE);
  activity.busy = Number.isNaN(trusted) ? shownBusy : present;
  const done = larger(larger(activity.sm / GOOD_SM, activity.dram / GOOD_DRAM), video);
  activity.efficiency = Number.isNaN(activity.sm) ? activity.busy : Math.min(activity.busy, done);
  return activity;
}
