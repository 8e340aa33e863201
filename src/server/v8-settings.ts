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
  // Optimising code that is only lukewarm costs more than it saves. Later releases of Node have a cheap compiler for it.
  ...(process.versions.node.startsWith('20.') ? ['--interrupt-budget=1000000'] : []),
];

const nameOf = (flag: string): string => flag.replace(/^--(no-)?|=.*/g, '').replaceAll('_', '-');
const given = new Set([...process.execArgv, ...(process.env.NODE_OPTIONS?.split(/\s+/) ?? [])].map(nameOf));

/** A flag that the operator gave to node stays as given. Call it before the service's modules are loaded. */
export function tuneV8(): void {
  for (const flag of FLAGS) if (!given.has(nameOf(flag))) setFlagsFromString(flag);
  letYoungGenerationGrow(false);
}

// V8 lets the young generation grow to 32 MB, a sixth of a large fleet's memory, and little of that is of use here. Its
// limit cannot be set once the process runs, but whether it grows can.
const YOUNG = { leastBytes: 8e6, shareOfOld: 1 / 16 };
const CHECK_MILLISECONDS = { growing: 100, grown: 5000 };
let mayGrow = true;

function letYoungGenerationGrow(isAllowed: boolean): void {
  if (isAllowed === mayGrow || given.has('max-semi-space-size')) return;
  mayGrow = isAllowed;
  setFlagsFromString(`--semi-space-growth-factor=${isAllowed ? 2 : 1}`);
}

/** Call it once the service has started, since loading would make the young generation grow to its limit at once. */
export function sizeYoungGeneration(): void {
  const spaces = getHeapSpaceStatistics();
  const sizeOf = (name: string): number => spaces.find(({ space_name }) => space_name === name)?.space_size ?? 0;
  const isSmall = sizeOf('new_space') < Math.max(YOUNG.leastBytes, sizeOf('old_space') * YOUNG.shareOfOld);
  letYoungGenerationGrow(isSmall);
  setTimeout(sizeYoungGeneration, CHECK_MILLISECONDS[isSmall ? 'growing' : 'grown']).unref();
}
