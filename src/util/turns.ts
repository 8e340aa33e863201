import { setImmediate } from 'node:timers/promises';

// Node accepts one connection in each turn of the event loop. With a few milliseconds of background work in every turn,
// that is about a hundred a second, and a large fleet that reconnects after a restart would wait for minutes.

/** Background work still goes on when connections never stop coming. */
const MOST_TURNS_SKIPPED = 64;

let connections = 0;

/** For a server's `connection` event. */
export function noteConnection(): void {
  connections++;
}

/** Lets the event loop run between two slices of background work, and for longer while connections are being accepted. */
export async function nextFreeTurn(): Promise<void> {
  for (let skipped = 0; skipped <= MOST_TURNS_SKIPPED; skipped++) {
    const before = connections;
    await setImmediate();
    if (connections === before) return;
  }
}
