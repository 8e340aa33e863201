import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import { TOTALS_FIELDS, type UsageRecord } from '../../engine/usage/totals.js';
import { totalsAt } from '../../reporting/ledger/rollups/totals-view.js';
import { pack, unpack } from '../../store/table.js';

/** The records' totals are one array, since unpacking each number by itself would fill the heap with boxed ones. */
type Slice = [records: Omit<UsageRecord, 'totals'>[], sums: Float64Array];

const WIDTH = TOTALS_FIELDS.length;

export function packUsage(records: readonly UsageRecord[]): Uint8Array {
  const sums = new Float64Array(records.length * WIDTH);
  let cell = 0;
  for (const { totals } of records) for (const field of TOTALS_FIELDS) sums[cell++] = totals[field];
  const packed = pack([records.map(({ totals: _, ...labels }) => labels), sums] satisfies Slice);
  // The copy keeps zlib's larger buffer from staying in memory.
  return new Uint8Array(deflateRawSync(packed, { level: constants.Z_BEST_SPEED }));
}

/** The records' totals can only be read. */
export function unpackUsage(slice: Uint8Array): UsageRecord[] {
  const [records, sums] = unpack<Slice>(inflateRawSync(slice));
  return records.map(({ hour, cluster, model, nodeType, use, job, cause, during }, at) => {
    return { hour, cluster, model, nodeType, use, job, cause, during, totals: totalsAt(sums, at, WIDTH) };
  });
}

/** A large fleet's unsealed usage as of a checkpoint. It takes a fraction of the memory until it is asked for. */
export class PackedUsage {
  private unpacked: readonly UsageRecord[] | undefined;

  private constructor(readonly slices: readonly Uint8Array[]) {}

  static async of(parts: AsyncIterable<UsageRecord[]>): Promise<PackedUsage> {
    const slices: Uint8Array[] = [];
    for await (const part of parts) slices.push(packUsage(part));
    return new PackedUsage(slices);
  }

  records(): readonly UsageRecord[] {
    this.unpacked ??= this.slices.flatMap(unpackUsage);
    return this.unpacked;
  }
}
