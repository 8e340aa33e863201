import { TOTALS_FIELDS, type Totals, type UsageRecord, type Use } from '../../../engine/usage/totals.js';
import { inSteps } from '../steps.js';
import { fingerprint } from './fingerprint.js';
import { type TotalsAt, totalsView } from './totals-view.js';

/** A rollup as it is stored. It names its fields, so that old days stay readable when `Totals` gains a field. */
export interface StoredRollup {
  fields: string[];
  /** The rows' keys, one on each line. Unpacking a month's keys one by one is slow, and nearly all of them repeat. */
  keys: string;
  /** The keys' fingerprints, by which a month of rollups is merged without comparing strings. */
  ids: Float64Array;
  sums: Float64Array;
}

// This takes bare arrays and not a `StoredRollup`. V8 gives each unpacked object a hidden class of its own, and
// reading the arrays through such objects makes the loop ten times slower.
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

/** What a kind of rollup sums, and how it makes a row from a parsed key. */
interface RollupKind<Row> {
  fields: readonly (keyof Totals)[];
  totalsAt: TotalsAt;
  rowFrom(key: never, totals: Totals): Row;
}

/**
 * GPU-hour totals summed by a key of labels, such as cluster and model. A row's number never changes, because the job
 * rollup refers to account rows by number.
 */
export class Rollup<Row> {
  private readonly keys: string[] = [];
  /** Each row's number by the fingerprint of its key, in the order of the rows. */
  private readonly numbers = new Map<number, number>();
  private sums: Float64Array = new Float64Array(0);

  constructor(
    private readonly kind: RollupKind<Row>,
    stored?: StoredRollup,
  ) {
    this.merge(stored);
  }

  /** Returns the row's number. `key` is JSON, and so has no line break. */
  add(key: string, totals: Totals): number {
    const id = fingerprint(key);
    return this.addToRow(this.numbers.get(id) ?? this.addRow(id, key), totals);
  }

  addToRow(row: number, totals: Totals): number {
    const { sums, kind } = this;
    let cell = row * kind.fields.length;
    for (const field of kind.fields) {
      sums[cell] = (sums[cell] as number) + totals[field];
      cell++;
    }
    return row;
  }

  /** The number of the row whose key has this fingerprint. */
  numberOf(id: number): number | undefined {
    return this.numbers.get(id);
  }

  /** Adds a stored rollup to this one. Returns the number that each of its rows has here. */
  merge(stored: StoredRollup | undefined): number[] {
    if (!stored) return [];
    const columns = Int32Array.from(this.kind.fields, (field) => stored.fields.indexOf(field));
    this.makeRoomFor(stored.ids.length);
    const rows = this.rowsOf(stored.ids, stored.keys);
    addRows(this.sums, rows, columns, stored.sums, stored.fields.length);
    return rows;
  }

  toStored(): StoredRollup {
    return {
      fields: [...this.kind.fields],
      keys: this.keys.join('\n'),
      ids: new Float64Array([...this.numbers.keys()]),
      sums: this.sums.slice(0, this.keys.length * this.kind.fields.length),
    };
  }

  /** The rows' totals look into this rollup, so take them once all has been added. */
  rows(from = 0, to = this.keys.length): Row[] {
    const { fields, totalsAt, rowFrom } = this.kind;
    const keys = JSON.parse(`[${this.keys.slice(from, to).join()}]`) as never[];
    return keys.map((key, at) => rowFrom(key, totalsAt(this.sums, (from + at) * fields.length)));
  }

  /** Lets the event loop run in between. */
  eachRow(visit: (row: Row) => void): Promise<void> {
    return inSteps(this.keys.length, (from, to) => {
      for (const row of this.rows(from, to)) visit(row);
    });
  }

