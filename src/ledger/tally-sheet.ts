import type { Booking, Use } from '../jobs/booking.js';
import { emptyTally, TALLY_FIELDS, type Tally } from '../jobs/tally.js';
import { fingerprint } from './fingerprint.js';
import { Numbering, withRoomFor } from './numbering.js';

/** Names its fields, so that a tally can gain one and old days stay readable. */
export interface StoredSheet {
  fields: string[];
  /** One a line, since unpacking a month's keys one by one is slow and nearly all of them repeat. */
  keys: string;
  /** The keys' fingerprints, by which a month of sheets is merged without comparing strings. */
  ids: Float64Array;
  sums: Float64Array;
}

// It takes bare arrays: each unpacked sheet has a shape of its own, and reading through one would slow the loop tenfold.
function addRows(
  sums: Float64Array,
  rows: number[],
  columns: Int32Array,
  added: Float64Array,
  addedWidth: number,
): void {
  const width = columns.length;
  for (let at = 0; at < rows.length; at++) {
    const start = (rows[at] as number) * width;
    for (let field = 0; field < width; field++) {
      const column = columns[field] as number;
      if (column >= 0)
        sums[start + field] = (sums[start + field] as number) + (added[at * addedWidth + column] as number);
    }
  }
}

/** Tallies by their labels. A row keeps its number for good, so that the job sheet can point at it. */
export class TallySheet {
  private readonly keys: string[] = [];
  private readonly rows = new Numbering();
  private sums: Float64Array = new Float64Array(0);

  constructor(private readonly fields: readonly (keyof Tally)[]) {}

  /** Returns the row's number. `key` is JSON, and so has no line break. */
  add(key: string, tally: Tally): number {
    const row = this.rows.numberOf(fingerprint(key));
    if (row === this.keys.length) this.addRow(key);
    let cell = row * this.fields.length;
    for (const field of this.fields) {
      this.sums[cell] = (this.sums[cell] ?? 0) + tally[field];
      cell++;
    }
    return row;
  }

  /** Returns the number here of each of the stored rows. */
  merge(stored: StoredSheet | undefined): number[] {
    if (!stored) return [];
    const columns = Int32Array.from(this.fields, (field) => stored.fields.indexOf(field));
    const rows = this.rowsOf(stored.ids, stored.keys);
    addRows(this.sums, rows, columns, stored.sums, stored.fields.length);
    return rows;
  }

  toStored(): StoredSheet {
    return {
      fields: [...this.fields],
      keys: this.keys.join('\n'),
      ids: this.rows.ids.slice(0, this.keys.length),
      sums: this.sums.slice(0, this.keys.length * this.fields.length),
    };
  }

  read<Row>(rowFrom: (key: string, tally: Tally) => Row): Row[] {
    let cell = 0;
    return this.keys.map((key) => {
      const tally = emptyTally();
      for (const field of this.fields) tally[field] = this.sums[cell++] ?? 0;
      return rowFrom(key, tally);
    });
  }

  private rowsOf(ids: Float64Array, keys: string): number[] {
    const rows = new Array<number>(ids.length);
    for (let at = 0, start = 0; at < ids.length; at++) {
      const next = keys.indexOf('\n', start) + 1 || keys.length + 1;
      rows[at] = this.rows.numberOf(ids[at] ?? 0);
      if (rows[at] === this.keys.length) this.addRow(keys.slice(start, next - 1));
      start = next;
    }
    return rows;
  }

  private addRow(key: string): void {
    this.sums = withRoomFor(this.sums, this.keys.push(key) * this.fields.length);
  }
}

/** All GPU time, by hardware. An empty cause is time that no finding explains. */
export interface FleetRow {
  cluster: string;
  model: string;
  nodeType: string;
  use: Use;
  cause: string;
  tally: Tally;
}

export const fleetSheet = (): TallySheet => new TallySheet(TALLY_FIELDS);

export const fleetKey = ({ cluster, model, nodeType, use, cause = '' }: Booking): string =>
  JSON.stringify([cluster, model, nodeType, use, cause]);

export function fleetRow(key: string, tally: Tally): FleetRow {
  const [cluster, model, nodeType, use, cause] = JSON.parse(key) as [string, string, string, Use, string];
  return { cluster, model, nodeType, use, cause, tally };
}

/** Time held by jobs, by whose it is. An empty user or team is unknown. Its tally has hours but no activity sums. */
export interface AccountRow {
  cluster: string;
  user: string;
  team: string;
  model: string;
  cause: string;
  tally: Tally;
}

const HOUR_FIELDS = TALLY_FIELDS.filter((field) => !/Sum$|^(tensor|dram)Basis$/.test(field));

export const accountSheet = (): TallySheet => new TallySheet(HOUR_FIELDS);

export const accountKey = ({ cluster, job, model, cause = '' }: Booking): string =>
  JSON.stringify([cluster, job?.user ?? '', job?.team ?? '', model, cause]);

/** Some sites give each person a team of their own name, which must not reach /metrics. */
export const publicTeam = ({ user, team = '' }: { user?: string; team?: string }): string =>
  team !== '' && team === user ? 'personal' : team;

export function accountRow(key: string, tally: Tally): AccountRow {
  const [cluster, user, team, model, cause] = JSON.parse(key) as [string, string, string, string, string];
  return { cluster, user, team, model, cause, tally };
}
