import { randomBytes } from 'node:crypto';
import { briefOf } from '../../engine/jobs/identity.js';
import { type Profile, readResults } from '../../engine/profiles/profile.js';
import type { ProfileProblem } from '../../engine/profiles/task.js';
import { causeOf } from '../../engine/rules/verdict.js';
import { POST_EVERY } from '../../engine/telemetry/pace.js';
import type { JobSummary } from '../../engine/views.js';
import { DAY, MINUTE } from '../../util/time.js';
import { postedAtOf } from '../dispatch/messages.js';
import type { Figures } from '../groups/figures.js';
import { MultiMap } from '../groups/multi-map.js';
import type { Leader } from '../leader.js';
import type { CachedTable } from '../outbox/transaction.js';
import type { Recipient } from '../policy/decide.js';
import type { ProfilingSettings } from './config.js';
import { KEPT_FOR, openTasks, PROFILE_SECONDS, type ProfileRequest, taskResults } from './records.js';
import { answer, refuse } from './replies.js';

export const PROFILE_LIMITS = { nodes: 16, apart: 2 * MINUTE, ofJobInDay: 24, atOnce: 32 };
/** Agents work in real time, so `timeScale` does not shorten these two. */
const WAITS = { beforeMessage: MINUTE, forAgents: 2 * MINUTE };
/** A finding whose cause is still unknown is given another profile this often, since one may miss a rare pause. */
const RETRY = { apart: 30 * MINUTE, mostInDay: 3 };

/** Another profile would fail in the same way. */
const LASTING: readonly ProfileProblem[] = ['not-python', 'not-permitted', 'no-py-spy'];

const isHopeless = ({ reading, problems }: Profile): boolean =>
  !reading && problems.every(({ problem }) => LASTING.includes(problem));

/** An id is all that ties a result to its task, so it must not be guessable. */
const newId = (): string => randomBytes(16).toString('base64url');

/** Asks agents for profiles, reads their results, and hands those to the core and to the people who asked. */
export class Profiler {
  private readonly byJob = new MultiMap<string, ProfileRequest>();
  private readonly open = new Set<ProfileRequest>();
  /** Profiles that the core has been given, and has not judged yet. */
  private readonly unjudged = new Set<ProfileRequest>();

  constructor(
    private readonly leader: Leader,
    private readonly requests: CachedTable<ProfileRequest>,
  ) {
    for (const request of [...requests.rows.values()].sort((a, b) => a.askedAt - b.askedAt)) {
      this.byJob.add(request.job.key, request);
      if (!request.profile) this.open.add(request);
      else if (request.profile.reading) leader.core.setProfile(request.job.key, request.profile);
    }
  }

  /** The profile on which the group's diagnosis rests, or else a failed one that was taken for its finding. */
  requestBehind({ group: { lead } }: Figures): ProfileRequest | undefined {
    const { diagnosis, since } = lead.finding;
    if (diagnosis.profile !== undefined) return this.requests.get(diagnosis.profile);
    const latest = this.ofJob(lead.job.key).at(-1);
    return latest?.profile && !latest.profile.reading && latest.askedAt >= since ? latest : undefined;
  }

  /** Profiles the job behind a message that is about to go or has gone. Returns until when the message should wait. */
  profileFor({ group, job, now }: Figures, { contact, preferences }: Recipient): number | undefined {
    const { profiling, mode, core } = this.leader;
    const { finding } = group.lead;
    // Stacks never go to a channel, so there would be nobody to read them.
    const hasReader = contact.kind === 'person' && mode !== 'shadow' && preferences.profiling !== false;
    if (!profiling?.isAutomatic || !hasReader || !job || !core.readsProfiles(finding.rule)) return undefined;
    const earlier = this.ofJob(job.key).filter(({ askedAt }) => askedAt >= finding.since);
    const latest = earlier.at(-1);
    const mayRetry =
      causeOf(finding.diagnosis) === 'unknown' &&
      latest?.profile &&
      !isHopeless(latest.profile) &&
      now - latest.askedAt >= RETRY.apart &&
      earlier.filter(({ askedAt }) => now - askedAt < DAY).length < RETRY.mostInDay;
    if (!latest || mayRetry) this.start(job, now);

    const [first] = this.ofJob(job.key).filter(({ askedAt }) => askedAt >= finding.since);
    const isAwaited = first && (this.open.has(first) || this.unjudged.has(first));
    // Even a named cause waits, because the profile may name a deeper one and the headline should not change.
    const isUnsent = postedAtOf(this.leader, group) === undefined;
    return isAwaited && isUnsent ? first.askedAt + this.waitOf('beforeMessage') : undefined;
  }

