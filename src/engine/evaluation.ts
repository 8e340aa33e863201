import { groupBy } from '../util/statistics.js';
import { MINUTE, minuteOf } from '../util/time.js';
import { EvaluationContext } from './facts/evaluation-context.js';
import type { Subject } from './facts/fact.js';
import { JobSubject } from './facts/job/job-subject.js';
import { observeStall, type StallObservation, trackSiteStall } from './facts/site-stall.js';
import { clusterSubject } from './facts/subjects/cluster.js';
import { DeviceSubject } from './facts/subjects/device.js';
import { nodeSubject } from './facts/subjects/node.js';
import { endCause, extendCause, leadingFinding, type Shares, shown } from './findings/causes.js';
import type { Finding, FindingChange } from './findings/finding.js';
import { type About, Findings } from './findings/lifecycle.js';
import { JobViews } from './job-views.js';
import { settleClaimedRun } from './jobs/claims.js';
import type { Run } from './jobs/run.js';
import { findSweeps } from './jobs/sweeps.js';
import type { Evaluator, RecentDiagnoses, Verdict } from './rules/verdict.js';
import type { State } from './state.js';
import type { Device } from './telemetry/device.js';
import type { FleetNode } from './telemetry/fleet.js';
import { Yielder } from './yielder.js';

function aboutJob({ key, cluster, identity: { id, name }, trials }: Run): About {
  const subjectName = trials
    ? `The sweep ${name ?? `of job ${id}`}`
    : `Job ${id}${name && !id.endsWith(`/${name}`) ? ` (${name})` : ''}`;
  return { scope: 'job', cluster, subject: key, subjectName };
}

function aboutDevice({ info: { key, cluster, node }, label }: Device): About {
  return { scope: 'device', cluster, subject: key, subjectName: `GPU ${label} on ${node}`, node };
}

function aboutNode({ key, info: { cluster, name } }: FleetNode): About {
  return { scope: 'node', cluster, subject: key, subjectName: `Node ${name}`, node: name };
}

function aboutCluster(cluster: string): About {
  return { scope: 'cluster', cluster, subject: cluster, subjectName: `Cluster ${cluster}` };
}

/** Seconds to wait after a node's backlog, so that a job on several nodes is not judged on only some of them. */
const BACKFILL_PAUSE = 2;
/** A job gets advice at its end only if it ran for this long after its start-up grace. */
const LEAST_MINUTES_FOR_ADVICE = 5;
const RECAP_SETTLES = 2 * MINUTE;

interface Judged {
  changes: readonly FindingChange[];
  verdicts: readonly Verdict[];
}

const NOTHING_FOUND: Judged = { changes: [], verdicts: [] };

/** One tick of the core. It judges every subject in a new minute, and otherwise only those that got late readings. */
export class Evaluation {
  private readonly changes: FindingChange[] = [];
  private readonly yielder = new Yielder();
  private readonly context: EvaluationContext;
  private readonly isFull: boolean;
  /** Wording every open finding anew each minute is a large part of a large fleet's evaluation and of its garbage. */
  private readonly keepsRecentFigures: boolean;
  private views: JobViews | undefined;

  constructor(
    private readonly state: State,
    private readonly evaluator: Evaluator,
    private readonly now: number,
    rulesChanged: boolean,
  ) {
    this.context = new EvaluationContext(state, now);
    this.isFull = rulesChanged || this.context.endMinute !== state.judgedMinute;
    this.keepsRecentFigures = state.settings.isLive === true && state.hasLargeFleet && !rulesChanged;
  }

  async run(): Promise<FindingChange[]> {
    const { state } = this;
    state.judgedMinute = this.context.endMinute;
    await this.judgeJobs();
    await this.judgeNodes();
    if (this.isFull && !state.awaitsAgents) this.closeOrphans();
    return this.changes;
  }

  private async judgeJobs(): Promise<void> {
    const { state, context, now } = this;
    const runs = [...state.registry.runs.values()];
    const silentUntil = state.awaitsAgents ? 0 : state.firstOpenMinute * MINUTE;
    for (const run of runs) if (!run.scheduled) settleClaimedRun(run, state.fleet, silentUntil);
    const running = groupBy(state.registry.running(), ({ cluster }) => cluster);
    const isDue = (run: Run): boolean =>
      (this.isFull || run.stale) && !(run.backfilledAt < now && now < run.backfilledAt + BACKFILL_PAUSE);

    for (const cluster of state.clusters.all.values()) {
      const own = running.get(cluster.name) ?? [];
      if (!this.isFull && !own.some(isDue)) continue;
      // In a large cluster some job has always just started, and one without a level changes nothing for the others.
      const hasLevel = (run: Run): boolean => isDue(run) && !Number.isNaN(observeStall(run, context).level);
      const hasRules = this.evaluator.rules.length > 0;
      const judgesCluster = hasRules && (this.isFull || !state.hasLargeFleet || own.some(hasLevel));
      const observations: StallObservation[] = [];
      for (const run of judgesCluster ? own : []) {
        observations.push(observeStall(run, context));
        const turn = this.yielder.after(run.allocations.length / 4);
        if (turn) await turn;
      }
      if (!context.schedulerProblem(cluster.name)) trackSiteStall(observations, context);
      for (const run of own) {
        const due = isDue(run);
        run.stale = !due && (run.stale || this.isFull);
        if (due) await this.judgeJob(run);
      }
      if (judgesCluster && state.own.has(cluster.name))
        await this.judge(clusterSubject(cluster, observations, context), cluster.name, () =>
          aboutCluster(cluster.name),
        );
    }
    for (const run of runs)
      if (run.endedAt !== undefined && state.own.hasJob(run, now)) await this.endJob(run, run.endedAt);
    if (this.isFull || runs.some(({ backfilledAt }) => now - backfilledAt < MINUTE)) await this.judgeSweeps(runs);
  }

