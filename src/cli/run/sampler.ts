import { Codebase } from '../../engine/profiles/codebase.js';
import type { Stack } from '../../engine/profiles/folded.js';
import type { FrameTable } from '../../engine/profiles/frames.js';
import { countOf } from '../../engine/profiles/meaning.js';
import { withoutParent } from '../../engine/profiles/processes.js';
import { readStacks } from '../../engine/profiles/reading.js';
import { CannotSampleError, sampleStacks } from '../../inputs/profiles/py-spy.js';
import { describeError } from '../../util/errors.js';
import { pause } from '../../util/time.js';
import { ranksOf } from '../profile/ranks.js';

const WINDOW_SECONDS = 5;
const MOST_WINDOWS = 24;
/** py-spy cannot read an interpreter that is still starting. */
const FIRST_PAUSE_MS = 300;

export interface Window {
  /** In seconds since the epoch. */
  from: number;
  stacks: Stack[];
}

/**
 * Samples a process until `stop`, in windows that are spread evenly over the run. Whenever there are too many, every
 * other one is dropped and the pauses double, so that a long run costs no more than a short one.
 */
export async function sampleRun(
  pid: number,
  folder: string,
  stop: AbortSignal,
): Promise<{ windows: Window[]; problem?: string }> {
  let windows: Window[] = [];
  let problem: string | undefined;
  let stride = 1;
  let failures = 0;
  await pause(FIRST_PAUSE_MS, stop);
  while (!stop.aborted) {
    const from = Date.now() / 1000;
    try {
      windows.push({ from, stacks: await sampleStacks(pid, WINDOW_SECONDS, folder, stop) });
      failures = 0;
    } catch (error) {
      if (!stop.aborted) problem = describeError(error);
      if (error instanceof CannotSampleError) break;
      await pause(Math.min(60_000, FIRST_PAUSE_MS * 2 ** failures++), stop);
    }
    if (windows.length >= MOST_WINDOWS) {
      windows = windows.filter((_, at) => at % 2 === 1);
      stride *= 2;
    }
    await pause((stride - 1) * WINDOW_SECONDS * 1000, stop);
  }
  return { windows, problem };
}

interface JudgedPart {
  windows: Window[];
  /** When the start-up was over, if the stacks show one and at least a whole window follows it. */
  endOfStartUp?: number;
}

/** The run after its start-up, which every program has and which says nothing of how it goes on. */
function afterStartUp(windows: readonly Window[], table: FrameTable): JudgedPart {
  const codebase = new Codebase(
    table,
    windows.flatMap(({ stacks }) => stacks),
  );
  const isStartUp = (stack: Stack): boolean =>
    withoutParent(stack).frames.some((frame) => codebase.entryOf(frame)?.activity === 'startup');
  const steady = windows.findIndex(({ stacks }) => countOf(stacks.filter(isStartUp)) < 0.005 * countOf(stacks));
  if (steady >= 0 && steady < windows.length - 1)
    return { windows: windows.slice(steady), endOfStartUp: steady > 0 ? windows[steady]?.from : undefined };
  // The last window may be a short one, in which the program was already ending.
  const last = windows.slice(-2);
  return { windows: last.map(({ from, stacks }) => ({ from, stacks: stacks.filter((stack) => !isStartUp(stack)) })) };
}

/** A run that hung in the end is judged by its hang, and any other by all that follows its start-up. */
export function partToJudge(windows: readonly Window[], table: FrameTable): JudgedPart {
  // In the very last window the program may already have been ending.
  const late = windows.slice(-3, -1);
  const isHung =
    late.length === 2 && readStacks(ranksOf([late.flatMap(({ stacks }) => stacks)], table), table).stoodStill;
  const part = afterStartUp(windows, table);
  return isHung ? { ...part, windows: late } : part;
}
