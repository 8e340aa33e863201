import { setImmediate as yieldToEventLoop } from 'node:timers/promises';

const READS_AT_ONCE = 256;
const ITEMS_IN_STEP = 1024;

/** Runs `work` on many items at once to overlap round trips to Redis, and lets the event loop run between batches. */
export async function inBatches<In, Out>(items: readonly In[], work: (item: In) => Promise<Out>): Promise<Out[]> {
  const results: Out[] = [];
  for (let at = 0; at < items.length; at += READS_AT_ONCE) {
    if (at > 0) await yieldToEventLoop();
    results.push(...(await Promise.all(items.slice(at, at + READS_AT_ONCE).map(work))));
  }
  return results;
}

/** Hands `length` items to `work` a few milliseconds' worth at a time, and lets the event loop run in between. */
export async function inSteps(length: number, work: (from: number, to: number) => void): Promise<void> {
  for (let from = 0; from < length; from += ITEMS_IN_STEP) {
    work(from, Math.min(length, from + ITEMS_IN_STEP));
    if (length > ITEMS_IN_STEP) await yieldToEventLoop();
  }
}

export function eachInSteps<Item>(items: readonly Item[], visit: (item: Item) => void): Promise<void> {
  return inSteps(items.length, (from, to) => {
    for (let at = from; at < to; at++) visit(items[at] as Item);
  });
}
