import { UserError } from '../../../util/errors.js';
import { openAgentRecord } from '../agent-record.js';
import { readDocuments } from '../json-documents.js';
import type { ReadOptions, Recording } from '../recording.js';
import { openTable } from '../table/table.js';
import { type Lines, peekText, splitLines, textOf, unpacked } from '../text-stream.js';
import type { TextFormat } from './format.js';
import { SMI_SCREENS } from './smi-screen.js';
import { describeUnread } from './unread.js';
import { WANDB_JSON } from './wandb/json.js';
import { isRunFile, openRunFile } from './wandb/run-file.js';

const SNIFFED_CHARACTERS = 65_536;
const LONGEST_REPORT = 16 * 2 ** 20;

async function* asLines(documents: readonly unknown[]): AsyncIterable<Lines> {
  yield { first: 1, texts: documents.map((document) => JSON.stringify(document)), unended: false };
}

const AGENT_RECORD: TextFormat = {
  recognises: (start) => /^[ \t]*\{.*"reports"\s*:/m.test(start),
  open: (text, options) => openAgentRecord(splitLines(text, LONGEST_REPORT), options),
};

const SCRAPE: TextFormat = {
  recognises: (start) => /^# (HELP|TYPE) \w+ /m.test(start),
  open: () => Promise.reject(new UserError('this is one scrape of an exporter, not a log; use gpu-waste inspect')),
};

/** Prometheus' answers, or an agent's reports that were laid out over several lines. */
const OTHER_JSON: TextFormat = {
  recognises: (start) => /^\s*(```\w*\s+)?(\{\s*["}]|\[\s*[{[\]])/.test(start),
  async open(text, options) {
    const documents = (await readDocuments(text)).flat();
    const isReport = (json: unknown): boolean => typeof json === 'object' && json !== null && 'reports' in json;
    if (documents.some(isReport)) return openAgentRecord(asLines(documents), options);
    // It brings an HTTP client with it, which takes 20 MB that no other format needs.
    return (await import('../range-json.js')).openRangeJson(documents, options);
  },
};

/** The first that recognises a file reads it. Any other file is taken for a table. */
const TEXT_FORMATS = [AGENT_RECORD, SCRAPE, WANDB_JSON, OTHER_JSON, SMI_SCREENS];

/** Reads a saved log in any format that we know, which is recognised by its content. `path` is absent for a pipe. */
export async function openRecording(
  saved: AsyncIterable<Buffer>,
  options: ReadOptions,
  path?: string,
): Promise<Recording> {
  const [signature, bytes] = await unpacked(saved);
  if (isRunFile(signature)) return openRunFile(bytes, options, path);
  const [head, text] = await peekText(textOf(signature, bytes), SNIFFED_CHARACTERS);
  const start = head.slice(0, SNIFFED_CHARACTERS);
  const open = TEXT_FORMATS.find((format) => format.recognises(start))?.open ?? openTable;
  try {
    return await open(text, options);
  } catch (error) {
    const unread = error instanceof UserError && describeUnread(start);
    throw unread ? new UserError(unread) : error;
  }
}
