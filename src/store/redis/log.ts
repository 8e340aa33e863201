import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import type { LogEntry, LogPosition } from '../store.js';
import { pack, unpack } from '../table.js';

// Redis holds the log in memory. Entries that share a flush are compressed together, as one item of its stream.

const BUNDLE = { bytes: 256 << 10, entries: 1000 };
/** Stands for the index of a bundle's last entry, so that a reader who has that one does not fetch the bundle again. */
const LAST = '9999';

export interface Bundle {
  count: number;
  bytes: Buffer;
}

export function bundlesOf(values: readonly Uint8Array[]): Bundle[] {
  const groups: Uint8Array[][] = [];
  let bytes = 0;
  for (const value of values) {
    const open = groups.at(-1);
    bytes += value.length;
    if (open && open.length < BUNDLE.entries && bytes <= BUNDLE.bytes) {
      open.push(value);
    } else {
      groups.push([value]);
      bytes = value.length;
    }
  }
  // A bundle takes a few milliseconds at most, and handing it to another thread would cost more CPU time and memory.
  return groups.map((group) => ({
    count: group.length,
    bytes: deflateRawSync(pack(group), { level: constants.Z_BEST_SPEED }),
  }));
}

/** A stream's ids are two numbers, which sort as text only when padded. */
export function positionsIn(id: Buffer, count: number): LogPosition[] {
  const padded = id.toString().replace(/\d+/g, (digits) => digits.padStart(16, '0'));
  const indexOf = (at: number): string => (at === count - 1 ? LAST : String(at).padStart(LAST.length, '0'));
  return Array.from({ length: count }, (_, at) => `${padded}-${indexOf(at)}`);
}

export function entriesIn(id: Buffer, bundle: Buffer): LogEntry[] {
  const values = unpack<Uint8Array[]>(inflateRawSync(bundle));
  return positionsIn(id, values.length).map((position, at) => ({ position, value: values[at] as Uint8Array }));
}

/** The id of the first bundle that can hold entries after `position`. */
export function firstIdAfter(position: LogPosition): string {
  const [time, sequence, index] = position.split('-');
  return `${Number(time)}-${Number(sequence) + (index === LAST ? 1 : 0)}`;
}