  private async judgeJob(run: Run): Promise<void> {
    if (!this.state.own.hasJob(run, this.now)) {
      // A job whose owner has only now become known may have been this core's until then.
      this.changes.push(...this.state.findings.close('job', run.key, 'withdrawn', this.now));
      return;
    }
    this.state.finalFindings.delete(run.key);
    const subject = new JobSubject(run, this.context);
    const before = this.state.findings.of('job', run.key);
    const judged = this.judge(subject, run.key, () => aboutJob(run));
    const { changes, verdicts } = judged instanceof Promise ? await judged : judged;
    const leading = leadingFinding(this.state.findings.of('job', run.key));
    const isFresh = leading && !before.some(({ diagnosis }) => diagnosis === leading.diagnosis);
    const stillHolds = leading && this.keepsRecentFigures && leading.heldAt === this.now;
    const shares = isFresh || stillHolds ? this.sharesOf(leading, subject, verdicts) : undefined;
    const changed = changes.map(({ finding }) => finding);
    for (const { causes } of run.trials ?? [run]) {
      if (leading) extendCause(causes, leading, shares);
      else if (!this.state.sweeps.has(run.key) || run.trials) endCause(causes, changed, this.now);
    }
    const turn = this.yielder.after(run.allocations.length);
    if (turn) await turn;
  }

  private sharesOf(leading: Finding, subject: Subject, verdicts: readonly Verdict[]): Shares | undefined {
    const rule = verdicts.find(({ rule }) => rule.id === leading.rule)?.rule;
    const facts = rule && subject.factsOver(rule.window, rule.grace);
    if (!facts || 'withheld' in facts) return undefined;
    const recoverableShare = Math.min(1, leading.diagnosis.recoverableGpus / Number(facts.get('job.cards'))) || 0;
    return { recoverableShare };
  }

  private async judgeSweeps(runs: readonly Run[]): Promise<void> {
    const { state, now } = this;
    state.sweeps.clear();
    for (const sweep of findSweeps(runs, state.grace, now)) {
      for (const { key } of [sweep, ...(sweep.trials ?? [])]) state.sweeps.set(key, sweep);
      if (sweep.endedAt === undefined) await this.judgeJob(sweep);
      else if (!state.awaitsAgents) this.changes.push(...state.findings.close('job', sweep.key, 'ended', now));
    }
  }

  private async endJob(run: Run, endedAt: number): Promise<void> {
    const { findings, finalFindings, sweeps } = this.state;
    const open = findings.of('job', run.key);
    // The readings of a job's last minutes may come after the news of its end.
    if (
      !finalFindings.has(run.key) ||
      (this.isFull && this.now - Math.max(endedAt, run.backfilledAt) < RECAP_SETTLES)
    ) {
      this.views ??= new JobViews(this.state);
      run.recap = this.views.recap(run) ?? run.recap;
    }
    if (open.length === 0 && finalFindings.has(run.key)) return;
    this.state.progress.noteEnd(run, endedAt);
    const outcome = run.outcome === 'cancelled' ? 'cancelled' : 'ended';
    const advice = open.length === 0 && run.outcome !== 'failed' ? await this.finalAdvice(run, endedAt) : [];
    findings.restore(advice);
    finalFindings.set(run.key, shown([...open, ...advice, ...findings.of('job', sweeps.get(run.key)?.key ?? '')]));
    this.changes.push(...advice.map((finding): FindingChange => ({ kind: 'opened', finding })));
    this.changes.push(...findings.close('job', run.key, outcome, this.now));
  }

