import type { JobBrief } from '../../engine/jobs/identity.js';
import { emptyTotals } from '../../engine/usage/totals.js';
import type { JobSummary } from '../../engine/views.js';
import type { Records } from '../../store/store.js';
import { Table } from '../../store/table.js';
import { fingerprint, keyPart } from './rollups/fingerprint.js';
import { inBatches } from './steps.js';
import type { LedgerWrite, Transaction } from './transaction.js';

/**
 * By a job's fingerprint: its brief while it runs, so that a ranking can name it, and its summary once it has ended.
 */
const jobRecords = new Table<JobBrief | JobSummary>('ledger-jobs');
/** Points to the record of the latest ended job of each id or name, for each owner and cluster (`lookupKeys`). */
const jobIndex = new Table<[job: number, startedAt: number]>('ledger-job-index');
/** Ended jobs in the order in which they were stored, so that retention finds the oldest without a scan of all. */
const retentionPages = new Table<{ endedAt: number; jobs: number[] }>('ledger-job-pages');

const JOBS_ON_PAGE = 512;
/** Keeps each commit small after retention has been shortened. Later commits drop the rest. */
const MOST_PAGES_DROPPED = 32;

const recordKey = (job: number): string => job.toString(36);
const isSummary = (record: JobBrief | JobSummary | undefined): record is JobSummary =>
  record !== undefined && 'totals' in record;

/** Version 1.0.0 also indexed each workload's last run with a finding. Such an entry goes when its job does. */
const flaggedRunKey = (workload: string): string => `flagged/${keyPart(workload)}`;

function lookupKeys({ id, name, user = '', cluster }: JobSummary): string[] {
  const words = name === undefined || name === id ? [id] : [id, name];
  return words.map((word) => `${keyPart(word)}/${keyPart(user)}/${keyPart(cluster)}`);
}

/** Leaves out undefined fields and zero totals, whose names would be most of a small job's record. */
function trimmed(job: JobSummary): JobSummary {
  const present = <T extends object>(value: T, blank: unknown): T =>
    Object.fromEntries(Object.entries(value).filter(([, part]) => part !== blank)) as T;
  return present({ ...job, handle: undefined, wastingGpus: undefined, totals: present(job.totals, 0) }, undefined);
}

export function readBrief(records: Records, job: number): Promise<JobBrief | undefined> {
  return jobRecords.get(records, recordKey(job));
}

export async function readEndedJob(records: Records, job: number): Promise<JobSummary | undefined> {
  const record = await jobRecords.get(records, recordKey(job));
  return isSummary(record) ? { ...record, totals: { ...emptyTotals(), ...record.totals } } : undefined;
}

export async function storeBriefs(
  transaction: Transaction,
  jobs: readonly number[],
  briefOf: (job: number) => JobBrief | undefined,
): Promise<void> {
  await inBatches(jobs, async (job) => {
    const brief = briefOf(job);
    if (brief && !isSummary(await jobRecords.get(transaction, recordKey(job))))
      transaction.write(jobRecords.put(recordKey(job), brief));
  });
}

/** `areEarlier` marks imported jobs from before the service's own, which retention must come to first. */
export async function storeEndedJobs(
  { transaction, state }: LedgerWrite,
  ended: JobSummary[],
  areEarlier = false,
): Promise<void> {
  const jobs = ended.toSorted((a, b) => (a.endedAt ?? a.startedAt) - (b.endedAt ?? b.startedAt));
  const latest = new Map<string, [job: number, startedAt: number]>();
  const ids = await inBatches(jobs, async (job) => {
    const id = fingerprint(job.key);
    transaction.write(jobRecords.put(recordKey(id), trimmed(job)));
    for (const key of lookupKeys(job))
      if (job.startedAt >= (latest.get(key)?.[1] ?? 0)) latest.set(key, [id, job.startedAt]);
    return id;
  });
  await inBatches([...latest], async ([key, entry]) => {
    if (entry[1] >= ((await jobIndex.get(transaction, key))?.[1] ?? 0)) transaction.write(jobIndex.put(key, entry));
  });
  const padded = (number: number): string => String(Math.round(number)).padStart(10, '0');
  const place = (areEarlier ? [0, jobs[0]?.endedAt ?? 0, state.revision] : [state.revision]).map(padded).join('/');
  for (let at = 0; at < jobs.length; at += JOBS_ON_PAGE) {
    const key = `${place}/${String(at).padStart(8, '0')}`;
    const page = ids.slice(at, at + JOBS_ON_PAGE);
    transaction.write(retentionPages.put(key, { endedAt: jobs[at + page.length - 1]?.endedAt ?? 0, jobs: page }));
  }
  state.endedJobs += jobs.length;
}

export async function dropOldJobs(write: LedgerWrite, endedBefore: number, maxJobs: number): Promise<void> {
  const { transaction, state } = write;
  for (const [key, page] of await retentionPages.all(transaction, { limit: MOST_PAGES_DROPPED })) {
    const count = page.endedAt < endedBefore ? page.jobs.length : state.endedJobs - maxJobs;
    if (count <= 0) return;
    const dropped = page.jobs.splice(0, count);
    await inBatches(dropped, (job) => dropJob(write, job));
    state.endedJobs -= dropped.length;
    transaction.write(page.jobs.length > 0 ? retentionPages.put(key, page) : retentionPages.remove(key));
  }
}

async function dropJob({ transaction, state }: LedgerWrite, id: number): Promise<void> {
  const job = await readEndedJob(transaction, id);
  transaction.write(jobRecords.remove(recordKey(id)));
  if (!job) return;
  state.forgottenUntil = Math.max(state.forgottenUntil ?? 0, job.endedAt ?? 0);
  for (const key of [...lookupKeys(job), flaggedRunKey(job.workload)])
    if ((await jobIndex.get(transaction, key))?.[0] === id) transaction.write(jobIndex.remove(key));
}

const MOST_NAMESAKES = 20;

/** The latest ended jobs with this id or name: at most one for each owner and cluster. */
export async function findEndedJobs(
  records: Records,
  word: string,
  users?: readonly string[],
  isWanted = (_job: JobSummary) => true,
): Promise<JobSummary[]> {
  const prefixes = users?.map((user) => `${keyPart(word)}/${keyPart(user)}/`) ?? [`${keyPart(word)}/`];
  const found = await Promise.all(prefixes.map((prefix) => jobIndex.all(records, { prefix })));
  const latest = found.flatMap((some) => [...some.values()]).sort((a, b) => b[1] - a[1]);
  const jobs: JobSummary[] = [];
  for (const [key] of latest) {
    const job = await readEndedJob(records, key);
    if (job && (job.id === word || job.name === word) && isWanted(job) && jobs.push(job) === MOST_NAMESAKES) break;
  }
  return jobs;
}

export async function lastEndedJobs(records: Records, count: number): Promise<JobSummary[]> {
  const newest = [...(await retentionPages.all(records, { reverse: true, limit: count })).values()];
  const ids = newest.flatMap(({ jobs }) => jobs.reverse()).slice(0, count);
  return (await inBatches(ids, (job) => readEndedJob(records, job))).filter((job) => job !== undefined);
}
