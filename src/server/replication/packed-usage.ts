import type { UsageRecord } from '../../engine/usage/totals.js';
import { pack, unpack } from '../../store/table.js';

/** A large fleet's unsealed usage as of a checkpoint. It is seldom asked for, and takes a fraction of the memory packed. */
export class PackedUsage {
  private unpacked: WeakRef<UsageRecord[]> | undefined;

  private constructor(readonly slices: readonly Uint8Array[]) {}

  static async of(parts: AsyncIterable<UsageRecord[]>): Promise<PackedUsage> {
    const slices: Uint8Array[] = [];
    // The copy keeps the packer's much larger buffer from staying in memory.
    for await (const part of parts) slices.push(new Uint8Array(pack(part)));
    return new PackedUsage(slices);
  }

  records(): UsageRecord[] {
    const records = this.unpacked?.deref() ?? this.slices.flatMap((slice) => unpack<UsageRecord[]>(slice));
    this.unpacked = new WeakRef(records);
    return [...records];
  }
}
