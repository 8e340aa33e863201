import { randomUUID } from 'node:crypto';
import type { FindingChange } from '../../engine/findings/finding.js';
import type { FleetView, JobFilter, JobSummary } from '../../engine/views.js';
import { StagedWrites } from '../../store/staged-writes.js';
import type { Change, Lease, Records } from '../../store/store.js';
import { pack } from '../../store/table.js';
import { nextFreeTurn } from '../../util/turns.js';
import { type PackedUsage, packUsage } from './packed-usage.js';
import {
  CLUSTERS_KEY,
  clusterLists,
  type Part,
  SLICES,
  sliceKey,
  type Update,
  updateKey,
  updates,
  VERSION_KEY,
  VIEW,
  type ViewVersion,
  versions,
} from './view-records.js';

const ITEMS_IN_SLICE = 128;
/** Picking some jobs takes a pass over all of them, so a very large fleet's are summarised more at a time. */
const MOST_PASSES = 64;

function* inGroups<T>(items: readonly T[], size: number): Iterable<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** Thousands of changes in one record would take seconds to pack. There is always one, since it renews the list of clusters. */
function* inUpdates(jobs: readonly JobSummary[], findings: readonly FindingChange[]): Iterable<Update> {
  for (let start = 0; start < Math.max(1, jobs.length, findings.length); start += ITEMS_IN_SLICE) {
    const end = start + ITEMS_IN_SLICE;
    yield { jobs: jobs.slice(start, end), findings: findings.slice(start, end) };
  }
}

/** Publishes the leader's view of the fleet for the followers, as changes for the leader's next commit. */
export class Publisher {
  private version: ViewVersion | undefined;
  /** The keys of the slices and updates that the next full view replaces. */
  private stored: string[] = [];
  /** For each published job, whether it was published as running. */
  private readonly published = new Map<string, boolean>();

  constructor(
    private readonly records: Records,
    private readonly lease?: Lease,
  ) {}

  /** A large view is written as it is made, and only the returned changes make the followers read it. */
  async full(fleet: FleetView, pendingUsage?: PackedUsage): Promise<Change[]> {
    const replaced = this.version ? this.stored : await this.leftovers();
    const slices = { runningJobs: 0, justEndedJobs: 0, openFindings: 0, pendingUsage: 0 };
    const version = { id: randomUUID(), updates: 0, slices };
    const writes = new StagedWrites(this.records, this.lease);
    [this.version, this.stored] = [version, []];
    this.published.clear();
    const addSlice = async (part: Part, value: Uint8Array): Promise<void> => {
      const key = sliceKey(version.id, part, slices[part]++);
      this.stored.push(key);
      await writes.add({ table: VIEW, key, value });
    };
    const add = async (part: Part, items: readonly unknown[]): Promise<void> => {
      for (const group of inGroups(items, ITEMS_IN_SLICE)) {
        await addSlice(part, pack(group));
        await nextFreeTurn();
      }
    };

    for await (const jobs of this.unpublished((isWanted) => fleet.runningJobs(isWanted), true))
      await add('runningJobs', jobs);
    // A job that has ended since it was listed above is left to the next update, so that it is never both.
    for await (const jobs of this.unpublished((isWanted) => fleet.justEndedJobs(isWanted), false))
      await add('justEndedJobs', jobs);
    await add('openFindings', await fleet.openFindings());
    const usage = pendingUsage?.slices ?? [...inGroups(await fleet.pendingUsage(), ITEMS_IN_SLICE)].map(packUsage);
    for (const slice of usage) await addSlice('pendingUsage', slice);
    return [
      ...replaced.map((key) => updates.remove(key)),
      ...writes.takeRest(),
      clusterLists.put(CLUSTERS_KEY, await fleet.clusters()),
      versions.put(VERSION_KEY, version),
    ];
  }

  /** Publishes only the jobs that started, ended or had a finding change, since each summary reads an hour of data. */
  async update(fleet: FleetView, findings: readonly FindingChange[]): Promise<Change[]> {
    const { version } = this;
    if (!version) return this.full(fleet);
    const touched = new Set(findings.map(({ finding }) => finding.subject));
    const hasChanged = (key: string, isRunning: boolean): boolean =>
      touched.has(key) || this.published.get(key) !== isRunning;
    const running = this.markPublished(await fleet.runningJobs((_, key) => hasChanged(key, true)), true);
    const ended = this.markPublished(await fleet.justEndedJobs((_, key) => hasChanged(key, false)), false);
    const writes = new StagedWrites(this.records, this.lease);
    for (const update of inUpdates([...running, ...ended], findings)) {
      const key = updateKey(version.id, ++version.updates);
      this.stored.push(key);
      await writes.add(updates.put(key, update));
    }
    return [
      ...writes.takeRest(),
      clusterLists.put(CLUSTERS_KEY, await fleet.clusters()),
      versions.put(VERSION_KEY, version),
    ];
  }

  /** Summarises a few jobs at a time, since all the summaries at once would take more memory than the jobs do. */
  private async *unpublished(
    list: (isWanted: JobFilter) => Promise<JobSummary[]>,
    asRunning: boolean,
  ): AsyncIterable<JobSummary[]> {
    const keys: string[] = [];
    await list((_, key) => {
      if (!this.published.has(key)) keys.push(key);
      return false;
    });
    for (const group of inGroups(keys, Math.max(ITEMS_IN_SLICE, Math.ceil(keys.length / MOST_PASSES)))) {
      const wanted = new Set(group);
      yield this.markPublished(await list((_, key) => wanted.has(key)), asRunning);
    }
  }

  /** What earlier leaders published, and what a crash left half written. */
  private async leftovers(): Promise<string[]> {
    const keys: string[] = [];
    for await (const [key] of this.records.scan(VIEW, { prefix: SLICES })) keys.push(key);
    return keys;
  }

  private markPublished(jobs: JobSummary[], asRunning: boolean): JobSummary[] {
    for (const { key } of jobs) this.published.set(key, asRunning);
    return jobs;
  }
}
