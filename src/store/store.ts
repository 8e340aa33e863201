/** Proof of leadership. A write that carries an outdated one is refused whole. */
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

/** Opaque, but ordered as strings. */
export type LogPosition = string;

export interface LogEntry {
  position: LogPosition;
  value: Uint8Array;
}

export interface Records {
  get(table: string, key: string): Promise<Uint8Array | undefined>;
  scan(table: string, range?: KeyRange): AsyncIterable<[key: string, value: Uint8Array]>;
  /** All or nothing, and durable once it resolves. Throws `FencedError` when `lease` is no longer held. */
  commit(changes: readonly Change[], lease?: Lease): Promise<void>;
}

export interface Store extends Records {
  /** Whether other replicas use it too. */
  readonly shared: boolean;
  /** Durable once it resolves; concurrent appends share one flush. */
  append(value: Uint8Array): Promise<LogPosition>;
  readLog(after: LogPosition | undefined, limit: number): Promise<LogEntry[]>;
  /** May keep a few entries that were flushed together with a later one. */
  trimLog(through: LogPosition, lease: Lease): Promise<void>;
  /** Takes the lease if it is free, or extends `held`. Undefined means that another replica has it. */
  lease(milliseconds: number, held?: Lease): Promise<Lease | undefined>;
  release(lease: Lease): Promise<void>;
  close(): Promise<void>;
}
