// py-spy reads a thread from its innermost frame outwards while the thread runs on. If a function returns or a generator
// yields meanwhile, the rest of the stack is lost. In code that makes many short calls, half of the samples can be torn so.

import type { Codebase } from './codebase.js';
import type { Frame, Stack } from './folded.js';
import { bareName } from './frames.js';

export const beginsAtProgram = ({ frames }: Stack): boolean =>
  /^(<module>|_run_module_as_main|_bootstrap)$/.test(bareName(frames[0]?.function ?? ''));

const functionKey = (frame: Frame | undefined): string => `${frame?.function} ${frame?.file}`;

/**
 * Counts each torn stack of a thread with the commonest whole one that passes through its outermost function. One that
 * still has a line of the owner's stays as it is, and so does one that no whole stack explains. The whole ones come first.
 */
export function attributeTornStacks(thread: readonly Stack[], codebase: Codebase): Stack[] {
  const whole = thread.filter(beginsAtProgram).map((stack) => ({ ...stack }));
  const torn = thread.filter((stack) => !beginsAtProgram(stack));
  if (torn.length === 0) return whole;
  const commonestThrough = new Map<string, Stack>();
  for (const stack of whole.toSorted((a, b) => a.count - b.count))
    for (const frame of stack.frames) commonestThrough.set(functionKey(frame), stack);
  const left = torn.filter(({ frames, count }) => {
    const hasOwnLine = frames.some((frame) => codebase.originOf(frame).isOwn);
    const likeliest = hasOwnLine ? undefined : commonestThrough.get(functionKey(frames[0]));
    if (likeliest) likeliest.count += count;
    return !likeliest;
  });
  return [...whole, ...left];
}
