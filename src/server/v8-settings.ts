import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** V8's defaults suit a web page. These suit a large, long-lived heap, and work that repeats once a minute. */
const FLAGS = [
  // On a machine with much memory, the heap would grow to four times what is in use before it is collected.
  '--heap-growing-percent=15',
  // Between two evaluations, their code and their objects' shapes would be thrown away, and then compiled again.
  '--no-flush-bytecode',
  '--retain-maps-for-n-gc=1000',
  // After one backlog, every later request would be allocated in the old generation.
  '--no-allocation-site-pretenuring',
  // Little survives a scavenge, and waking threads for it costs more than it saves.
  '--no-parallel-scavenge',
  // Optimising the HTTP client's WebAssembly parser takes memory that the process never gives back.
  '--no-wasm-tier-up',
  '--no-wasm-dynamic-tiering',
];

const nameOf = (flag: string): string => flag.replace(/^--(no-)?|=.*/g, '').replaceAll('_', '-');
const given = new Set([...process.execArgv, ...(process.env.NODE_OPTIONS?.split(/\s+/) ?? [])].map(nameOf));

const lastSet = new Map<string, string>();

/** A flag that the operator gave to node stays as given. */
function setFlag(flag: string): void {
  const name = nameOf(flag);
  if (given.has(name) || lastSet.get(name) === flag) return;
  lastSet.set(name, flag);
  setFlagsFromString(flag);
}

/** The young generation's limit cannot be set once the process runs, but the factor by which it next grows can. */
function letYoungGenerationGrow(factor: number): void {
  if (!given.has('max-semi-space-size')) setFlag(`--semi-space-growth-factor=${factor}`);
}

/** Call it before the service's modules are loaded, which would make the young generation grow to its limit at once. */
export function tuneV8(): void {
  for (const flag of FLAGS) setFlag(flag);
  letYoungGenerationGrow(1);
}

/**
 * V8 would let each half of the young generation grow to 16 MB or more, and little of that is of use here. In a smaller
 * one than this, the posts that wait for one flush to disk outlive it, and bring the next full collection nearer.
 */
const YOUNG = { leastBytes: 6e6, leastWhenRoomy: 8e6, shareOfOld: 1 / 64 };
/** The young generation must be stopped before it grows a second time. */
const CHECK_MILLISECONDS = { growing: 50, grown: 5000 };
/**
 * After a peak, such as the first evaluation, the heap stays this much larger than needed unless V8 compacts it. That
 * throws away most of the optimised code, so it is not done for the room that fills again between any two collections.
 */
const SPARSE = { leastBytes: 48e6, share: 0.12 };
const GROWTH_PERCENT = { roomy: 60, withRedis: 30, usual: 9, large: 6 };
/** Until the first evaluations and messages are in it, a heap looks smaller than it is. Room given then stays in memory. */
const FILLING_SECONDS = 60;

/** V8 counts the buffers of each scrape, and of each exchange with Redis, towards the next full collection. */
export interface Workload {
  scrapes?: boolean;
  usesRedis?: boolean;
}

/** How far the heap may grow between full collections. A small one needs room for a report's working data. */
function growthPercent(oldBytes: number, { scrapes, usesRedis }: Workload): number {
  if (scrapes) return GROWTH_PERCENT.roomy;
  if (oldBytes >= 200e6) return GROWTH_PERCENT.large;
  if (process.uptime() < FILLING_SECONDS) return GROWTH_PERCENT.usual;
  if (usesRedis) return GROWTH_PERCENT.withRedis;
  return oldBytes < 64e6 ? GROWTH_PERCENT.roomy : GROWTH_PERCENT.usual;
}

/** Keeps the garbage collector's settings fitted to the size of the heap. Call it once the service has started. */
export function watchHeap(workload: Workload = {}): void {
  const spaces = getHeapSpaceStatistics();
  const [young, old] = ['new_space', 'old_space'].map((name) => spaces.find(({ space_name }) => space_name === name));
  const oldBytes = old?.space_used_size ?? 0;
  const isRoomy = workload.scrapes || workload.usesRedis;
  const leastYoung = Math.max(isRoomy ? YOUNG.leastWhenRoomy : YOUNG.leastBytes, oldBytes * YOUNG.shareOfOld);
  const youngBytes = young ? young.space_used_size + young.space_available_size : leastYoung;
  const isSmall = youngBytes < leastYoung;
  letYoungGenerationGrow(Math.ceil(leastYoung / youngBytes));
  const percent = growthPercent(oldBytes, workload);
  setFlag(`--heap-growing-percent=${percent}`);
  const unused = (old?.space_size ?? 0) - oldBytes;
  const isSparse = percent < GROWTH_PERCENT.roomy && unused > Math.max(SPARSE.leastBytes, oldBytes * SPARSE.share);
  setFlag(isSparse ? '--optimize-for-size' : '--no-optimize-for-size');
  setTimeout(watchHeap, CHECK_MILLISECONDS[isSmall ? 'growing' : 'grown'], workload).unref();
}
