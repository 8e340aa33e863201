import { setImmediate as nextTurn } from 'node:timers/promises';
import type { LogPosition } from './store.js';

interface Waiting {
  value: Uint8Array;
  resolve(position: LogPosition): void;
  reject(error: unknown): void;
}

/** Lets concurrent appends to the log share one flush to disk, which is most of their cost. */
export class GroupCommit {
  private readonly waiting: Waiting[] = [];
  private running: Promise<void> | undefined;

  constructor(private readonly flush: (values: Uint8Array[]) => Promise<LogPosition[]>) {}

  /** Appends resolve in the order of their positions. */
  append(value: Uint8Array): Promise<LogPosition> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ value, resolve, reject });
      this.running ??= this.run();
    });
  }

  async idle(): Promise<void> {
    await this.running;
  }

  /** A group is what has come in one turn of the event loop, or while the group before it was being flushed. */
  private async run(): Promise<void> {
    while (this.waiting.length > 0) {
      await nextTurn();
      await this.commit(this.waiting.splice(0));
    }
    this.running = undefined;
  }

  private async commit(group: Waiting[]): Promise<void> {
    try {
      const positions = await this.flush(group.map(({ value }) => value));
      for (const [index, position] of positions.entries()) group[index]?.resolve(position);
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
  }
}
