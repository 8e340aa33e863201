import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import PQueue from 'p-queue';
import { errorCode, fileError, UserError } from '../../util/errors.js';
import { GroupCommit } from '../group-commit.js';
import type { Store } from '../store.js';
import { type Change, FencedError, type Lease, type LogPosition } from '../store.js';
import { folderWarnings, prepareToWrite, requireWholeData } from './folder.js';
import { lockFolder } from './folder-lock.js';
import { LmdbReader, positionOf, storedKey, storedValue } from './reader.js';

const TRIMMED_AT_ONCE = 5000;
/** LMDB prints every failed write, so after a failure, such as a full disk, appends are refused for this long. */
const BACKOFF_MILLISECONDS = 1000;

/** The embedded store: one folder, one process. */
export class LmdbStore extends LmdbReader implements Store {
  private readonly group = new GroupCommit((values) => this.appendAll(values));
  private sequence: number;
  private holder: Lease | undefined;
  private failure: { error: Error; until: number } | undefined;
  /** LMDB merges batches that overlap, and then cannot say which of them a failure undid, so they run one at a time. */
  private readonly writes = new PQueue({ concurrency: 1 });
  /** Its events are named after tables. */
  private readonly written = new EventEmitter();

  private constructor(
    location: string,
    private readonly unlock: () => Promise<void>,
  ) {
    super(location, false);
    const [last = 0] = this.log.getKeys({ reverse: true, limit: 1 });
    this.sequence = last || Number(this.log.get(0)?.toString() ?? 0);
  }

  /** `checkData` runs once no other process can have the folder, and before LMDB touches the data. */
  static async open(folder: string, checkData: (folder: string) => void = requireWholeData): Promise<LmdbStore> {
    let unlock: (() => Promise<void>) | undefined;
    try {
      prepareToWrite(folder);
      unlock = await lockFolder(folder);
      checkData(folder);
      return new LmdbStore(folder, unlock);
    } catch (error) {
      await unlock?.();
      if (errorCode(error) === 'EEXIST') throw new UserError(`${folder}: this is a file; set dataDir to a folder`);
      throw fileError(folder, error);
    }
  }

  async commit(changes: readonly Change[], lease?: Lease): Promise<void> {
    if (lease) this.fence(lease);
    if (changes.length === 0) return;
    await this.write(() => {
      for (const { table, key, value } of changes) {
        if (value) this.records.put(storedKey(table, key), storedValue(table, key, value));
        else this.records.remove(storedKey(table, key));
      }
    });
    for (const table of this.written.eventNames())
      if (changes.some((change) => change.value && change.table === table)) this.written.emit(table);
  }

  onWrite(table: string, listener: () => void): () => void {
    this.written.on(table, listener);
    return () => void this.written.off(table, listener);
  }

  append(value: Uint8Array): Promise<LogPosition> {
    return this.group.append(value);
  }

  async trimLog(through: LogPosition, lease: Lease): Promise<void> {
    for (;;) {
      this.fence(lease);
      const keys = [...this.log.getKeys({ start: 1, end: Number(through) + 1, limit: TRIMMED_AT_ONCE })];
      const last = keys.at(-1);
      if (last === undefined) return;
      await this.write(() => {
        for (const key of keys) this.log.remove(key);
        // Key 0 is not a log entry. It stores the last trimmed position, so that an empty log never reuses one.
        this.log.put(0, Buffer.from(String(last)));
      });
    }
  }

  /** The folder lock already keeps every other process out, so this lease never expires. */
  async lease(_milliseconds: number, held?: Lease): Promise<Lease | undefined> {
    if (held) return this.holder?.token === held.token ? held : undefined;
    if (this.holder) return undefined;
    this.holder = { token: randomUUID() };
    return this.holder;
  }

  async release(lease: Lease): Promise<void> {
    if (this.holder?.token !== lease.token) return;
    this.holder = undefined;
    // Waits for the writes that are already queued, which the next holder of the lease must see.
    await this.writes.add(() => {});
  }

  async warnings(): Promise<string[]> {
    return folderWarnings(this.location);
  }

  override async close(): Promise<void> {
    await this.group.idle();
    await this.writes.onIdle();
    await super.close();
    await this.unlock();
  }

  private fence(lease: Lease): void {
    if (this.holder?.token !== lease.token) throw new FencedError('the lease is no longer held');
  }

  private async appendAll(values: Uint8Array[]): Promise<LogPosition[]> {
    if (this.failure && performance.now() < this.failure.until) throw this.failure.error;
    const first = this.sequence + 1;
    this.sequence += values.length;
    await this.write(() => {
      for (const [index, value] of values.entries()) this.log.put(first + index, value);
    });
    return values.map((_, index) => positionOf(first + index));
  }

  private write(operations: () => void): Promise<void> {
    return this.writes.add(async () => {
      try {
        await this.root.batch(operations);
        this.failure = undefined;
      } catch (error) {
        const cause = await (error as { commitError?: Promise<never> }).commitError?.catch((reason: unknown) => reason);
        const failed = new Error(`cannot write to ${this.location}`, { cause: cause ?? error });
        this.failure = { error: failed, until: performance.now() + BACKOFF_MILLISECONDS };
        throw failed;
      }
    });
  }
}
