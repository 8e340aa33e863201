import { on } from 'node:events';
import { availableParallelism, totalmem } from 'node:os';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type MessagePort, Worker } from 'node:worker_threads';

/** A `Worker`, or within one its `parentPort`. */
type Port = Worker | MessagePort;

/** Node's types do not say that a port emits as a worker does. The messages end in an error if the worker fails. */
const messagesOf = (port: Port): AsyncIterableIterator<unknown[]> => on(port as Worker, 'message');

/** Enough that neither thread waits while the other is briefly busy, and few enough to bound memory. */
export const MOST_UNTAKEN = 48;
const TAKEN = 'taken';
const END = 'end';

/** A thread that replays history takes about a quarter of this for a small site, and more for a large one. */
const BYTES_FOR_THREAD = 1e9;

/** How many threads there is room for. Memory counts too, since a small container may see all of its host's cores. */
export function roomForThreads(
  cores = availableParallelism(),
  bytes = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY),
): number {
  return Math.max(1, Math.min(cores, Math.floor(bytes / BYTES_FOR_THREAD)));
}

/** Starts a compiled module, given by its path under `src`, in a thread that has `data` as its `workerData`. */
export function startThread(path: string, data: unknown): Worker {
  // This module is two folders down, both in the bundle and outside it.
  return new Worker(new URL(`../../${path}.js`, import.meta.url), { workerData: data });
}

/** Sends items to a thread that reads them with `received`. It rejects if that thread is a worker and has failed. */
export class Sender<Item> {
  private readonly replies: AsyncIterator<unknown[]>;
  private untaken = 0;

  constructor(private readonly port: Port) {
    this.replies = messagesOf(port);
  }

  /** Waits while the other thread is far behind. It always lets the event loop run, so that input goes on arriving. */
  async send(item: Item): Promise<void> {
    this.port.postMessage(item);
    if (this.untaken < MOST_UNTAKEN) this.untaken++;
    else await this.replies.next();
    await nextTurn();
  }

  end(): void {
    this.port.postMessage(END);
  }

  /** What the other thread posts once it has come to the end. */
  async answer<Answer>(): Promise<Answer> {
    for (; this.untaken > 0; this.untaken--) await this.replies.next();
    return (await this.replies.next()).value[0];
  }
}

/** The items of another thread's `Sender`. */
export async function* received<Item>(port: Port): AsyncGenerator<Item> {
  for await (const [item] of messagesOf(port)) {
    if (item === END) return;
    yield item as Item;
    port.postMessage(TAKEN);
  }
}
