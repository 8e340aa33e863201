import { unknowns } from '../../util/statistics.js';

export const SLOT_SECONDS = 15;
export const RECENT_SLOTS = 64;

/** The slots of a fleet's devices in one array. Each is the duty in percent plus one, or 0 for no reading. */
export class DutySlots {
  all = new Uint8Array(RECENT_SLOTS);
  private used = 0;
  readonly spare: number[] = [];

  /** Where a device's empty slots begin. */
  take(): number {
    const start = this.spare.pop() ?? this.used;
    if (start === this.used) this.used += RECENT_SLOTS;
    if (this.used > this.all.length) {
      const full = this.all;
      this.all = new Uint8Array(2 * full.length);
      this.all.set(full);
    }
    this.all.fill(0, start, start + RECENT_SLOTS);
    return start;
  }
}

/**
 * A device's duty in each quarter minute of the last 16 minutes. GPUs that take turns every few seconds look alike in
 * one-minute means. It is not stored, so after a restart only those means are judged until it has filled again.
 */
export class RecentDuty {
  private latest = 0;
  private readonly start: number;

  constructor(private readonly slots = new DutySlots()) {
    this.start = slots.take();
  }

  /** Gives its slots back. It must not be used again. */
  release(): void {
    this.slots.spare.push(this.start);
  }

  /** Sets each slot that ends within the seconds `from` to `to`. */
  add(from: number, to: number, duty: number): void {
    const [first, last] = [Math.floor(from / SLOT_SECONDS), Math.floor(to / SLOT_SECONDS) - 1];
    for (let slot = Math.max(this.latest, last - RECENT_SLOTS) + 1; slot < first; slot++)
      this.slots.all[this.start + (slot % RECENT_SLOTS)] = 0;
    this.latest = Math.max(this.latest, last);
    for (let slot = Math.max(first, this.latest - RECENT_SLOTS + 1); slot <= last; slot++)
      this.slots.all[this.start + (slot % RECENT_SLOTS)] = 1 + Math.round(100 * duty);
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
    const code =
      slot <= this.latest && slot > this.latest - RECENT_SLOTS && this.slots.all[this.start + (slot % RECENT_SLOTS)];
    return code ? (code - 1) / 100 : Number.NaN;
  }
}
