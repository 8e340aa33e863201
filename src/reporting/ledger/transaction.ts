import type { Change, KeyRange, Records } from '../../store/store.js';
import type { Coverage } from './history/coverage.js';
import type { LedgerState } from './state.js';

/** Changes that are not yet committed, laid over the store so that a later step reads what an earlier one wrote. */
export class Transaction implements Records {
  private readonly pending = new Map<string, Change>();

  constructor(private readonly stored: Records) {}

  write(...changes: Change[]): void {
    for (const change of changes) this.pending.set(`${change.table}/${change.key}`, change);
  }

  changes(): Change[] {
    return [...this.pending.values()];
  }

  async get(table: string, key: string): Promise<Uint8Array | undefined> {
    const change = this.pending.get(`${table}/${key}`);
    return change ? change.value : this.stored.get(table, key);
  }

  /** Unlike `get`, a scan sees only what is already committed. */
  scan(table: string, range?: KeyRange): AsyncIterable<[string, Uint8Array]> {
    return this.stored.scan(table, range);
  }

  async commit(changes: readonly Change[]): Promise<void> {
    for (const change of changes) this.write(change);
  }
}

/** What the steps of one write to the ledger share. */
export interface LedgerWrite {
  transaction: Transaction;
  state: LedgerState;
  coverage: Coverage;
  /** The starts of the oldest day and hour that are still kept. */
  retention: { day: number; hour: number };
}
