import { nextFreeTurn } from '../util/turns.js';

/**
 * This is about 3 ms of work, which a command may wait for at each of its reads from Redis. Counting devices instead of
 * time keeps the core free of clocks.
 */
const DEVICES_BETWEEN_YIELDS = 48;

/** Lets the event loop run during long passes over the fleet, since Slack waits only three seconds for an answer. */
export class Yielder {
  private done = 0;

  /** Counts work on `devices` devices, and returns a promise to await when it is time to yield. */
  after(devices: number): Promise<void> | undefined {
    this.done += Math.max(1, devices);
    if (this.done < DEVICES_BETWEEN_YIELDS) return undefined;
    this.done = 0;
    return nextFreeTurn();
  }
}

/** A pass over the fleet that may be interrupted. After each step it yields the number of devices that it has done. */
export type Steps = Iterable<number>;

export function atOnce(steps: Steps | undefined): void {
  if (steps) for (const _ of steps);
}

export async function inTurns(steps: Steps = []): Promise<void> {
  const yielder = new Yielder();
  for (const devices of steps) {
    const turn = yielder.after(devices);
    if (turn) await turn;
  }
}
