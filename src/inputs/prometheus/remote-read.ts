import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { MATCH_OPERATORS, type Matcher } from './selector.js';

// The messages of Prometheus's remote-read protocol, prompb/remote.proto. The server sends its chunks as it stores
// them, where for a query it would write each sample as text and compress that, which is most of the time of a read.

export const READ_HEADERS = {
  'content-type': 'application/x-protobuf',
  'content-encoding': 'snappy',
  'accept-encoding': 'identity',
  'x-prometheus-remote-read-version': '0.1.0',
};
export const STREAMED_CHUNKS = 'application/x-streamed-protobuf';

const STREAMED_XOR_CHUNKS = 1;
const ENCODINGS = { xor: 1, histograms: [2, 3] };
const CHECKSUM_BYTES = 4;

/** From and to, in milliseconds. Both ends are included. */
export type Milliseconds = readonly [from: number, to: number];

export interface StoredSeries {
  metric: Record<string, string>;
  /**
   * `CHUNK_NUMBERS` for each chunk of about 120 samples: the times of the first and the last in milliseconds, and where
   * its bytes begin and end in the answer. Objects for them would be most of what the garbage collector goes through.
   */
  chunks: number[];
}

export const CHUNK_NUMBERS = 4;

/** A ReadRequest, as a Snappy block that holds one uncompressed literal. */
export function readRequest(matchers: readonly Matcher[], [from, to]: Milliseconds): Buffer {
  const writer = new BinaryWriter().tag(1, WireType.LengthDelimited).fork();
  writer.tag(1, WireType.Varint).int64(from).tag(2, WireType.Varint).int64(to);
  for (const [label, operator, value] of matchers) {
    writer.tag(3, WireType.LengthDelimited).fork().tag(1, WireType.Varint).uint32(MATCH_OPERATORS.indexOf(operator));
    writer.tag(2, WireType.LengthDelimited).string(label).tag(3, WireType.LengthDelimited).string(value).join();
  }
  const message = writer.join().tag(2, WireType.Varint).uint32(STREAMED_XOR_CHUNKS).finish();
  const literal = Buffer.from([63 << 2, 0, 0, 0, 0]);
  literal.writeUInt32LE(message.length - 1, 1);
  return Buffer.concat([new BinaryWriter().uint32(message.length).finish(), literal, message]);
}

/** Reads the next message, which begins with its length. `read` gets each field's number, and is false to skip it. */
function eachField(reader: BinaryReader, read: (field: number) => boolean, skipped = 0): void {
  const length = reader.uint32();
  reader.pos += skipped;
  const end = reader.pos + length;
  while (reader.pos < end) {
    const [field, type] = reader.tag();
    if (!read(field)) reader.skip(type);
  }
  if (reader.pos !== end) throw new Error('a message has the wrong length');
}

class FrameReader {
  readonly series: StoredSeries[] = [];
  private readonly reader: BinaryReader;
  /** Where the labels of the last series are. A long series comes in several frames. */
  private open: { start: number; end: number } | undefined;
  /** The labels of the series before, which mostly has the same ones. Decoding text costs more than comparing it. */
  private readonly before: { start: number; end: number; name: string; value: string }[] = [];

  constructor(
    private readonly body: Buffer,
    private readonly external: ReadonlyMap<string, string>,
  ) {
    this.reader = new BinaryReader(body);
    const inFrame = (field: number): boolean => field === 1 && this.readSeries();
    while (this.reader.pos < body.length) eachField(this.reader, inFrame, CHECKSUM_BYTES);
  }

  private readSeries(): true {
    const { reader } = this;
    const metric: Record<string, string> = {};
    const labels = { start: reader.pos, end: reader.pos };
    let count = 0;
    eachField(reader, (field) => {
      if (field === 1) {
        if (count === 0) labels.start = reader.pos;
        const { name, value } = this.readLabel(count++);
        if (this.external.get(name) !== value) metric[name] = value;
        labels.end = reader.pos;
      } else if (field === 2) {
        if (this.open !== labels && !this.isSame(this.open, labels)) this.series.push({ metric, chunks: [] });
        this.open = labels;
        this.readChunk();
      }
      return field <= 2;
    });
    return true;
  }

  private readLabel(place: number): { name: string; value: string } {
    const { reader } = this;
    const start = reader.pos;
    const length = reader.uint32();
    reader.pos += length;
    const label = { start, end: reader.pos, name: '', value: '' };
    const before = this.before[place];
    if (before && this.isSame(before, label)) return before;
    reader.pos = start;
    eachField(reader, (field) => {
      if (field <= 2) label[field === 1 ? 'name' : 'value'] = reader.string();
      return field <= 2;
    });
    this.before[place] = label;
    return label;
  }

  private readChunk(): void {
    const { reader } = this;
    let [from, to, encoding] = [0, 0, 0];
    eachField(reader, (field) => {
      if (field === 1) from = Number(reader.int64());
      else if (field === 2) to = Number(reader.int64());
      else if (field === 3) encoding = reader.uint32();
      else if (field !== 4 || ENCODINGS.histograms.includes(encoding)) return false;
      else if (encoding === ENCODINGS.xor) this.readChunkBytes(from, to);
      else throw new Error(`a chunk has the unknown encoding ${encoding}`);
      return true;
    });
  }

  private readChunkBytes(from: number, to: number): void {
    const { reader } = this;
    const length = reader.uint32();
    this.series.at(-1)?.chunks.push(from, to, reader.pos, reader.pos + length);
    reader.pos += length;
    if (reader.pos > this.body.length) throw new Error('a chunk is cut short');
  }

  private isSame(a: { start: number; end: number } | undefined, b: { start: number; end: number }): boolean {
    if (!a || a.end - a.start !== b.end - b.start) return false;
    for (let back = a.end - a.start - 1; back >= 0; back--)
      if (this.body[a.start + back] !== this.body[b.start + back]) return false;
    return true;
  }
}

/**
 * The series in a stream of ChunkedReadResponse frames, without the server's `external` labels, which it adds here and
 * not to the answer of a query. Throws if the stream is broken.
 */
export function readResponse(body: Buffer, external: ReadonlyMap<string, string>): StoredSeries[] {
  return new FrameReader(body, external).series;
}
