import { SIGNALS, type SignalName } from '../../../engine/telemetry/signals.js';
import { highestOf, type ReadingName, SLOWDOWN_REASONS } from '../../exporters/dcgm-fields.js';
import type { SampleTable } from '../sample-table.js';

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

const cell = (column: Float64Array | undefined, place: number): number =>
  column ? (column[place] as number) : Number.NaN;

const upTo = (highest: number, value: number): number => (value >= 0 && value <= highest ? value : Number.NaN);

function deriveMemory({ columns }: SampleTable, places: readonly number[]): void {
  const [used, free] = [columns.get('memoryUsedBytes'), columns.get('memoryFreeBytes')];
  const [total, reserved] = [columns.get('memoryTotalBytes'), columns.get('memoryReservedBytes')];
  if (!total) return;
  const highest = highestOf('memoryTotalBytes');
  for (const place of places) {
    const stated = total[place] as number;
    // A logged total is preferred to the sum of used and free memory.
    let bytes = stated ? Number.NaN : cell(used, place) + cell(free, place);
    if (Number.isNaN(bytes)) bytes = stated && stated - (cell(reserved, place) || 0);
    if (used) used[place] = bytes === 0 ? Number.NaN : upTo(highest, used[place] as number);
    total[place] = upTo(highest, bytes || Number.NaN);
  }
}

function derivePower({ columns }: SampleTable, places: readonly number[]): void {
  const [watts, limit] = [columns.get('powerWatts'), columns.get('powerLimitWatts')];
  const [requested, highest] = [columns.get('requestedPowerLimitWatts'), highestOf('powerLimitWatts')];
  if (watts) for (const place of places) if (watts[place] === 0) watts[place] = Number.NaN;
  if (!limit) return;
  for (const place of places) limit[place] = upTo(highest, limit[place] || cell(requested, place) || Number.NaN);
}

/**
 * Does for the samples at `places` what `signalsOf` does for an exporter's readings. The table must have a column for
 * each signal that `signalsFrom` gives.
 */
export function deriveSignals(table: SampleTable, places: readonly number[]): void {
  const { columns } = table;
  const [duty, ratio] = [columns.get('duty'), columns.get('dutyRatio')];
  if (duty && ratio) for (const place of places) if (Number.isNaN(duty[place])) duty[place] = cell(ratio, place);
  deriveMemory(table, places);
  derivePower(table, places);

  const [share, throttled] = [columns.get('smClockShare'), columns.get('throttledShare')];
  const [clock, most, masks] = [
    columns.get('smClockHertz'),
    columns.get('maxSmClockHertz'),
    columns.get('throttleReasons'),
  ];
  if (share) {
    for (const place of places)
      if (clock?.[place] && most?.[place]) share[place] = Math.min(1, clock[place] / most[place]);
  }
  if (!throttled) return;
  for (const place of places) {
    const mask = cell(masks, place);
    if (!Number.isNaN(mask)) throttled[place] = Math.sign(mask & SLOWDOWN_REASONS);
  }
}
