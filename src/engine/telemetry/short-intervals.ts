import type { Device } from './device.js';
import type { ReportReadings } from './readings.js';
import { SLOT_SECONDS } from './recent-duty.js';
import { SIGNAL_NAMES, signalId } from './signals.js';
import type { Track } from './track.js';

const MEMORY_TOTAL = signalId('memoryTotalBytes');
const sums = new Uint32Array(SIGNAL_NAMES.length);

/**
 * A log has an interval for each second, and recording each would take longer than reading it. So this records as one
 * the intervals from `first` on that lie in the same quarter minute, all but the last, whose own duty and length count.
 * The device ends up exactly as it would have. Returns the first interval that is left to record.
 */
export function recordShortIntervals(
  device: Device,
  track: Track,
  readings: ReportReadings,
  row: number,
  bounds: readonly number[],
  first: number,
): number {
  const from = bounds[first] as number;
  const slotEnd = (Math.floor(from / SLOT_SECONDS) + 1) * SLOT_SECONDS;
  let last = first;
  while (last + 2 < bounds.length && (bounds[last + 1] as number) < slotEnd) last++;
  const to = bounds[last] as number;
  // A second that was seen before must not count again, and only the track knows which those are.
  if (last - first < 2 || from === to || from < device.info.lastSeenAt) return first;
  const latest = readings.sumOf(row, bounds, first, last, sums);
  // A card is told by its first memory size, and not by the latest.
  if (!latest || (!device.info.memoryTotalBytes && !Number.isNaN(latest[MEMORY_TOTAL]))) return first;
  device.record(track, from, to, latest, sums);
  return last;
}
