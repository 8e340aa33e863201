import { groupBy } from '../../util/statistics.js';
import { Codebase } from './codebase.js';
import type { Frame, Stack } from './folded.js';
import { bareName, type FrameTable } from './frames.js';
import { countOf, type Sample, sampleOf, shareOf } from './meaning.js';
import { attributeTornStacks, beginsAtProgram } from './torn.js';

export interface Process {
  /** The PIDs from the sampled process down to this one. */
  path: number[];
  role?: 'launcher' | 'worker';
  /** The file of its outermost frame. */
  script?: string;
  stacks: Stack[];
  /** The thread that drives the work, which is nearly always the main one. */
  main: Sample[];
  otherThreads: Sample[][];
}

const isBootstrap = (frame: Frame | undefined, file: RegExp): boolean =>
  frame !== undefined && bareName(frame.function) === '_bootstrap' && file.test(frame.file);

/** A forked process's stack begins with its parent's frames, which are no longer running. */
export function withoutParent(stack: Stack): Stack {
  const start = stack.frames.findLastIndex((frame) => isBootstrap(frame, /multiprocess(ing)?[/\\]process\.py$/));
  return start > 0 ? { ...stack, frames: stack.frames.slice(start) } : stack;
}

const isStarted = ({ frames }: Stack): boolean => isBootstrap(frames[0], /threading\.py$/);

/** The main thread's stacks, and each other thread's. Without names, a thread is known by how its stack begins. */
export function threadsOf(stacks: readonly Stack[]): { main: Stack[]; others: Stack[][] } {
  const tests = [
    ({ thread }: Stack) => thread?.name === 'MainThread',
    (stack: Stack) => !isStarted(stack) && beginsAtProgram(stack),
    (stack: Stack) => !isStarted(stack),
  ];
  const isMain = tests.find((test) => stacks.some(test)) ?? (() => false);
  const others = groupBy(
    stacks.filter((stack) => !isMain(stack)),
    ({ thread, frames }) => thread?.id ?? frames.find(({ file }) => !file.endsWith('threading.py'))?.function,
  );
  return { main: stacks.filter(isMain), others: [...others.values()] };
}

const drives = ({ phase, activity, isCertain }: Sample): boolean =>
  isCertain && activity !== 'operator' && (phase === 'compute' || phase === 'communication');

export function processesOf(all: readonly Stack[], codebase: Codebase, read: (stack: Stack) => Sample): Process[] {
  const processes = [...groupBy(all, (stack) => stack.processes.join()).values()].map((stacks): Process => {
    const own = stacks.map(withoutParent);
    const sampled = threadsOf(own);
    const [main = [], ...others] = [sampled.main, ...sampled.others].map((thread) =>
      attributeTornStacks(thread, codebase),
    );
    const threads = [main, ...others].map((thread) => thread.map(read));
    // Ray Train, and programs with a server in their main thread, train in another one.
    const driver = threads.find((samples) => samples.some((sample) => drives(sample) && sample.line));
    const [first = []] = threads;
    const onlyWaits = shareOf(first, ({ phase, line }) => phase === 'waiting' || !line) > 0.9 || first.length === 0;
    const chosen = driver && onlyWaits && !first.some(drives) ? driver : first;
    const role = main
      .flatMap(({ frames }) => frames)
      .map((frame) => codebase.entryOf(frame)?.role)
      .find(Boolean);
    return {
      path: stacks[0]?.processes ?? [],
      role,
      script: main[0]?.frames[0]?.file,
      stacks,
      main: chosen,
      otherThreads: threads.filter((samples) => samples !== chosen && samples !== first),
    };
  });
  return processes.sort((a, b) => a.path.length - b.path.length || (a.path.at(-1) ?? 0) - (b.path.at(-1) ?? 0));
}

export const isUnder = (child: Process, parent: Process): boolean =>
  child.path.length > parent.path.length && parent.path.every((pid, at) => child.path[at] === pid);

/** The processes that are ranks, in the order in which they were started. */
export function ranksAmong(processes: readonly Process[]): Process[] {
  const trainers = processes.filter(({ role, main }) => role !== 'worker' && main.some(drives));
  const isLauncher = (process: Process): boolean =>
    !trainers.includes(process) &&
    (process.role === 'launcher' ||
      (shareOf(process.main, ({ activity }) => activity === 'subprocess') > 0.5 &&
        trainers.some((trainer) => isUnder(trainer, process))));
  const candidates = processes.filter(
    (process) =>
      process.role !== 'worker' &&
      !isLauncher(process) &&
      (trainers.includes(process) || process.main.some(({ line }) => line)),
  );
  // Lightning's first rank starts the others, by running its own script again.
  const isPeer = (child: Process, parent: Process): boolean =>
    child.main.some(({ waitsFor }) => waitsFor === 'ranks') ||
    (trainers.length > 0 && child.script === parent.script && !child.script?.endsWith('process.py'));
  const ranks = candidates.filter((child) =>
    candidates.every((parent) => !isUnder(child, parent) || isPeer(child, parent)),
  );
  // A short-lived process, such as a script that ran before the training, is no rank.
  const longest = Math.max(...ranks.map(({ main }) => countOf(main)));
  const lasting = ranks.filter((rank) => trainers.includes(rank) || countOf(rank.main) >= longest / 2);
  return lasting.length > 0 ? lasting : processes.slice(0, 1);
}

/** Splits what was sampled under a launcher, such as torchrun, into its ranks, each with its own child processes. */
export function splitRanks(stacks: readonly Stack[], table: FrameTable): { pid?: number; stacks: Stack[] }[] {
  const codebase = new Codebase(table, stacks);
  const processes = processesOf(stacks, codebase, (stack) => sampleOf(stack, codebase));
  const ranks = ranksAmong(processes);
  const rankOf = (process: Process): Process | undefined =>
    ranks.findLast((rank) => rank === process || isUnder(process, rank));
  const families = groupBy(processes, rankOf);
  return ranks.map((rank) => ({
    pid: rank.path.at(-1),
    stacks: families.get(rank)?.flatMap((process) => process.stacks) ?? [],
  }));
}