  private rowsOf(ids: Float64Array, keys: string): number[] {
    const rows = new Array<number>(ids.length);
    for (let at = 0, start = 0; at < ids.length; at++) {
      const next = keys.indexOf('\n', start) + 1 || keys.length + 1;
      const id = ids[at] as number;
      rows[at] = this.numbers.get(id) ?? this.addRow(id, keys.slice(start, next - 1));
      start = next;
    }
    return rows;
  }

  private addRow(id: number, key: string): number {
    const row = this.keys.push(key) - 1;
    this.numbers.set(id, row);
    this.makeRoomFor(row + 1);
    return row;
  }

  private makeRoomFor(rows: number): void {
    const width = this.kind.fields.length;
    if (rows * width <= this.sums.length) return;
    const grown = new Float64Array(Math.ceil(1.5 * rows) * width);
    grown.set(this.sums);
    this.sums = grown;
  }
}

/** All GPU time, by hardware and use. An empty cause is time that no finding explains. */
export interface FleetRow {
  cluster: string;
  model: string;
  nodeType: string;
  use: Use;
  cause: string;
  /** The partition of the job that held the GPU, as in `AccountRow`. */
  partition?: string;
  totals: Totals;
}

export const fleetKey = ({ cluster, model, nodeType, use, cause = '', job }: UsageRecord): string =>
  JSON.stringify([cluster, model, nodeType, use, cause, job?.partition ?? '']);

export const haveSameFleetKey = (a: UsageRecord, b: UsageRecord): boolean =>
  a.cluster === b.cluster &&
  a.model === b.model &&
  a.nodeType === b.nodeType &&
  a.use === b.use &&
  a.cause === b.cause &&
  a.job?.partition === b.job?.partition;

type FleetKey = [string, string, string, Use, string, partition?: string];

const FLEET: RollupKind<FleetRow> = {
  fields: TOTALS_FIELDS,
  totalsAt: totalsView(TOTALS_FIELDS),
  rowFrom: ([cluster, model, nodeType, use, cause, partition]: FleetKey, totals) => ({
    cluster,
    model,
    nodeType,
    use,
    cause,
    partition,
    totals,
  }),
};

export const fleetRollup = (stored?: StoredRollup): Rollup<FleetRow> => new Rollup(FLEET, stored);

/** Time held by jobs, by owner. An empty user or team is unknown. Its totals have hours but no activity sums. */
export interface AccountRow {
  cluster: string;
  user: string;
  team: string;
  model: string;
  cause: string;
  /** Empty for a job without one, and absent in what 1.0.0 stored. */
  partition?: string;
  /** An exemption covered the job when this time was recorded. */
  approved: boolean;
  totals: Totals;
}

const HOUR_FIELDS = TOTALS_FIELDS.filter((field) => !/Sum$|^(tensor|dram)Basis$|^stranded/.test(field));

type AccountKey = [string, string, string, string, string, partition?: string, approved?: number];

const ACCOUNTS: RollupKind<AccountRow> = {
  fields: HOUR_FIELDS,
  totalsAt: totalsView(HOUR_FIELDS),
  rowFrom: ([cluster, user, team, model, cause, partition, approved]: AccountKey, totals) => ({
    cluster,
    user,
    team,
    model,
    cause,
    partition,
    approved: approved === 1,
    totals,
  }),
};

export const accountRollup = (stored?: StoredRollup): Rollup<AccountRow> => new Rollup(ACCOUNTS, stored);

export const accountKey = ({ cluster, job, model, cause = '' }: UsageRecord, approved: boolean): string =>
  JSON.stringify([cluster, job?.user ?? '', job?.team ?? '', model, cause, job?.partition ?? '', Number(approved)]);

/** Some sites give each person a team of their own name, which must not reach /metrics. */
export const publicTeam = ({ user, team = '' }: { user?: string; team?: string }): string =>
  team !== '' && team === user ? 'personal' : team;

export type TeamOf = { cluster: string; user?: string; team?: string };

export const teamKey = (row: TeamOf): string => JSON.stringify([row.cluster, publicTeam(row)]);
