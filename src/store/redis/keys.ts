/** The names of a store's keys in Redis. */
export class Keys {
  readonly lease: string;
  readonly log: string;
  /** The set of the tables' names. */
  readonly tables: string;
  /** The keys that backups have copied, scored by when each may be deleted. */
  readonly copies: string;

  constructor(readonly prefix: string) {
    [this.lease, this.log] = [`${prefix}lease`, `${prefix}log`];
    [this.tables, this.copies] = [`${prefix}tables`, `${prefix}copies`];
  }

  /** A table is a hash of its values and a sorted set of its keys. */
  of(table: string): [values: string, keys: string] {
    return [`${this.prefix}values:${table}`, `${this.prefix}keys:${table}`];
  }

  /** The stream in which a table's new records are announced. It holds no data. */
  announcements(table: string): string {
    return `${this.prefix}written:${table}`;
  }

  /** The keys that hold data, the table names first. */
  data(tables: string[]): string[] {
    return [this.tables, this.log, ...tables.flatMap((table) => this.of(table))];
  }
}
