import { unknowns } from '../../util/statistics.js';

export const SLOT_SECONDS = 15;
export const RECENT_SLOTS = 64;

/**
 * A device's duty in each quarter minute of the last 16 minutes. GPUs that take turns every few seconds look alike in
 * one-minute means. It is not stored, so after a restart only those means are judged until it has filled again.
 */
export class RecentDuty {
  private latest = 0;

  /** Each of the `slots` is the duty in percent plus one, or 0 for no reading. */
  constructor(readonly slots: Uint8Array = new Uint8Array(RECENT_SLOTS)) {}

  /** Sets each slot that ends within the seconds `from` to `to`. */
  add(from: number, to: number, duty: number): void {
    const [first, last] = [Math.floor(from / SLOT_SECONDS), Math.floor(to / SLOT_SECONDS) - 1];
    for (let slot = Math.max(this.latest, last - RECENT_SLOTS) + 1; slot < first; slot++)
      this.slots[slot % RECENT_SLOTS] = 0;
    this.latest = Math.max(this.latest, last);
    for (let slot = Math.max(first, this.latest - RECENT_SLOTS + 1); slot <= last; slot++)
      this.slots[slot % RECENT_SLOTS] = 1 + Math.round(100 * duty);
  }

  /** The duty in each slot of the `seconds` that end at `to`, oldest first. NaN is no reading. */
  before(to: number, seconds: number): number[] {
    const length = Math.floor(seconds / SLOT_SECONDS);
    const first = Math.floor(to / SLOT_SECONDS) - length;
    const duties = unknowns(length);
    for (let at = 0; at < length; at++) duties[at] = this.read(first + at);
    return duties;
  }

  private read(slot: number): number {
    const code = slot <= this.latest && slot > this.latest - RECENT_SLOTS && this.slots[slot % RECENT_SLOTS];
    return code ? (code - 1) / 100 : Number.NaN;
  }
}
