import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import { DamagedStore } from '../errors.js';
import { GroupCommit } from '../group-commit.js';
import {
  byteRange,
  type Change,
  FencedError,
  type FrozenStore,
  type KeyRange,
  type Lease,
  type LogEntry,
  type LogPosition,
  PAGE,
  type Store,
} from '../store.js';
import { listenForAnnouncements } from './announcements.js';
import { durabilityWarnings } from './connection.js';
import { Keys } from './keys.js';
import { bundlesOf, entriesIn, firstIdAfter, positionsIn } from './log.js';
import { type Argument, SCRIPTS, type ScriptName } from './scripts.js';
import { RedisUpkeep } from './upkeep.js';

const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
const bound = (kind: '[' | '(', key: Buffer): Buffer => Buffer.concat([Buffer.from(kind), key]);

const FIRST_BUNDLES_READ = 4;

/** The store that replicas share. */
export class RedisStore implements Store {
  readonly shared = true;
  readonly upkeep: RedisUpkeep;
  private readonly keys: Keys;
  private readonly group = new GroupCommit((values) => this.appendAll(values));
  /** What stops each listener of `onWrite`. */
  private readonly listening = new Set<() => void>();
  /** For each entry of the latest flush, the one before it in the log. */
  private predecessors = new Map<LogPosition, LogPosition | undefined>();

  constructor(
    private readonly redis: Redis,
    prefix: string,
    readonly location: string,
  ) {
    for (const [name, lua] of Object.entries(SCRIPTS)) redis.defineCommand(name, { lua });
    this.keys = new Keys(prefix);
    this.upkeep = new RedisUpkeep(redis, this.keys, location, (...script) => this.run(...script));
  }

  async get(table: string, key: string): Promise<Uint8Array | undefined> {
    this.gatherCommands();
    return (await this.explainErrors(this.redis.hgetBuffer(this.keys.of(table)[0], key))) ?? undefined;
  }

  async *scan(table: string, range: KeyRange = {}): AsyncIterable<[string, Uint8Array]> {
    const { low, high } = byteRange(range);
    const command = range.reverse ? 'ZREVRANGEBYLEX' : 'ZRANGEBYLEX';
    const stop = range.reverse ? bound('[', low) : bound('(', high);
    let start = range.reverse ? bound('(', high) : bound('[', low);
    for (let left = range.limit ?? Number.POSITIVE_INFINITY; left > 0; ) {
      const request = [command, start, stop, Math.min(left, PAGE.entries), PAGE.bytes];
      const [more, ...rows] = await this.run<[number, ...Buffer[]]>('scanPage', this.keys.of(table), request);
      for (let index = 0; index < rows.length; index += 2, left--) {
        yield [String(rows[index]), rows[index + 1] as Buffer];
      }
      if (!more) return;
      start = bound('(', rows.at(-2) as Buffer);
    }
  }

  async commit(changes: readonly Change[], lease?: Lease): Promise<void> {
    const tables = [...new Set(changes.map(({ table }) => table))];
    const keysOf = (table: string): string[] => [...this.keys.of(table), this.keys.announcements(table)];
    const keys = [this.keys.lease, this.keys.tables, ...tables.flatMap(keysOf)];
    const values: Argument[] = [lease?.token ?? '', ...tables];
    for (const { table, key, value } of changes) {
      const place = 3 + 3 * tables.indexOf(table);
      values.push(value ? place : -place, key, value ? asBuffer(value) : '');
    }
    await this.run('commitChanges', keys, values);
  }

  onWrite(table: string, listener: () => void): () => void {
    const disconnect = listenForAnnouncements(this.redis, this.keys.announcements(table), listener);
    const stop = (): void => {
      this.listening.delete(stop);
      disconnect();
    };
    this.listening.add(stop);
    return stop;
  }

  append(value: Uint8Array): Promise<LogPosition> {
    return this.group.append(value);
  }

  follows(appended: LogPosition, earlier: LogPosition | undefined): boolean {
    return earlier !== undefined && this.predecessors.get(appended) === earlier;
  }

