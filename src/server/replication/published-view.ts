import { askForJobDetail } from '../../alerting/mailbox.js';
import type { Finding } from '../../engine/findings/finding.js';
import type { UsageRecord } from '../../engine/usage/totals.js';
import {
  byMostWasted,
  type ClusterSummary,
  everyJob,
  type FleetView,
  type JobDetail,
  type JobSummary,
} from '../../engine/views.js';
import type { Records } from '../../store/store.js';
import { unpack } from '../../store/table.js';
import { unavailable } from '../http/http-error.js';
import { unpackUsage } from './packed-usage.js';
import {
  CLUSTERS_KEY,
  clusterLists,
  type Part,
  sliceKey,
  type Update,
  updateKey,
  VERSION_KEY,
  VIEW,
  type ViewVersion,
  versions,
} from './view-records.js';

type Decode<T> = (bytes: Uint8Array) => T;

/** A read starts again when the leader replaces the view under it. */
const MOST_ATTEMPTS = 5;

/** A follower's view: the fleet as of the leader's last evaluation. Each record is fetched on first use, then cached. */
export class PublishedView implements FleetView {
  private fullViewId: string | undefined;
  private readonly fetched = new Map<string, Promise<unknown>>();

  constructor(private readonly records: Records) {}

  async runningJobs(isWanted = everyJob): Promise<JobSummary[]> {
    const jobs = await this.jobs('runningJobs');
    return jobs.filter((job) => job.endedAt === undefined && isWanted(job, job.key)).sort(byMostWasted);
  }

  async runningUsers(): Promise<string[]> {
    return [...new Set((await this.runningJobs()).flatMap(({ user }) => user ?? []))];
  }

  async justEndedJobs(isWanted = everyJob): Promise<JobSummary[]> {
    return (await this.jobs('justEndedJobs')).filter((job) => job.endedAt !== undefined && isWanted(job, job.key));
  }

  async openFindings(): Promise<Finding[]> {
    const { items, later } = await this.read<Finding>('openFindings');
    const open = new Map(items.map((finding) => [finding.key, finding]));
    for (const { kind, finding } of later.flatMap(({ findings }) => findings)) {
      if (kind === 'closed') open.delete(finding.key);
      else open.set(finding.key, finding);
    }
    return [...open.values()];
  }

  async clusters(): Promise<ClusterSummary[]> {
    const { id, updates } = await this.readVersion();
    // Every update rewrites the list.
    const list = await this.cached(`${id}/clusters/${updates}`, () => clusterLists.get(this.records, CLUSTERS_KEY));
    return [...(list ?? [])];
  }

  async pendingUsage(): Promise<readonly UsageRecord[]> {
    const { id } = await this.readVersion();
    return this.cached(`${id}/all-pending`, async () => (await this.read('pendingUsage', unpackUsage)).items);
  }

  async jobDetail(key: string): Promise<JobDetail | undefined> {
    const reply = await askForJobDetail(this.records, key);
    if (!reply) throw unavailable('the leader is changing');
    return reply.detail;
  }

  /** The jobs of one part of the full view and of every later update, each as it was last published. */
  private async jobs(part: Part): Promise<JobSummary[]> {
    const { items, later } = await this.read<JobSummary>(part);
    const changed = later.flatMap(({ jobs }) => jobs);
    return changed.length === 0 ? items : [...new Map([...items, ...changed].map((job) => [job.key, job])).values()];
  }

  /** One part of the full view, and the updates since. */
  private async read<T>(part: Part, decode: Decode<T[]> = unpack): Promise<{ items: T[]; later: Update[] }> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const { id, slices, updates } = await this.readVersion();
      const [items, later] = await Promise.all([
        this.all<T[]>(slices[part], (at) => sliceKey(id, part, at), decode),
        this.all<Update>(updates, (at) => updateKey(id, at + 1)),
      ]);
      if (items && later) return { items: items.flat(), later };
    }
    throw unavailable("the leader's view cannot be read");
  }

  /** Undefined if any of the records has gone. */
  private async all<T>(
    length: number,
    keyOf: (at: number) => string,
    decode: Decode<T> = unpack,
  ): Promise<T[] | undefined> {
    const fetch = async (key: string): Promise<T | undefined> => {
      const bytes = await this.records.get(VIEW, key);
      return bytes && decode(bytes);
    };
    const found = await Promise.all(Array.from({ length }, (_, at) => this.cached(keyOf(at), () => fetch(keyOf(at)))));
    return found.includes(undefined) ? undefined : (found as T[]);
  }

  /** Reads the current version, and empties the cache if the leader has published a new full view. */
  private async readVersion(): Promise<ViewVersion> {
    const version = await versions.get(this.records, VERSION_KEY);
    if (!version) throw unavailable('no replica has led yet');
    if (version.id !== this.fullViewId) this.fetched.clear();
    this.fullViewId = version.id;
    return version;
  }

  private cached<T>(key: string, fetch: () => Promise<T>): Promise<T> {
    const known = this.fetched.get(key);
    if (known) return known as Promise<T>;
    const fetching = fetch();
    this.fetched.set(key, fetching);
    fetching.catch(() => this.fetched.delete(key));
    return fetching;
  }
}
