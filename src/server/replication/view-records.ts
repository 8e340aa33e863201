import type { FindingChange } from '../../engine/findings/finding.js';
import type { ClusterSummary, JobSummary } from '../../engine/views.js';
import { Table } from '../../store/table.js';

// How the leader's view is stored for the followers. Each part of a full view is a run of slices, each a packed list.

export const VIEW = 'view';
export const VERSION_KEY = 'version';
export const CLUSTERS_KEY = 'cluster-list';
/** The prefix of every slice's and update's key. */
export const SLICES = 'of/';

export type Part = 'runningJobs' | 'justEndedJobs' | 'openFindings' | 'pendingUsage';

/** The id of the last full view, how many slices its parts have, and how many updates have followed it. */
export interface ViewVersion {
  id: string;
  slices: Record<Part, number>;
  updates: number;
}

export interface Update {
  jobs: JobSummary[];
  findings: readonly FindingChange[];
}

export const versions = new Table<ViewVersion>(VIEW);
export const updates = new Table<Update>(VIEW);
export const clusterLists = new Table<ClusterSummary[]>(VIEW);

export const sliceKey = (id: string, part: Part, index: number): string => `${SLICES}${id}/${part}/${index}`;
export const updateKey = (id: string, number: number): string => `${SLICES}${id}/update/${number}`;