  /**
   * Someone asked for a profile. One that is under way or was just taken serves them too. `askingId` is the same if
   * another leader carries out the same command again.
   */
  async request(askingId: string, jobKey: string, person: string, now: number): Promise<void> {
    const { leader } = this;
    const job = leader.core.jobSummary(jobKey);
    if (!job || !leader.profiling) return;
    const request = this.start(job, now);
    if (typeof request === 'string') return refuse(leader, job, { person, id: askingId }, request);
    const { profile, requesters } = request;
    if (profile) {
      const { stacks } = await this.read(request, leader.profiling);
      return answer(leader, { ...request, profile }, { person, id: askingId }, stacks);
    }
    request.requesters = [...new Set([...requesters, person])];
    this.requests.set(request.id, request);
  }

  /** Reads the profiles whose tasks have all been answered or have expired. */
  async finishDue(now: number): Promise<void> {
    const { records, profiling } = this.leader;
    for (const request of [...this.open]) {
      const results = await Promise.all(request.tasks.map(({ id }) => records.get(taskResults.name, id)));
      if (profiling && (now >= request.expiresAt || results.every(Boolean))) await this.finish(request, profiling, now);
    }
  }

  /** Call it after an evaluation. Returns the workloads whose messages no longer wait for a profile. */
  takeJudged(): string[] {
    const judged = [...this.unjudged].filter(({ job }) => this.leader.core.isJudged(job.key));
    for (const request of judged) this.unjudged.delete(request);
    return judged.map(({ job }) => job.workload);
  }

  async forgetOld(now: number): Promise<void> {
    const { records, transaction } = this.leader;
    for await (const [id, { at }] of taskResults.scan(records))
      if (now - at > KEPT_FOR.stacks) transaction.add(taskResults.remove(id));
    for (const request of this.requests.rows.values()) {
      if (now - request.askedAt <= KEPT_FOR.reading) continue;
      this.close(request);
      this.requests.delete(request.id);
      this.byJob.delete(request.job.key, request);
    }
  }

  /** An agent gets its task in the answer to its next post, which in a large fleet can be a minute away. */
  private waitOf(kind: keyof typeof WAITS): number {
    const { core, clock } = this.leader;
    return (WAITS[kind] + (core.hasLargeFleet ? POST_EVERY.slow - POST_EVERY.quick : 0)) * clock.scale;
  }

  private close(request: ProfileRequest): void {
    if (this.open.delete(request))
      for (const { id } of request.tasks) this.leader.transaction.add(openTasks.remove(id));
  }

  private ofJob(jobKey: string): ProfileRequest[] {
    return [...this.byJob.get(jobKey)];
  }

  /** Gives out the tasks, unless the job's last request is recent. If it cannot, it returns why, as a clause. */
  private start(job: JobSummary, now: number): ProfileRequest | string {
    const { core, transaction } = this.leader;
    const today = this.ofJob(job.key).filter(({ askedAt }) => now - askedAt < DAY);
    const latest = today.at(-1);
    if (latest && (!latest.profile || now - latest.askedAt < PROFILE_LIMITS.apart)) return latest;
    if (today.length >= PROFILE_LIMITS.ofJobInDay)
      return `it has had ${today.length} profiles in a day, which is the limit`;
    if (this.open.size >= PROFILE_LIMITS.atOnce) return 'too many profiles are under way; try again in a minute';
    const targets = core.profileTargets(job.key);
    if (!targets) return 'it is no longer running';
    if (targets.nodes.length === 0) return 'none of its nodes has an agent with profiling turned on';

    const [id, expiresAt] = [newId(), now + this.waitOf('forAgents')];
    const tasks = targets.nodes.slice(0, PROFILE_LIMITS.nodes).map(({ node, job: selector }) => {
      const task = { id: newId(), kind: 'profile', seconds: PROFILE_SECONDS, job: selector } as const;
      transaction.add(openTasks.put(task.id, { cluster: job.cluster, node, expiresAt, task }));
      return { id: task.id, node };
    });
    const about = { job: briefOf(job), nodes: job.nodes, counters: targets.counters };
    const request: ProfileRequest = { id, ...about, tasks, askedAt: now, expiresAt, requesters: [] };
    this.requests.set(id, request);
    this.byJob.add(job.key, request);
    this.open.add(request);
    return request;
  }

  private async read(
    { tasks }: ProfileRequest,
    { frames }: ProfilingSettings,
  ): Promise<ReturnType<typeof readResults>> {
    const results = tasks.map(async ({ id, node }) => [node, await taskResults.get(this.leader.records, id)] as const);
    return readResults(new Map(await Promise.all(results)), frames);
  }

  private async finish(request: ProfileRequest, settings: ProfilingSettings, now: number): Promise<void> {
    const { leader } = this;
    const { stacks, ...found } = await this.read(request, settings);
    const profile: Profile = { id: request.id, at: now, counters: request.counters, ...found };
    for (const person of request.requesters)
      await answer(leader, { ...request, profile }, { person, id: request.id }, stacks);
    Object.assign(request, { profile, requesters: [] });
    this.requests.set(request.id, request);
    this.close(request);
    this.unjudged.add(request);
    if (profile.reading) leader.core.setProfile(request.job.key, profile);
  }
}
