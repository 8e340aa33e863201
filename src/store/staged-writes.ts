import type { Change, Lease, Records } from './store.js';

/** A store takes a few milliseconds over this much, and every read waits meanwhile. */
const BATCH_BYTES = 256 << 10;

/** Writes records a little at a time, for data that nothing reads until a later commit names it. */
export class StagedWrites {
  private batch: Change[] = [];
  private bytes = 0;

  constructor(
    private readonly records: Records,
    private readonly lease?: Lease,
  ) {}

  /** All that was added has been written. */
  get isEmpty(): boolean {
    return this.batch.length === 0;
  }

  async add(change: Change): Promise<void> {
    this.batch.push(change);
    this.bytes += change.value?.length ?? 0;
    if (this.bytes >= BATCH_BYTES) await this.records.commit(this.takeRest(), this.lease);
  }

  /** What has not been written yet, for that later commit. */
  takeRest(): Change[] {
    this.bytes = 0;
    return this.batch.splice(0);
  }
}
