import { insert } from '../../util/statistics.js';
import { DutySlots } from './recent-duty.js';

const PAGE_LENGTH = 64 * 1024;

/** The cells of `page` from `start` to `end`. A typed array for them would take 96 bytes more. */
export interface Part {
  page: Uint16Array;
  start: number;
  end: number;
}

/**
 * Hands out parts of large typed arrays. An array of its own would cost each device a few hundred bytes more, and give
 * the garbage collector one more buffer to track. It also keeps a node's devices next to each other in memory.
 */
export class ArrayPool {
  private page = new Uint16Array(0);
  private used = 0;
  /** The parts that were given back, by their length. */
  private readonly spare = new Map<number, Part[]>();

  /** It is filled with zeros. */
  take(length: number): Part {
    const spare = this.spare.get(length)?.pop();
    spare?.page.fill(0, spare.start, spare.end);
    if (spare) return spare;
    if (this.used + length > this.page.length) {
      this.page = new Uint16Array(Math.max(PAGE_LENGTH, length));
      this.used = 0;
    }
    this.used += length;
    return { page: this.page, start: this.used - length, end: this.used };
  }

  /** The caller must not use the part again. */
  giveBack(part: Part): void {
    const length = part.end - part.start;
    (this.spare.get(length) ?? insert(this.spare, length, [])).push(part);
  }
}

/** Where one fleet keeps its devices' readings. */
export class ReadingPools {
  readonly tracks = new ArrayPool();
  readonly recentDuty = new DutySlots();
}
