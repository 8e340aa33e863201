import { SIGNAL_NAMES, SIGNALS, type SignalName } from '../../../engine/telemetry/signals.js';
import { type ReadingName, SLOWDOWN_REASONS } from '../../exporters/dcgm-fields.js';

// A long log has millions of rows, so their readings are kept in arrays and not under names. NaN is no reading.

const READINGS: readonly ReadingName[] = [
  ...SIGNAL_NAMES,
  'dutyRatio',
  'dieDuty',
  'memoryFreeBytes',
  'memoryReservedBytes',
  'requestedPowerLimitWatts',
  'smClockHertz',
  'maxSmClockHertz',
  'throttleReasons',
  'lastXid',
];

/** Each reading's place in a row's readings. A signal's place is its id. */
export const PLACE = Object.fromEntries(READINGS.map((name, place) => [name, place])) as Record<ReadingName, number>;

export const noReadings = (): Float64Array => new Float64Array(READINGS.length).fill(Number.NaN);

/** The signals that can come of other readings, each with those that it needs. */
const DERIVED: [SignalName, ...ReadingName[]][] = [
  ['duty', 'dutyRatio'],
  ['memoryTotalBytes', 'memoryUsedBytes', 'memoryFreeBytes'],
  ['powerLimitWatts', 'requestedPowerLimitWatts'],
  ['smClockShare', 'smClockHertz', 'maxSmClockHertz'],
  ['throttledShare', 'throttleReasons'],
];

/** The signals that rows with these readings can have. */
export function signalsFrom(readings: readonly ReadingName[]): SignalName[] {
  const derived = DERIVED.filter(([, ...needs]) => needs.every((need) => readings.includes(need)));
  const names = new Set([...readings, ...derived.map(([signal]) => signal)]);
  return [...names].filter((name): name is SignalName => name in SIGNALS);
}

const { duty, dutyRatio, memoryUsedBytes, memoryFreeBytes, memoryTotalBytes, memoryReservedBytes } = PLACE;
const { powerWatts, powerLimitWatts, requestedPowerLimitWatts } = PLACE;
const { smClockShare, smClockHertz, maxSmClockHertz, throttledShare, throttleReasons } = PLACE;

const possible = (value: number, max: number): number => (value >= 0 && value <= max ? value : Number.NaN);

/** Does in place what `signalsOf` does for an exporter's readings. */
export function deriveSignals(readings: Float64Array): void {
  const of = (place: number): number => readings[place] as number;
  if (Number.isNaN(of(duty))) readings[duty] = of(dutyRatio);

  const stated = of(memoryTotalBytes) === 0 ? 0 : of(memoryTotalBytes) - (of(memoryReservedBytes) || 0);
  const usedAndFree = of(memoryUsedBytes) + of(memoryFreeBytes);
  const total = Number.isNaN(usedAndFree) ? stated : usedAndFree;
  readings[memoryUsedBytes] = total === 0 ? Number.NaN : possible(of(memoryUsedBytes), SIGNALS.memoryUsedBytes.max);
  readings[memoryTotalBytes] = possible(total || Number.NaN, SIGNALS.memoryTotalBytes.max);

  readings[powerWatts] ||= Number.NaN;
  const limit = of(powerLimitWatts) || of(requestedPowerLimitWatts) || Number.NaN;
  readings[powerLimitWatts] = possible(limit, SIGNALS.powerLimitWatts.max);

  readings[smClockShare] = Math.min(1, (of(smClockHertz) || Number.NaN) / (of(maxSmClockHertz) || Number.NaN));
  const reasons = of(throttleReasons);
  readings[throttledShare] = Number.isNaN(reasons) ? reasons : Math.sign(reasons & SLOWDOWN_REASONS);
}
