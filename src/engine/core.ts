import { copyWith } from '../util/objects.js';
import { minuteOf } from '../util/time.js';
import { summariseCluster } from './cluster-views.js';
import { Evaluation, judgeShortRecording } from './evaluation.js';
import { EvaluationContext } from './facts/evaluation-context.js';
import { JobSubject } from './facts/job/job-subject.js';
import type { Finding, FindingChange } from './findings/finding.js';
import { JobViews } from './job-views.js';
import { briefOfRun, type Run } from './jobs/run.js';
import type { PendingJob, Schedule } from './jobs/schedule.js';
import type { Profile } from './profiles/profile.js';
import { type ProfileTargets, profileTargets } from './profiles/targets.js';
import { type AddressableJob, aliasesOf } from './progress/directory.js';
import type { ProgressEvent } from './progress/progress.js';
import { clusterFor } from './renames.js';
import type { Evaluator } from './rules/verdict.js';
import { advance, sealsAt, startOver } from './sealing.js';
import { restorePart, type SnapshotPart, snapshotOf } from './snapshot.js';
import { type CoreSettings, State } from './state.js';
import type { ReportBody } from './telemetry/report.js';
import type { UsageRecord } from './usage/totals.js';
import { UsageRecords, unseenTime } from './usage/usage-records.js';
import {
  byMostWasted,
  type ClusterSummary,
  everyJob,
  type FleetView,
  type JobDetail,
  type JobReadings,
  type JobSummary,
  type Sealed,
  type Timeline,
  type TimelinePart,
} from './views.js';
import type { Period } from './watch/history.js';
import { type JobState, jobStates } from './watch/job-states.js';
import { type RunEvidence, readPeriods, runEvidence } from './watch/readings.js';
import { atOnce, inTurns, Yielder } from './yielder.js';

const USAGE_RECORDS_IN_PART = 256;
const MOST_RECENT_SUMMARIES = 512;

/** An input to the core. Its times are on the core's clock, and replaying the same events gives the same state. */
export type CoreEvent = { receivedAt: number } & (
  | { kind: 'reports'; body: ReportBody }
  | { kind: 'schedule'; schedule: Schedule }
  | { kind: 'start-over' }
  | ProgressEvent
);

/**
 * Turns reports and schedules into findings and usage records. It does no I/O and reads no clock, so the service,
 * `analyze`, backtests, rule tests and the demo all run it. Do not apply an event while a tick is under way. Late
 * reports can change the last hour; older minutes are sealed, which means final and ready for the ledger.
 */
export class Core implements FleetView {
  private state: State;
  private judgedWith: Evaluator | undefined;
  /** Alerting asks for a job's summary several times in a row. It is undefined during a tick, when they may change. */
  private recentSummaries: Map<string, JobSummary> | undefined = new Map();

  constructor(
    public evaluator: Evaluator,
    settings: Partial<CoreSettings> = {},
  ) {
    this.state = new State(settings);
  }

  /** The latest time of any event or tick. */
  get time(): number {
    return this.state.now;
  }

  /** The minutes before this one are sealed. */
  get firstOpenMinute(): number {
    return this.state.firstOpenMinute;
  }

  get hasLargeFleet(): boolean {
    return this.state.hasLargeFleet;
  }

  get nodeCount(): number {
    return this.state.fleet.nodes.size;
  }

  /** Whether applying the event would first seal minutes of a large fleet, which takes up to seconds. */
  sealsBefore({ kind, receivedAt }: CoreEvent): boolean {
    return kind !== 'start-over' && this.hasLargeFleet && sealsAt(this.state, receivedAt);
  }

  /** Does that sealing while the event loop runs. The core may be read meanwhile, but not given an event or a tick. */
  async sealBefore({ receivedAt }: CoreEvent): Promise<void> {
    this.forgetSummaries();
    await inTurns(advance(this.state, receivedAt));
  }

  apply(event: CoreEvent): void {
    const { state } = this;
    const { receivedAt } = event;
    this.forgetSummaries();
    if (event.kind === 'start-over') {
      this.state = startOver(state, receivedAt);
      return;
    }
    atOnce(advance(state, receivedAt));
    if (event.kind === 'schedule') state.applySchedule(event.schedule);
    else if (event.kind === 'reports') {
      const cluster = clusterFor(state, event.body, receivedAt);
      const body = cluster === event.body.cluster ? event.body : { ...event.body, cluster };
      state.fleet.ingest(body, receivedAt, state.firstOpenMinute, (seen) => state.observe(seen, receivedAt));
    } else {
      const run = state.registry.runs.get(event.run);
      if (run) state.progress.apply(run, event, receivedAt);
    }
  }

