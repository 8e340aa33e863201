import { writeFileSync } from 'node:fs';
import type { Stack } from '../../engine/profiles/folded.js';
import { readStacks } from '../../engine/profiles/reading.js';
import { FEWEST_SAMPLES } from '../../engine/profiles/sentences.js';
import { loadFrames } from '../../inputs/profiles/frames.js';
import { sourceLines } from '../../inputs/profiles/source-lines.js';
import { describeError } from '../../util/errors.js';
import { formatDuration } from '../../util/format.js';
import { MINUTE } from '../../util/time.js';
import { analysisParagraphs, fixLines } from '../analyze/text.js';
import { asText } from '../paragraphs.js';
import { pidsOf, ranksOf, writeFlameGraph } from '../profile/ranks.js';
import { readingParagraphs } from '../profile/text.js';
import { dutiesOf, judgeRecording } from './counters.js';
import { fixFor } from './fix.js';
import { partToJudge, type Window } from './sampler.js';

export interface RunOptions {
  gpus?: string;
  frames?: string[];
  record?: string;
  result?: string;
  flameGraph?: string;
}

interface Watched {
  /** In ms since the epoch. */
  startedAt: number;
  seconds: number;
  log: string;
  hasRecorder: boolean;
  windows: Window[];
  /** Why py-spy last failed. */
  problem?: string;
}

const FRAMEWORK_FILES = Object.entries({ jax: '/jax/_src/', tensorflow: '/tensorflow/python/', pytorch: '/torch/nn/' });
const TOO_SHORT = 'the run was too short';

/** A longer run has the rules' own grace for its start-up. In a shorter one, the imports would pass for a gap. */
const LONGEST_WITHOUT_GRACE = 11 * MINUTE;
/** The loggers need this long to give enough samples to judge. */
const SHORTEST_JUDGED = 7;

function startUpSeconds({ startedAt, seconds }: Watched, endOfStartUp = Number.NaN): number | undefined {
  const startUp = endOfStartUp - startedAt / 1000;
  return seconds < LONGEST_WITHOUT_GRACE && seconds - startUp >= SHORTEST_JUDGED ? startUp : undefined;
}

const frameworkOf = (stacks: readonly Stack[]): string | undefined =>
  FRAMEWORK_FILES.find(([, folder]) =>
    stacks.some(({ frames }) => frames.some(({ file }) => file.includes(folder))),
  )?.[0];

/** Judges a finished run by its counters and its stacks together, writes the files asked for, and gives the text. */
export async function verdictOn(watched: Watched, options: RunOptions): Promise<string> {
  const { log, hasRecorder, problem = TOO_SHORT } = watched;
  const notes: string[] = [];
  const table = loadFrames(options.frames);
  const { windows, endOfStartUp } = partToJudge(watched.windows, table);
  const stacks = windows.flatMap((window) => window.stacks);
  const framework = frameworkOf(stacks);
  const visible = process.env.CUDA_VISIBLE_DEVICES;
  const part = { gpus: options.gpus, startUp: startUpSeconds(watched, endOfStartUp) };

  let noCounters = hasRecorder ? TOO_SHORT : 'neither gpu-waste-agent nor nvidia-smi could read a GPU';
  const counters = await judgeRecording(log, visible, part).catch((error) => {
    noCounters = describeError(error).replace(`${log}: `, '');
  });
  const ranks = stacks.length > 0 ? ranksOf([stacks], table) : [];
  const duties = counters ? dutiesOf(counters.analysis, ranks.length, windows[0]?.from ?? 0) : [];
  const read = readStacks(
    ranks.map((rank, at) => ({ ...rank, duty: duties[at] })),
    table,
    sourceLines(['.'], watched.startedAt),
  );
  const reading = read.samples >= FEWEST_SAMPLES ? read : undefined;
  // The stacks are read by the counters' duty, and the rules then need the stacks.
  const judged = counters && reading ? await judgeRecording(log, visible, { ...part, framework, reading }) : counters;
  const { findings = [], belowFloor = [] } = judged?.result ?? {};
  const hasFix = [...findings, ...belowFloor].some(({ cause, fixes }) => cause !== 'unknown' && fixes.length > 0);
  const fixes = reading && !hasFix ? await fixFor(reading, framework) : [];

  if (!judged) notes.push(`There are no GPU readings: ${noCounters}.`);
  if (!reading) notes.push(`There are no stacks: ${ranks.length > 0 ? TOO_SHORT : problem}.`);
  try {
    const result = { seconds: watched.seconds, analysis: judged?.result, profile: reading, fixes, notes };
    if (options.result) writeFileSync(options.result, `${JSON.stringify(result, undefined, 2)}\n`);
    if (options.flameGraph && reading) writeFlameGraph(options.flameGraph, 'gpu-waste run', ranks);
  } catch (error) {
    notes.push(`A file could not be written: ${describeError(error)}.`);
  }
  return asText([
    [`gpu-waste: the command ran for ${formatDuration(watched.seconds)}.`],
    ...(judged ? analysisParagraphs(judged.result, judged.analysis, process.stderr.columns || 100) : []),
    ...(reading ? readingParagraphs(reading, pidsOf(ranks)) : []),
    fixLines(fixes),
    notes,
  ]);
}
