import { insert } from '../../util/statistics.js';
import { DutySlots } from './recent-duty.js';

const PAGE_LENGTH = 64 * 1024;

/**
 * Hands out parts of large typed arrays. An array of its own would cost each device a few hundred bytes more, and give
 * the garbage collector one more buffer to track. It also keeps a node's devices next to each other in memory.
 */
export class ArrayPool {
  private page = new Uint16Array(0);
  private used = 0;
  /** The parts that were given back, by their length. */
  private readonly spare = new Map<number, Uint16Array[]>();

  /** It is filled with zeros. */
  take(length: number): Uint16Array {
    const spare = this.spare.get(length)?.pop();
    if (spare) return spare.fill(0);
    if (this.used + length > this.page.length) {
      this.page = new Uint16Array(Math.max(PAGE_LENGTH, length));
      this.used = 0;
    }
    this.used += length;
    return this.page.subarray(this.used - length, this.used);
  }

  /** The caller must not use the part again. */
  giveBack(part: Uint16Array): void {
    (this.spare.get(part.length) ?? insert(this.spare, part.length, [])).push(part);
  }
}

/** Where one fleet keeps its devices' readings. */
export class ReadingPools {
  readonly tracks = new ArrayPool();
  readonly recentDuty = new DutySlots();
}
