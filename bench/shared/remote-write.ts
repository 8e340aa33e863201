const SERIES_IN_REQUEST = 2000;
const SAMPLE_BYTES = 18;

function varint(value: number): Buffer {
  const bytes: number[] = [];
  for (; value >= 128; value = Math.floor(value / 128)) bytes.push((value % 128) + 128);
  return Buffer.from([...bytes, value]);
}

const field = (number: number, bytes: Buffer): Buffer =>
  Buffer.concat([varint(number * 8 + 2), varint(bytes.length), bytes]);

/** Writes series over Prometheus's remote-write protocol, with their samples at `times`. */
export class RemoteWriter {
  private readonly stamps: Buffer[];
  private readonly waiting: Buffer[] = [];

  constructor(
    private readonly url: string,
    times: readonly number[],
  ) {
    this.stamps = times.map((time) => varint(Math.round(time * 1000)));
  }

  /** `values` has one for each of the times, or a hole. */
  async write(labels: Record<string, string>, values: number[]): Promise<void> {
    if (this.waiting.length === SERIES_IN_REQUEST) await this.flush();
    this.waiting.push(this.timeSeries(labels, values));
  }

  /** Posts the waiting series, as a Snappy block that holds one uncompressed literal. */
  async flush(): Promise<void> {
    const message = Buffer.concat(this.waiting.splice(0));
    const literal = Buffer.from([63 << 2, 0, 0, 0, 0]);
    literal.writeUInt32LE(message.length - 1, 1);
    const response = await fetch(this.url, {
      method: 'POST',
      body: Buffer.concat([varint(message.length), literal, message]),
    });
    if (!response.ok) throw new Error(`${this.url}: ${response.status} ${await response.text()}`);
  }

  private timeSeries(labels: Record<string, string>, values: number[]): Buffer {
    const pairs = Object.entries(labels).sort(([a], [b]) => (a < b ? -1 : 1));
    const encoded = pairs.map((pair) =>
      field(1, Buffer.concat(pair.map((text, at) => field(at + 1, Buffer.from(text))))),
    );
    const samples = Buffer.alloc(values.length * SAMPLE_BYTES);
    let at = 0;
    values.forEach((value, step) => {
      samples.set([0x12, SAMPLE_BYTES - 2, 0x09], at);
      samples[samples.writeDoubleLE(value, at + 3)] = 0x10;
      samples.set(this.stamps[step] as Buffer, at + 12);
      at += SAMPLE_BYTES;
    });
    return field(1, Buffer.concat([...encoded, samples.subarray(0, at)]));
  }
}