  async tick(now: number): Promise<FindingChange[]> {
    this.recentSummaries = undefined;
    const sealing = advance(this.state, now);
    if (this.hasLargeFleet) await inTurns(sealing);
    else atOnce(sealing);
    const rulesChanged = this.judgedWith !== this.evaluator;
    this.judgedWith = this.evaluator;
    const changes = await new Evaluation(this.state, this.evaluator, now, rulesChanged).run();
    this.recentSummaries = new Map();
    return changes;
  }

  takeSealed(): Sealed {
    const { state } = this;
    const sealed = { usageRecords: state.sealedUsage.all(), finishedJobs: state.finishedJobs };
    state.sealedUsage = new UsageRecords();
    state.finishedJobs = [];
    return sealed;
  }

  /** The core's state in parts, each valid until the next is taken. Open findings are left out, being stored as they change. */
  snapshot(): Iterable<unknown> {
    return snapshotOf(this.state);
  }

  restore(part: unknown): void {
    this.forgetSummaries();
    restorePart(this.state, part as SnapshotPart);
  }

  restoreFindings(open: readonly Finding[]): void {
    this.forgetSummaries();
    this.state.findings.restore(open);
  }

  /** Tells the core that the service was down until now, so that nodes are not blamed for the silence. */
  resume(now: number): void {
    this.forgetSummaries();
    this.state.listeningSince = now;
    this.state.clusters.dropLostSchedulers(now, now);
  }

  /** Callers may be given the same object, and must not change it. */
  jobSummary(key: string): JobSummary | undefined {
    const { state, recentSummaries } = this;
    const run = state.runOrSweep(key);
    if (!run) return state.finishedJobs.find((job) => job.key === key);
    const summary = recentSummaries?.get(key) ?? new JobViews(state).summary(run);
    if (recentSummaries?.size === MOST_RECENT_SUMMARIES) this.forgetSummaries();
    this.recentSummaries?.set(key, summary);
    return summary;
  }

  timeline(key: string, part?: TimelinePart): Timeline | undefined {
    const run = this.state.runOrSweep(key);
    return run && { ...new JobViews(this.state).timeline(run, part), unjudged: run.stale && run.backfilledAt > 0 };
  }

  pendingIn(cluster: string): readonly PendingJob[] {
    return this.state.clusters.all.get(cluster)?.schedule?.pending ?? [];
  }

  /** Undefined unless the job is running. */
  profileTargets(key: string): ProfileTargets | undefined {
    const { registry, fleet, judgedMinute } = this.state;
    const run = registry.runs.get(key);
    return run && run.endedAt === undefined ? profileTargets(run, fleet, judgedMinute) : undefined;
  }

  /** The rules see it from the next tick. Unlike an event, it may come while a tick is under way. */
  setProfile(key: string, profile: Profile): void {
    const run = this.state.registry.runs.get(key);
    if (!run) return;
    this.state.profiles.set(key, profile);
    run.stale = true;
  }

  /** Whether the rules have run on all that is known of the job. */
  isJudged(key: string): boolean {
    return !this.state.registry.runs.get(key)?.stale;
  }

  readsProfiles(rule: string): boolean {
    return this.evaluator.rules.some(({ id, readsProfiles }) => id === rule && readsProfiles);
  }

  /** The keys of the nodes of the running jobs that have an open finding, or whose own key is in `watched`. */
  nodesUnderScrutiny(watched: ReadonlySet<string>): string[] {
    const { registry, findings, fleet } = this.state;
    const nodes = new Set<string>();
    for (const { key, allocations } of registry.running()) {
      if (!watched.has(key) && findings.of('job', key).length === 0) continue;
      for (const { over, deviceState } of allocations) {
        const node = over ? undefined : fleet.node(deviceState.device.info.cluster, deviceState.device.info.node);
        if (node) nodes.add(node.key);
      }
    }
    return [...nodes];
  }

  jobStates(): JobState[] {
    return jobStates(this.state);
  }

  runEvidence(key: string): RunEvidence | undefined {
    const run = this.state.registry.runs.get(key);
    return run && runEvidence(run, this.state);
  }

  readPeriods(key: string): Period[] {
    const run = this.state.registry.runs.get(key);
    return run ? readPeriods(run, this.state) : [];
  }

