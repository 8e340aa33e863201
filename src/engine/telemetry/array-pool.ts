import { insert } from '../../util/statistics.js';

const PAGE_LENGTH = 64 * 1024;

/**
 * Hands out parts of large typed arrays. An array of its own would cost each device a few hundred bytes more, and give
 * the garbage collector one more buffer to track. It also keeps a node's devices next to each other in memory.
 */
export class ArrayPool<T extends Uint8Array | Uint16Array> {
  private page: T;
  private used = 0;
  /** The parts that were given back, by their length. */
  private readonly spare = new Map<number, T[]>();

  constructor(private readonly arrayType: new (length: number) => T) {
    this.page = new arrayType(0);
  }

  /** It is filled with zeros. */
  take(length: number): T {
    const spare = this.spare.get(length)?.pop();
    if (spare) return spare.fill(0) as T;
    if (this.used + length > this.page.length) {
      this.page = new this.arrayType(Math.max(PAGE_LENGTH, length));
      this.used = 0;
    }
    this.used += length;
    return this.page.subarray(this.used - length, this.used) as T;
  }

  /** The caller must not use the part again. */
  giveBack(part: T): void {
    (this.spare.get(part.length) ?? insert(this.spare, part.length, [])).push(part);
  }
}

/** Where one fleet keeps its devices' readings. */
export class ReadingPools {
  readonly tracks = new ArrayPool<Uint16Array>(Uint16Array);
  readonly recentDuty = new ArrayPool<Uint8Array>(Uint8Array);
}
