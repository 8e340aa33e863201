/** Proof of leadership. A commit that carries an expired lease is refused and changes nothing. */
export interface Lease {
  readonly token: string;
}

export class FencedError extends Error {
  override name = 'FencedError';
}

/** Sets a record, or deletes it when `value` is undefined. */
export interface Change {
  table: string;
  key: string;
  value: Uint8Array | undefined;
}

/** Keys are ordered by their UTF-8 bytes. `from` is inclusive and `to` exclusive. */
export interface KeyRange {
  prefix?: string;
  from?: string;
  to?: string;
  reverse?: boolean;
  limit?: number;
}

/** A place in the log. Positions are opaque, but compare correctly as strings. */
export type LogPosition = string;

export interface LogEntry {
  position: LogPosition;
  value: Uint8Array;
}

export interface Records {
  get(table: string, key: string): Promise<Uint8Array | undefined>;
  scan(table: string, range?: KeyRange): AsyncIterable<[key: string, value: Uint8Array]>;
  /**
   * Commits atomically, and durably once it resolves. The caller may then overwrite the values' memory. Throws
   * `FencedError` when `lease` is no longer held.
   */
  commit(changes: readonly Change[], lease?: Lease): Promise<void>;
  /** Calls `listener` after commits that set a record of the table, until the returned function is called. */
  onWrite?(table: string, listener: () => void): () => void;
}

/** Looks after a store that others can change behind the service's back. */
export interface Upkeep {
  /** Finds a table that has lost a part. */
  findDamage(): Promise<Error | undefined>;
  /** Whether the server has been told to delete everything since it started. */
  wasFlushed(): Promise<boolean>;
  /** Deletes the log and every table but `spared`, whatever state they are in. */
  erase(spared?: string): Promise<void>;
  /** Deletes what backups that were killed have left behind. */
  dropAbandonedCopies(): Promise<void>;
}

export interface Store extends Records {
  /** Whether other replicas may use this store too. */
  readonly shared: boolean;
  /** The folder or address, for messages. It never includes a password. */
  readonly location: string;
  readonly upkeep?: Upkeep;
  tables(): Promise<string[]>;
  /** Settings under which acknowledged data could be lost. */
  warnings(): Promise<string[]>;
  /** Adds an entry to the log, durably once it resolves. Concurrent appends share one flush. */
  append(value: Uint8Array): Promise<LogPosition>;
  /** In a shared store, whether an entry that this process has just appended is known to come right after `earlier`. */
  follows?(appended: LogPosition, earlier: LogPosition | undefined): boolean;
  readLog(after: LogPosition | undefined, limit: number): Promise<LogEntry[]>;
  /** Deletes the log up to a position. It may keep a few entries that were flushed together with a later one. */
  trimLog(through: LogPosition, lease: Lease): Promise<void>;
  /** Takes the lease if it is free, or extends `held`. Undefined means that another replica has it. */
  lease(milliseconds: number, held?: Lease): Promise<Lease | undefined>;
  release(lease: Lease): Promise<void>;
  close(): Promise<void>;
}

/** A read-only view of a store at one point in time, which later writes do not change. */
export type FrozenStore = Pick<Store, 'shared' | 'location' | 'get' | 'scan' | 'tables' | 'readLog' | 'close'>;

/** A scan reads this much at a time, and lets other work run in between. */
export const PAGE = { entries: 500, bytes: 1 << 20 };

// No UTF-8 text holds this byte, so it sorts after every continuation of a prefix.
const AFTER_ALL_TEXT = Buffer.from([0xff]);

/** The bytes between which a range's keys lie. `low` is inclusive and `high` exclusive. */
export function byteRange({ prefix = '', from = '', to }: KeyRange): { low: Buffer; high: Buffer } {
  const [first, start] = [Buffer.from(prefix), Buffer.from(from)];
  const last = Buffer.concat([first, AFTER_ALL_TEXT]);
  const end = to === undefined ? last : Buffer.from(to);
  return { low: start.compare(first) > 0 ? start : first, high: end.compare(last) < 0 ? end : last };
}
