import { TOTALS_FIELDS, type Totals, type UsageRecord, type Use } from '../../../engine/usage/totals.js';
import { type Label, Rollup, type RollupKind, type StoredRollup } from './summed-rows.js';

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

export const fleetKey = ({ cluster, model, nodeType, use, cause = '', job }: UsageRecord): Label[] => [
  cluster,
  model,
  nodeType,
  use,
  cause,
  job?.partition ?? '',
];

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
  labelsInRow: 6,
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

const HOUR_FIELDS = TOTALS_FIELDS.slice(0, TOTALS_FIELDS.indexOf('stranded'));

type AccountKey = [string, string, string, string, string, partition?: string, approved?: number];

const ACCOUNTS: RollupKind<AccountRow> = {
  fields: HOUR_FIELDS,
  labelsInRow: 7,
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

export const accountKey = ({ cluster, job, model, cause = '' }: UsageRecord, approved: boolean): Label[] => [
  cluster,
  job?.user ?? '',
  job?.team ?? '',
  model,
  cause,
  job?.partition ?? '',
  Number(approved),
];

/** Some sites give each person a team of their own name, which must not reach /metrics. */
export const publicTeam = ({ user, team = '' }: { user?: string; team?: string }): string =>
  team !== '' && team === user ? 'personal' : team;

export type TeamOf = { cluster: string; user?: string; team?: string };

export const teamKey = (row: TeamOf): string => JSON.stringify([row.cluster, publicTeam(row)]);