  async readLog(after: LogPosition | undefined, limit: number): Promise<LogEntry[]> {
    const entries: LogEntry[] = [];
    for (let count = FIRST_BUNDLES_READ; ; count *= 2) {
      const last = entries.at(-1)?.position ?? after;
      const start = last ? firstIdAfter(last) : '-';
      const bundles = await this.explainErrors(this.redis.xrangeBuffer(this.keys.log, start, '+', 'COUNT', count));
      for (const [id, [, bundle]] of bundles) {
        entries.push(...entriesIn(id, bundle as Buffer).filter(({ position }) => position > (last ?? '')));
        if (entries.length >= limit) return entries.slice(0, limit);
      }
      if (bundles.length < count) return entries;
    }
  }

  async trimLog(through: LogPosition, lease: Lease): Promise<void> {
    await this.run('trimEntries', [this.keys.lease, this.keys.log], [lease.token, firstIdAfter(through)]);
  }

  async lease(milliseconds: number, held?: Lease): Promise<Lease | undefined> {
    const [key, duration] = [this.keys.lease, Math.ceil(milliseconds)];
    if (held) return (await this.run('extendLease', [key], [held.token, duration])) ? held : undefined;
    const token = randomUUID();
    return (await this.explainErrors(this.redis.set(key, token, 'PX', duration, 'NX'))) ? { token } : undefined;
  }

  async release(lease: Lease): Promise<void> {
    await this.run('extendLease', [this.keys.lease], [lease.token, 0]);
  }

  tables(): Promise<string[]> {
    return this.explainErrors(this.redis.smembers(this.keys.tables));
  }

  warnings(): Promise<string[]> {
    return durabilityWarnings(this.redis);
  }

  /** Copies every key within Redis in one step. Closing the copy deletes it and closes this store too. */
  async freeze(): Promise<FrozenStore> {
    const { keys, tables, requireWhole, drop } = await this.upkeep.copy();
    const { shared, location } = this;
    const copy = new RedisStore(this.redis, keys.prefix, location);
    // To Redis a key that has gone is merely empty, so every read ends with a check that none has.
    return {
      ...{ shared, location, tables: async () => tables },
      get: (table, key) => copy.get(table, key).finally(requireWhole),
      readLog: (after, limit) => copy.readLog(after, limit).finally(requireWhole),
      async *scan(table, range) {
        try {
          yield* copy.scan(table, range);
        } finally {
          await requireWhole();
        }
      },
      close: () => drop().finally(() => this.close()),
    };
  }

  async close(): Promise<void> {
    for (const stop of this.listening) stop();
    await this.group.idle();
    this.redis.disconnect();
  }

  private async appendAll(values: Uint8Array[]): Promise<LogPosition[]> {
    const bundles = bundlesOf(values);
    const entries = bundles.map(({ bytes }) => bytes);
    const [lastId, ...ids] = await this.run<Buffer[]>('appendEntries', [this.keys.log], entries);
    const positions = bundles.flatMap(({ count }, at) => positionsIn(ids[at] as Buffer, count));
    const last = lastId?.length ? positionsIn(lastId, 1)[0] : undefined;
    this.predecessors = new Map(positions.map((position, at) => [position, positions[at - 1] ?? last]));
    return positions;
  }

  /** Sends the commands of this turn in one write, since a report may read hundreds of records at once. */
  private gatherCommands(): void {
    const { stream } = this.redis;
    if (stream.writableCorked) return;
    stream.cork();
    process.nextTick(() => stream.uncork());
  }

  private run<T>(script: ScriptName, keys: string[], values: Argument[]): Promise<T> {
    // ioredis adds a method for each script, which its types cannot know.
    const scripts = this.redis as unknown as Record<`${ScriptName}Buffer`, (all: Argument[]) => Promise<T>>;
    return this.explainErrors(scripts[`${script}Buffer`]([keys.length, ...keys, ...values]));
  }

  private async explainErrors<T>(command: Promise<T>): Promise<T> {
    try {
      return await command;
    } catch (error) {
      if (error instanceof Error && error.message.startsWith('FENCED')) {
        throw new FencedError('the lease is no longer held');
      }
      if (error instanceof Error && /^(MISSING|WRONGTYPE)/.test(error.message))
        throw DamagedStore.ofRedis(this.location, 'one of its keys has been evicted, deleted or overwritten');
      // ioredis's own message names its options, which mean nothing to an operator.
      if (this.redis.status !== 'ready' || !this.redis.stream.writable)
        throw new Error(`${this.location} cannot be reached`);
      throw new Error(`${this.location} failed`, { cause: error });
    }
  }
}
