// Prometheus stores about 120 samples in a chunk: each time as the change in the gap before it, and each value as the
// bits in which it differs from the last. tsdb/docs/format/chunks.md in its source describes the format.

/** The width of a change in the gap, by the number of 1 bits before it, less one. */
const GAP_BITS = [14, 17, 20];
/** The exponent of NaN and of the infinities, in the high half of a double. */
const NOT_FINITE = 0x7ff00000;
/** More than one sample can take. */
const SPARE_BYTES = 32;

/** The samples of one series as they are decoded: times in seconds and values, in turn. */
export class SampleList {
  private samples = new Float64Array(2 ** 16);
  /** The same memory, in which a value's bits are written as two little-endian halves. */
  private halves = new Int32Array(this.samples.buffer);
  private readonly bits = new BitReader();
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
    const { bits, from, to } = this;
    bits.open(chunk);
    const count = bits.read(16);
    if (count === 0) return;
    this.makeRoom(2 * count);
    const { samples, halves } = this;
    const zigzag = bits.varint();
    let time = zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    let high = bits.read(32);
    let low = bits.read(32);
    let { end, latest } = this;
    for (let sample = 0, gap = 0, leading = 0, width = 0; sample < count; sample++) {
      if (sample > 0) {
        if (sample === 1) gap = bits.varint();
        else if (bits.read(1) === 1) gap += bits.gapChange();
        time += gap;
      }
      if (sample > 0 && bits.read(1) === 1) {
        if (bits.read(1) === 1) {
          const sizes = bits.read(11);
          leading = sizes >> 6;
          width = sizes & 63 || 64;
        }
        const inHigh = Math.min(width, 32 - leading);
        high ^= bits.read(inHigh) << (32 - leading - inHigh);
        if (width > inHigh) low ^= bits.read(width - inHigh) << (32 - width + inHigh);
      }
      if (bits.hasOverrun) throw new Error('a chunk is cut short');
      if (time < from || time > to || time <= latest || (high & NOT_FINITE) === NOT_FINITE) continue;
      latest = time;
      samples[end] = time / 1000;
      halves[2 * end + 2] = low;
      halves[2 * end + 3] = high;
      end += 2;
    }
    this.end = end;
    this.latest = latest;
  }

  private makeRoom(numbers: number): void {
    if (this.end + numbers <= this.samples.length) return;
    const own = this.samples.subarray(this.start, this.end);
    this.samples = new Float64Array(Math.max(2 ** 18, 2 * (own.length + numbers)));
    this.halves = new Int32Array(this.samples.buffer);
    this.samples.set(own);
    [this.start, this.end] = [0, own.length];
  }
}

/** Reads bits, the most significant first. */
class BitReader {
  private bytes = new Uint8Array(0);
  private view = new DataView(this.bytes.buffer);
  private position = 0;
  private length = 0;

  /** The chunk is copied to where there is room after it, so that the end is checked once for each sample. */
  open(chunk: Uint8Array): void {
    if (this.bytes.length < chunk.length + SPARE_BYTES) {
      this.bytes = new Uint8Array(2 * chunk.length + SPARE_BYTES);
      this.view = new DataView(this.bytes.buffer);
    }
    this.bytes.set(chunk);
    this.position = 0;
    this.length = 8 * chunk.length;
  }

  get hasOverrun(): boolean {
    return this.position > this.length;
  }

  /** From 1 to 32 bits. All 32 make a signed number. */
  read(count: number): number {
    const { view, position } = this;
    this.position = position + count;
    const skipped = position & 7;
    const word = (view.getInt32(position >> 3) << skipped) | (view.getUint8((position >> 3) + 4) >> (8 - skipped));
    return (word >>> (32 - count)) | 0;
  }

  varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.read(8);
      value += (byte & 127) * scale;
      if (byte < 128 || this.hasOverrun) return value;
    }
  }

  /** Call it after the first 1 bit. */
  gapChange(): number {
    let ones = 0;
    while (ones < GAP_BITS.length && this.read(1) === 1) ones++;
    const count = GAP_BITS[ones];
    if (count === undefined) return this.read(32) * 2 ** 32 + (this.read(32) >>> 0);
    const change = this.read(count);
    return change > 1 << (count - 1) ? change - (1 << count) : change;
  }
}
