import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { inFile, UserError, withoutBinary } from '../../util/errors.js';
import { openRecording } from './formats/formats.js';
import { runFileIn } from './formats/wandb/run-file.js';
import { RecordedGpus } from './recorded-gpus.js';
import type { Batches, ReadOptions, Recording } from './recording.js';
import { readBytes, STANDARD_INPUT } from './text-stream.js';

const MAX_FILES = 512;
/** How many samples are sorted in memory. The files share this, since all are open at once. */
const SAMPLES_SORTED = 100_000;

export const LONE_NODE = 'this node';

export interface FileOptions extends Pick<ReadOptions, 'interval' | 'columns' | 'formats'> {
  /** `total` is unknown for a pipe. */
  onBytes?(read: number, total: number | undefined): void;
}

/** A recording from a file. Any error in reading it begins with the file's name. */
export interface RecordingFile extends Recording {
  name: string;
  shortName: string;
  /** The node name to use where the file names no node. */
  node: string;
}

async function* naming<Item>(name: string, batches: Batches<Item>): Batches<Item> {
  function* itemsOf(batch: Iterable<Item>): Iterable<Item> {
    try {
      yield* batch;
    } catch (error) {
      throw inFile(name, error);
    }
  }
  try {
    for await (const batch of batches) yield itemsOf(batch);
  } catch (error) {
    throw inFile(name, error);
  }
}

async function totalBytes(paths: readonly string[]): Promise<number | undefined> {
  // Opening the file will say what is wrong with it.
  const sizes = await Promise.all(
    paths.map(async (path) =>
      stat(path).then(
        (file) => (file.isFile() ? file.size : undefined),
        () => undefined,
      ),
    ),
  );
  return sizes.every(Boolean) ? sizes.reduce((sum = 0, size = 0) => sum + size) : undefined;
}

/** Opens each file or W&B run folder, or standard input for `-`, and collects the GPUs of all of them in one `RecordedGpus`. */
export async function openFiles(
  paths: readonly string[],
  { onBytes, ...options }: FileOptions = {},
): Promise<{ files: RecordingFile[]; recordedGpus: RecordedGpus }> {
  if (paths.length > MAX_FILES) throw new UserError(`more than ${MAX_FILES} files; name fewer at a time`);
  const twice = paths.find((path, place) => paths.indexOf(path) !== place);
  if (twice !== undefined) throw new UserError(`${twice} is named twice; name each file once`);
  const total = await totalBytes(paths);
  const shortNamesDiffer = new Set(paths.map((path) => basename(path))).size === paths.length;
  const shared = { recordedGpus: new RecordedGpus(), samplesSorted: SAMPLES_SORTED / paths.length, ...options };
  const files: RecordingFile[] = [];
  let read = 0;

  async function* counted(path: string): AsyncIterable<Buffer> {
    for await (const chunk of readBytes(path)) {
      read += chunk.length;
      onBytes?.(read, total);
      yield chunk;
    }
  }

  for (const path of paths) {
    const name = path === STANDARD_INPUT ? 'standard input' : path;
    const shortName = shortNamesDiffer ? basename(name) : name;
    const node = paths.length === 1 ? LONE_NODE : shortName;
    try {
      const file = await runFileIn(path);
      const recording = await openRecording(
        counted(file),
        { ...shared, node },
        file === STANDARD_INPUT ? undefined : file,
      );
      const [batches, polls] = [naming(name, recording.batches), recording.polls && naming(name, recording.polls)];
      files.push({ ...recording, name, shortName, node, batches, polls });
    } catch (error) {
      throw inFile(name, error);
    }
  }
  return { files, recordedGpus: shared.recordedGpus };
}

export function notesOf(files: readonly RecordingFile[]): string[] {
  return files
    .flatMap(({ name, notes }) => notes().map((note) => (files.length > 1 ? `${name}: ${note}` : note)))
    .map(withoutBinary);
}