  /** Lists the running jobs without computing their summaries, which is costly. */
  listJobs(): AddressableJob[] {
    const running = this.state.registry.running();
    return running.map((run) => ({ scheduler: run.identity.scheduler, aliases: aliasesOf(run), ...briefOfRun(run) }));
  }

  async runningJobs(isWanted = everyJob): Promise<JobSummary[]> {
    const jobs = await this.summaries((run) => run.endedAt === undefined && isWanted(run.identity, run.key));
    return jobs.sort(byMostWasted);
  }

  async runningUsers(): Promise<string[]> {
    const users = new Set<string>();
    for (const { endedAt, identity } of this.state.registry.runs.values())
      if (endedAt === undefined && identity.user !== undefined) users.add(identity.user);
    return [...users];
  }

  async justEndedJobs(isWanted = everyJob): Promise<JobSummary[]> {
    const sealed = this.state.finishedJobs.filter((job) => isWanted(job, job.key));
    return sealed.concat(await this.summaries((run) => run.endedAt !== undefined && isWanted(run.identity, run.key)));
  }

  /** The job's detail without the rules' explanations, which take most of its time. */
  jobReadings(key: string): JobReadings | undefined {
    const run = this.state.runOrSweep(key);
    if (!run) return undefined;
    const views = new JobViews(this.state);
    const summary = this.recentSummaries?.get(key) ?? views.summary(run);
    return copyWith(summary, { timeline: views.timeline(run), devices: views.devices(run) });
  }

  async jobDetail(key: string): Promise<JobDetail | undefined> {
    const { state } = this;
    const [run, readings] = [state.runOrSweep(key), this.jobReadings(key)];
    if (!run || !readings) return undefined;
    const recap = (run.endedAt === undefined ? undefined : run.recap) ?? new JobViews(state).recap(run);
    const detail = { ...readings, recap };
    const judged = state.sweeps.get(key) ?? run;
    const endMinute = judged.endedAt === undefined ? undefined : minuteOf(judged.endedAt);
    const context = new EvaluationContext(state, state.now, endMinute);
    return { ...detail, explanations: await this.evaluator.explain(new JobSubject(judged, context)) };
  }

  async openFindings(): Promise<Finding[]> {
    return this.state.findings.all();
  }

  async clusters(): Promise<ClusterSummary[]> {
    const named = [...this.state.clusters.all.values()].filter(({ renamed }) => !renamed);
    return Promise.all(named.map((cluster) => summariseCluster(cluster, this.state)));
  }

  async pendingUsage(): Promise<UsageRecord[]> {
    const { state } = this;
    const from = state.firstOpenMinute;
    const usage = new UsageRecords();
    for (const usageRecord of state.sealedUsage.all()) usage.add(usageRecord);
    for await (const part of this.unsealedUsage()) for (const usageRecord of part) usage.add(usageRecord);
    // If a minute was sealed while that yielded, it is counted for some nodes only, so start again.
    return state.firstOpenMinute === from && !state.sealing ? usage.all() : this.pendingUsage();
  }

  /** The usage of the open minutes, a few nodes at a time. It is sound only if no minute is sealed meanwhile. */
  async *unsealedUsage(): AsyncIterable<UsageRecord[]> {
    const { fleet, registry, firstOpenMinute: from, now } = this.state;
    const to = minuteOf(now) + 2;
    const yielder = new Yielder();
    let usage = new UsageRecords();
    for (const node of [...fleet.nodes.values()]) {
      usage.addNode(node, registry, from, to, false);
      await yielder.after(node.devices.length);
      if (usage.size < USAGE_RECORDS_IN_PART) continue;
      yield usage.all();
      usage = new UsageRecords();
    }
    const unseenOf = unseenTime(fleet);
    for (const run of registry.runs.values()) usage.addUnseen(run, unseenOf(run, from, to));
    yield usage.all();
  }

  judgeShortRecording(from: number, to: number): Promise<Finding[]> {
    return judgeShortRecording(this.state, this.evaluator, from, to);
  }

  private forgetSummaries(): void {
    if (this.recentSummaries?.size) this.recentSummaries = new Map();
  }

  private async summaries(isWanted: (run: Run) => boolean): Promise<JobSummary[]> {
    const views = new JobViews(this.state);
    const yielder = new Yielder();
    const summaries: JobSummary[] = [];
    const wanted: Run[] = [];
    for (const run of this.state.registry.runs.values()) if (isWanted(run)) wanted.push(run);
    for (const run of wanted) {
      summaries.push(this.recentSummaries?.get(run.key) ?? views.summary(run));
      await yielder.after(run.allocations.length);
    }
    return summaries;
  }
}