  /** Advice is for the next run, so a job that ends before the rule's window is full still gets it. */
  private async finalAdvice(run: Run, endedAt: number): Promise<Finding[]> {
    const { state, now } = this;
    const endMinute = Math.min(minuteOf(endedAt), this.context.endMinute);
    const mostMinutes = endMinute - Math.ceil((run.identity.startedAt + state.grace) / MINUTE);
    if (mostMinutes < LEAST_MINUTES_FOR_ADVICE) return [];
    const verdicts = await this.evaluator.judge(
      new JobSubject(run, this.context.endingAt(endMinute), { mostMinutes }),
      true,
    );
    const trial = new Findings();
    trial.review('job', run.key, () => aboutJob(run), { verdicts, now, windowEnd: endMinute * MINUTE });
    await this.yielder.after(run.allocations.length);
    const advice = shown(trial.all()).filter(({ severity }) => severity === 'advice');
    return advice.map((finding) => ({
      ...finding,
      since: Math.max(finding.since, (endMinute - mostMinutes) * MINUTE),
    }));
  }

  private async judgeNodes(): Promise<void> {
    const { fleet, staleDevices } = this.state;
    if (this.isFull) staleDevices.clear();
    const staleNodes = new Set([...staleDevices].flatMap(({ info }) => fleet.node(info.cluster, info.node) ?? []));
    staleDevices.clear();
    const nodes: FleetNode[] = [...(this.isFull ? fleet.nodes.values() : staleNodes)];
    for (const node of nodes) {
      if (!this.state.own.has(node.key)) continue;
      // An exporter may know a node by a second name, which has no devices and must not be reported as silent.
      const isReal = node.devices.length > 0 || node.info.problems.length > 0;
      if (isReal || this.state.findings.of('node', node.key).length > 0) {
        const judged = this.judge(nodeSubject(node, this.context), node.key, () => aboutNode(node));
        if (judged instanceof Promise) await judged;
      }
      for (const device of node.devices) {
        const judged = this.judge(new DeviceSubject(device, node, this.context), device.info.key, () =>
          aboutDevice(device),
        );
        // Awaiting a result that is already there would cost as much as judging the device.
        if (judged instanceof Promise) await judged;
      }
      await this.yielder.after(node.devices.length / 2);
    }
  }

  private closeOrphans(): void {
    const { state, now } = this;
    const { findings, fleet, clusters } = state;
    const closed = [
      findings.closeAllBut('job', (key) => state.runOrSweep(key) !== undefined, now),
      findings.closeAllBut('device', (key) => fleet.hasDevice(key), now),
      findings.closeAllBut('node', (key) => fleet.nodes.has(key), now),
      findings.closeAllBut('cluster', (name) => clusters.all.has(name), now),
    ];
    for (const change of closed.flat()) this.changes.push(change);
  }

  private judge(subject: Subject & RecentDiagnoses, key: string, about: () => About): Judged | Promise<Judged> {
    const { findings } = this.state;
    const open = findings.of(subject.scope, key);
    if (open.length > 0) subject.openRules = open.map(({ rule }) => rule);
    if (open.length > 0 && this.keepsRecentFigures)
      subject.recentDiagnosis = (id) =>
        findings.recentDiagnosis(
          open.find(({ rule }) => rule === id),
          this.now,
        );
    const verdicts = this.evaluator.judge(subject, true);
    if (!Array.isArray(verdicts)) return verdicts.then((given) => this.review(subject, key, about, given));
    return open.length + verdicts.length === 0 ? NOTHING_FOUND : this.review(subject, key, about, verdicts);
  }

  private review({ scope }: Subject, key: string, about: () => About, verdicts: Verdict[]): Judged {
    const judgement = { verdicts, now: this.now, windowEnd: this.context.endMinute * MINUTE };
    const changes = this.state.findings.review(scope, key, about, judgement);
    this.changes.push(...changes);
    return { changes, verdicts };
  }
}

const LONGEST_WINDOW_MINUTES = 60;

/**
 * Judges a recording that is too short for the rules' windows. Every rule is given all of it, up to an hour, and no
 * start-up grace applies. Returns the findings of its jobs and devices, including those that a root cause hides.
 */
export async function judgeShortRecording(
  state: State,
  evaluator: Evaluator,
  from: number,
  to: number,
): Promise<Finding[]> {
  const length = Math.max(1, Math.round((to - from) / MINUTE));
  const minutes = Math.min(LONGEST_WINDOW_MINUTES, length);
  const context = new EvaluationContext(state, to, Math.round((from + to) / 2 / MINUTE + length / 2));
  const findings = new Findings();
  const judge = async (subject: Subject, about: About): Promise<void> => {
    const judgement = { verdicts: await evaluator.judge(subject), now: to, windowEnd: context.endMinute * MINUTE };
    findings.review(about.scope, about.subject, () => about, judgement);
  };
  for (const run of state.registry.runs.values()) {
    await judge(new JobSubject(run, context, { recordingMinutes: minutes }), aboutJob(run));
  }
  for (const node of state.fleet.nodes.values()) {
    for (const device of node.devices) {
      await judge(new DeviceSubject(device, node, context, minutes), aboutDevice(device));
    }
  }
  return findings.all().map((finding) => ({ ...finding, since: from }));
}
