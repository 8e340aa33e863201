import { isDeepStrictEqual } from 'node:util';
import type { JobState } from '../../engine/watch/job-states.js';
import { recipientOf } from '../dispatch/recipients.js';
import type { Leader } from '../leader.js';
import type { CachedTable } from '../outbox/transaction.js';
import { WatchDelivery } from './delivery.js';
import { type Following, follow, mayBringNews, openThread } from './follow.js';
import type { WatchedRun } from './run-events.js';
import { type Subject, Subjects } from './subjects.js';
import { type WatchThread, watchedRuns, watchThreads } from './threads.js';
import { APPEARS_WITHIN, type Watch, watches, watchFor, watchKey } from './watches.js';

/**
 * Follows the jobs that people watch:
 *
 *     watches + the core's jobs -> subjects.ts -> follow.ts (events) -> delivery.ts (decide(), outbox)
 *
 * An event is stored in one transaction with the note that it has happened, so it goes once, whichever replica leads.
 */
export class Watcher {
  private readonly subjects: Subjects;
  private readonly delivery: WatchDelivery;

  private constructor(
    private readonly leader: Leader,
    private readonly threads: CachedTable<WatchThread>,
    private readonly runs: CachedTable<WatchedRun>,
    memberships: CachedTable<string>,
  ) {
    this.subjects = new Subjects(leader.owners);
    this.delivery = new WatchDelivery(leader, runs, memberships);
  }

  static async load(leader: Leader, memberships: CachedTable<string>): Promise<Watcher> {
    const { transaction } = leader;
    return new Watcher(
      leader,
      await transaction.cache(watchThreads),
      await transaction.cache(watchedRuns),
      memberships,
    );
  }

  watchedRunKeys(): Set<string> {
    return new Set([...this.runs.rows.values()].map(({ run }) => run));
  }

  async check(): Promise<void> {
    const { core, records, clock, transaction } = this.leader;
    // A watch that the last check removed would be read again until that is saved.
    await transaction.save();
    const all = [...(await watches.all(records)).values()];
    if (all.length + this.threads.rows.size + this.runs.rows.size === 0) return;
    const now = clock.now();
    const states = core.jobStates();
    const subjects = await this.subjects.find(all, states, now);

    const following = { core, runs: this.runs, now };
    for (const [key, subject] of subjects) this.advance(key, subject, following);
    for (const [key, thread] of this.threads.rows)
      if (!subjects.has(key) && !thread.isOver) this.advanceUnmatched(key, thread, all, states, following);
    this.forgetOld(all, states, subjects, now);
    await Promise.all([...this.threads.rows].map(([key, thread]) => this.deliver(key, thread, now)));
  }

  private advance(key: string, subject: Subject, following: Following): void {
    const { watch, states } = subject;
    const known = this.threads.get(key);
    if (watch.isOff) {
      if (known) this.drop(key, known);
    } else if (known && !known.isOver) this.follow(key, structuredClone(known), subject, following);
    else if (states.some((state) => mayBringNews(state, states, watch, following))) {
      // A new job under an old one's id gets a thread of its own, which takes over any events that still wait.
      if (known) this.delivery.close(known);
      this.follow(key, openThread(subject, known?.unsent ?? [], following.now), subject, following);
    } else this.end(watch);
  }

  /** The thread's job has vanished, is no longer watched, or is not known to be the watcher's any more. */
  private advanceUnmatched(
    key: string,
    thread: WatchThread,
    all: Watch[],
    states: JobState[],
    following: Following,
  ): void {
    const { person, job } = thread;
    const watch = watchFor(
      all.filter((other) => other.person === person),
      job,
    );
    const isListed = states.some(
      ({ cluster, id, array }) => cluster === job.cluster && (id === job.id || array === job.id),
    );
    if (!watch || watch.isOff || (isListed && this.subjects.ownerOf(job.user))) this.drop(key, thread);
    else if (!isListed) this.follow(key, structuredClone(thread), { watch, job, states: [] }, following);
  }

  private follow(key: string, thread: WatchThread, { watch, states }: Subject, following: Following): void {
    follow(thread, watch, states, following);
    if (thread.isOver) this.end(watch);
    if (!isDeepStrictEqual(this.threads.get(key), thread)) this.threads.set(key, thread);
  }

  private async deliver(key: string, thread: WatchThread, now: number): Promise<void> {
    const { person, job, unsent } = thread;
    if (this.delivery.noteRoot(thread)) this.threads.set(key, thread);
    if (unsent.length > 0) {
      const owner = this.subjects.ownerOf(job.user);
      const recipient = await recipientOf(this.leader, owner?.id === person ? owner : { kind: 'person', id: person });
      this.delivery.deliver(thread, recipient, now);
      if (thread.unsent.length < unsent.length) this.threads.set(key, thread);
    }
    if (thread.isOver && thread.unsent.length === 0) this.drop(key, thread);
  }

  private end(watch: Watch): void {
    if (watch.job) this.leader.transaction.add(watches.remove(watchKey(watch)));
  }

  private drop(key: string, thread: WatchThread): void {
    this.delivery.close(thread);
    this.threads.delete(key);
  }

  private forgetOld(all: Watch[], states: JobState[], subjects: Map<string, Subject>, now: number): void {
    const listed = new Set(states.map(({ key }) => key));
    for (const [key, { run }] of this.runs.rows) if (!listed.has(run)) this.runs.delete(key);
    const inUse = new Set([...subjects.values()].map(({ watch }) => watch));
    for (const watch of all) {
      const { person, since, job } = watch;
      if (!job || inUse.has(watch) || now - since <= APPEARS_WITHIN) continue;
      const isFollowed = (thread: WatchThread): boolean => thread.person === person && thread.job.id === job.id;
      if (![...this.threads.rows.values()].some(isFollowed)) this.end(watch);
    }
  }
}
