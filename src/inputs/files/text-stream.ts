import { closeSync, createReadStream, openSync, readSync, statSync } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { createGunzip, constants as zlib } from 'node:zlib';
import { errorCode, UserError } from '../../util/errors.js';
import { decodeStream } from '../../util/files/decode.js';
import { isGzip } from '../../util/files/text-file.js';
import { formatBytes } from '../../util/format.js';

export const STANDARD_INPUT = '-';

const CHUNK_BYTES = 2 ** 16;
const SIGNATURE_BYTES = 8;
const UNREAD_CONTAINERS: [signature: string, advice: string][] = [
  ['504b0304', 'this is a zip archive or an Excel workbook; unpack it, or save the sheet as CSV'],
  ['d0cf11e0', 'this is an Excel workbook; save the sheet as CSV'],
  ['28b52ffd', 'this is compressed with zstd; pipe it in: zstdcat FILE | gpu-waste analyze -'],
  ['fd377a58', 'this is compressed with xz; pipe it in: xzcat FILE | gpu-waste analyze -'],
  ['425a6839', 'this is compressed with bzip2; pipe it in: bzcat FILE | gpu-waste analyze -'],
];

/** Reads ahead until `enough` is true, and gives those first items together with the stream from its start. */
export async function peek<T>(
  items: AsyncIterable<T>,
  enough: (head: readonly T[]) => boolean,
): Promise<[head: T[], all: AsyncIterable<T>]> {
  const iterator = items[Symbol.asyncIterator]();
  const head: T[] = [];
  while (!enough(head)) {
    const next = await iterator.next();
    if (next.done) break;
    head.push(next.value);
  }
  const pending = [...head];
  async function* all(): AsyncIterable<T> {
    try {
      while (pending.length > 0) yield* pending.splice(0, 1);
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return [head, all()];
}

async function withSignature(bytes: AsyncIterable<Buffer>): Promise<[Buffer, AsyncIterable<Buffer>]> {
  const [head, all] = await peek(bytes, (chunks) => Buffer.concat(chunks).length >= SIGNATURE_BYTES);
  return [Buffer.concat(head), all];
}

/** Handing each chunk to another thread and back would cost more than reading it. */
function* chunksOfFile(path: string): Iterable<Buffer> {
  const file = openSync(path, 'r');
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const length = readSync(file, chunk);
      if (length === 0) return;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(file);
  }
}

export async function* readBytes(path: string): AsyncIterable<Buffer> {
  if (path === STANDARD_INPUT) yield* process.stdin;
  else yield* statSync(path).isFile() ? chunksOfFile(path) : createReadStream(path);
}

async function* gunzipped(bytes: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  try {
    // A log that was still being compressed ends early; what it has so far is usable.
    yield* pipeline(Readable.from(bytes), createGunzip({ finishFlush: zlib.Z_SYNC_FLUSH }), () => {});
  } catch (error) {
    throw errorCode(error)?.startsWith('Z_') ? new UserError('the gzip data is damaged; copy the file again') : error;
  }
}

/** A saved file's bytes, unpacked if it is gzipped, and the first few of them. */
export async function unpacked(saved: AsyncIterable<Buffer>): Promise<[signature: Buffer, AsyncIterable<Buffer>]> {
  const [signature, bytes] = await withSignature(saved);
  return isGzip(signature) ? withSignature(gunzipped(bytes)) : [signature, bytes];
}

/** The text of what `unpacked` gives, in any encoding that `decodeStream` reads. */
export function textOf(signature: Buffer, bytes: AsyncIterable<Buffer>): AsyncIterable<string> {
  const container = UNREAD_CONTAINERS.find(([start]) => signature.toString('hex', 0, 4) === start);
  if (container) throw new UserError(container[1]);
  return decodeStream(bytes);
}

/** The text of a saved file, plain or gzipped. */
export async function* readText(saved: AsyncIterable<Buffer>): AsyncIterable<string> {
  yield* textOf(...(await unpacked(saved)));
}

/** Joins a stream's text. Throws a UserError with the message `tooLong` once it passes `maxLength`. */
export async function joinText(chunks: AsyncIterable<string>, maxLength: number, tooLong: string): Promise<string> {
  let text = '';
  for await (const chunk of chunks) {
    text += chunk;
    if (text.length > maxLength) throw new UserError(tooLong);
  }
  return text;
}

export interface Lines {
  /** The line number of the first of `texts`, counting from 1. */
  first: number;
  texts: string[];
  /** This is the last line and nothing ends it, so it may have been cut off. */
  unended: boolean;
}

/** Several lines as one text, in which a line feed follows each unless it is `unended`. */
export interface Passage extends Omit<Lines, 'texts'> {
  text: string;
}

/** A crash leaves NULs in a log, and files joined end to end leave byte-order marks. */
const STRAY_CHARACTERS = /[\0\ufeff]/g;
/** Those, and what begins a colour code. Looking for each is many times quicker than a regular expression. */
const SIGNS_OF_CLUTTER = ['\0', '\ufeff', '\x1b', '\x9b'];

function plainText(text: string): string {
  const isCluttered = SIGNS_OF_CLUTTER.some((sign) => text.includes(sign));
  const plain = isCluttered ? stripVTControlCharacters(text).replace(STRAY_CHARACTERS, '') : text;
  return plain.includes('\r') ? plain.replace(/\r\n?/g, '\n') : plain;
}

/** Gives whole lines without colour codes, in batches, because awaiting each line would cost more than parsing it. */
export async function* splitPassages(chunks: AsyncIterable<string>, longestLine: number): AsyncIterable<Passage> {
  let rest = '';
  let first = 1;
  let afterReturn = false;
  for await (const chunk of chunks) {
    if (chunk === '') continue;
    const text: string = afterReturn && chunk.startsWith('\n') ? chunk.slice(1) : chunk;
    afterReturn = text.endsWith('\r');
    const plain = plainText(text);
    const end = plain.lastIndexOf('\n') + 1;
    if (end > 0) yield { first, text: rest + plain.slice(0, end), unended: false };
    rest = end > 0 ? plain.slice(end) : rest + plain;
    for (let at = plain.indexOf('\n'); at >= 0; at = plain.indexOf('\n', at + 1)) first++;
    if (rest.length > longestLine) {
      throw new UserError(`line ${first} is longer than ${formatBytes(longestLine)}; check that this is a GPU log`);
    }
  }
  if (rest !== '') yield { first, text: rest, unended: true };
}

export async function* splitLines(chunks: AsyncIterable<string>, longestLine: number): AsyncIterable<Lines> {
  for await (const { first, text, unended } of splitPassages(chunks, longestLine)) {
    yield { first, texts: (unended ? text : text.slice(0, -1)).split('\n'), unended };
  }
}

/** The first `characters` of a text, or a little more, and the whole text still unread. */
export async function peekText(
  chunks: AsyncIterable<string>,
  characters: number,
): Promise<[start: string, text: AsyncIterable<string>]> {
  let length = 0;
  const [head, text] = await peek(chunks, (read) => {
    length += read.at(-1)?.length ?? 0;
    return length >= characters;
  });
  return [head.join(''), text];
}
