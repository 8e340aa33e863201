// Prometheus stores about 120 samples in a chunk: each time as the change in the gap before it, and each value as the
// bits in which it differs from the last. tsdb/docs/format/chunks.md in its source describes the format.

/** The width of a change in the gap, by the number of 1 bits before it. */
const GAP_BITS = [0, 14, 17, 20];

/** The samples of one series as they are decoded: times in seconds and values, in turn. */
export class SampleList {
  private samples = new Float64Array(2 ** 16);
  private start = 0;
  private end = 0;
  private latest = Number.NEGATIVE_INFINITY;

  /** Only samples from `from` to `to`, in milliseconds, are kept. */
  constructor(
    private readonly from: number,
    private readonly to: number,
  ) {}

  /** Ends a series. Many share one buffer, since making one costs as much as decoding a chunk. */
  take(): Float64Array {
    const samples = this.samples.subarray(this.start, this.end);
    this.start = this.end;
    this.latest = Number.NEGATIVE_INFINITY;
    return samples;
  }

  /** Adds a chunk's samples, without the NaN that marks the end of a series. Throws if the chunk is cut short. */
  addChunk(chunk: Uint8Array): void {
    const bits = new BitReader(chunk);
    const count = bits.read(16);
    this.makeRoom(2 * count);
    let [time, gap, high, low, leading, width] = [0, 0, 0, 0, 0, 0];
    for (let sample = 0; sample < count; sample++) {
      if (sample === 0) {
        const zigzag = bits.varint();
        time = zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
        high = bits.read(32) | 0;
        low = bits.read(32) | 0;
      } else {
        gap += sample === 1 ? bits.varint() : bits.gapChange();
        time += gap;
        if (bits.bit() === 1) {
          if (bits.bit() === 1) {
            leading = bits.read(5);
            width = bits.read(6) || 64;
          }
          const inHigh = Math.min(width, 32 - leading);
          high ^= bits.read(inHigh) << (32 - leading - inHigh);
          if (width > inHigh) low ^= bits.read(width - inHigh) << (32 - width + inHigh);
        }
      }
      DOUBLE.setInt32(0, high);
      DOUBLE.setInt32(4, low);
      const value = DOUBLE.getFloat64(0);
      if (time < this.from || time > this.to || time <= this.latest || !Number.isFinite(value)) continue;
      this.latest = time;
      this.samples[this.end++] = time / 1000;
      this.samples[this.end++] = value;
    }
    if (bits.hasOverrun) throw new Error('a chunk is cut short');
  }

  private makeRoom(numbers: number): void {
    if (this.end + numbers <= this.samples.length) return;
    const own = this.samples.subarray(this.start, this.end);
    this.samples = new Float64Array(Math.max(2 ** 18, 2 * (own.length + numbers)));
    this.samples.set(own);
    [this.start, this.end] = [0, own.length];
  }
}

const DOUBLE = new DataView(new ArrayBuffer(8));

/** Reads bits, the most significant first. Those past the end are 0. */
class BitReader {
  private position = 0;

  constructor(private readonly bytes: Uint8Array) {}

  get hasOverrun(): boolean {
    return this.position > 8 * this.bytes.length;
  }

  bit(): number {
    const at = this.position++;
    return (this.byte(at >> 3) >> (7 - (at & 7))) & 1;
  }

  /** From 1 to 32 bits, as an unsigned number. */
  read(count: number): number {
    const at = this.position >> 3;
    const skipped = this.position & 7;
    this.position += count;
    const word = (this.byte(at) << 24) | (this.byte(at + 1) << 16) | (this.byte(at + 2) << 8) | this.byte(at + 3);
    return ((word << skipped) | (this.byte(at + 4) >> (8 - skipped))) >>> (32 - count);
  }

  varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.read(8);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  gapChange(): number {
    let ones = 0;
    while (ones < GAP_BITS.length && this.bit() === 1) ones++;
    if (ones === 0) return 0;
    const count = GAP_BITS[ones];
    if (count === undefined) return (this.read(32) | 0) * 2 ** 32 + this.read(32);
    const change = this.read(count);
    return change > 1 << (count - 1) ? change - (1 << count) : change;
  }

  private byte(at: number): number {
    return at < this.bytes.length ? (this.bytes[at] as number) : 0;
  }
}
