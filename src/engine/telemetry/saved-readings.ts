import type { Fleet, FleetNode } from './fleet.js';
import { TRACK_MINUTES, type Track } from './track.js';

// The last hour's readings are most of a snapshot, and only a few minutes of them change between two checkpoints. So
// they are saved by time and not by device. Most blocks then have the same bytes as before, and are not written again.

const NODES_IN_BLOCK = 64;
const ROWS_IN_BLOCK = 6;

/** The rows `from` to `to` of each track on some nodes, one track after another. */
export interface SavedReadings {
  /** Their keys. */
  nodes: string[];
  from: number;
  to: number;
  cells: Uint16Array;
}

function tracksOn(nodes: readonly FleetNode[]): Track[] {
  const tracks: Track[] = [];
  for (const { devices } of nodes) for (const device of devices) tracks.push(...device.tracks);
  return tracks;
}

/** Each block's cells are overwritten by the next one's. */
export function* saveReadings(fleet: Fleet): Iterable<SavedReadings> {
  const all = [...fleet.nodes.values()];
  let cells = new Uint16Array(0);
  for (let first = 0; first < all.length; first += NODES_IN_BLOCK) {
    const nodes = all.slice(first, first + NODES_IN_BLOCK);
    const keys = nodes.map(({ key }) => key);
    const tracks = tracksOn(nodes);
    const length = tracks.reduce((total, track) => total + track.rows(0, ROWS_IN_BLOCK).length, 0);
    if (cells.length < length) cells = new Uint16Array(length);
    for (let from = 0; from < TRACK_MINUTES; from += ROWS_IN_BLOCK) {
      const to = Math.min(TRACK_MINUTES, from + ROWS_IN_BLOCK);
      let filled = 0;
      for (const track of tracks) {
        const rows = track.rows(from, to);
        cells.set(rows, filled);
        filled += rows.length;
      }
      yield { nodes: keys, from, to, cells: cells.subarray(0, filled) };
    }
  }
}

export function restoreReadings(fleet: Fleet, { nodes, from, to, cells }: SavedReadings): void {
  let taken = 0;
  for (const track of tracksOn(nodes.map((key) => fleet.nodes.get(key) as FleetNode))) {
    const rows = track.rows(from, to);
    rows.set(cells.subarray(taken, taken + rows.length));
    taken += rows.length;
  }
}
