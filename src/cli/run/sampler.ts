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

/** Which stacks are of the start-up, and the position of the first window that has next to none of them. */
function startUpIn(
  windows: readonly Window[],
  table: FrameTable,
): { isStartUp(stack: Stack): boolean; steady: number } {
  const codebase = new Codebase(
    table,
    windows.flatMap(({ stacks }) => stacks),
  );
  const isStartUp = (stack: Stack): boolean =>
    withoutParent(stack).frames.some((frame) => codebase.entryOf(frame)?.activity === 'startup');
  const steady = windows.findIndex(({ stacks }) => countOf(stacks.filter(isStartUp)) < 0.005 * countOf(stacks));
  return { isStartUp, steady };
}

/** When the start-up was over, if the stacks show one and at least a whole window follows it. */
export function endOfStartUp(windows: readonly Window[], table: FrameTable): number | undefined {
  const { steady } = startUpIn(windows, table);
  return steady > 0 && steady < windows.length - 1 ? windows[steady]?.from : undefined;
}

/** The run after its start-up, which every program has and which says nothing of how it goes on. */
function afterStartUp(windows: readonly Window[], table: FrameTable): Window[] {
  const { isStartUp, steady } = startUpIn(windows, table);
  if (steady >= 0 && steady < windows.length - 1) return windows.slice(steady);
  // The last window may be a short one, in which the program was already ending.
  return windows.slice(-2).map(({ from, stacks }) => ({ from, stacks: stacks.filter((stack) => !isStartUp(stack)) }));
}

/** A run that hung in the end is judged by its hang, and any other by all that follows its start-up. */
export function windowsToJudge(windows: readonly Window[], table: FrameTable): Window[] {
  // In the very last window the program may already have been ending.
  const late = windows.slice(-3, -1);
  const isHung =
    late.length === 2 && readStacks(ranksOf([late.flatMap(({ stacks }) => stacks)], table), table).stoodStill;
  return isHung ? late : afterStartUp(windows, table);
}
