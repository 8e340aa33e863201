import { workloadKey } from '../../src/engine/jobs/identity.js';
import { emptyTotals } from '../../src/engine/usage/totals.js';
import { everyJob } from '../../src/engine/views.js';

export const MONDAY_NOON = Date.UTC(2026, 2, 2, 12) / 1000;

const RULES = {
  'idle-gpus': { title: 'Idle GPUs', headline: 'is not using its GPUs', rank: 2 },
  'input-starvation': { title: 'Waiting on input', headline: 'is waiting on its input pipeline', rank: 3 },
  'memory-overreserved': { title: 'Memory to spare', headline: 'would fit a slice', rank: 9, severity: 'advice' },
  'hung-job': { title: 'Hung job', headline: 'seems to hang', rank: 1, audience: 'both', severity: 'urgent' },
  'node-silent': { title: 'Silent node', headline: 'has stopped reporting', scope: 'node', audience: 'oncall' },
  'gpu-fault': {
    title: 'GPU fault',
    headline: 'reports XID 79',
    scope: 'device',
    audience: 'oncall',
    severity: 'urgent',
  },
};

export const ruleInfos = Object.entries(RULES).map(([id, rule]) => ({
  ...{ id, scope: 'job', audience: 'owner', severity: 'warning', rank: 5, window: 600, clearAfter: 600 },
  ...rule,
}));

/** A core whose jobs and findings are whatever the test says. */
export class ScriptedFleet {
  readonly jobs = new Map();
  readonly findings = new Map();
  changes = [];
  pending = [];

  constructor(private readonly clock) {}

  /** `duty` is the job's last hour: one reading for every minute, or a list. */
  run(id: string, given = {}) {
    const identity = {
      id,
      user: 'user1',
      name: `job-${[...id].map((digit) => 'ghijklmnop'[+digit] ?? '').join('')}`,
      scheduler: 'slurm',
      handle: { id },
      ...given,
    };
    const job = {
      ...{ key: `lab/${id}`, cluster: 'lab', workload: workloadKey('lab', identity), gpus: 2, nodes: 1, model: 'H100' },
      ...{
        startedAt: this.clock.now() - 3600,
        totals: { ...emptyTotals(), idle: 2 },
        wastingGpus: 2,
        imbalance: {},
        duty: 0,
      },
      ...identity,
    };
    this.jobs.set(job.key, job);
    return job;
  }

  /** `subject` is a job, or the name of a node or a device. */
  open(subject, rule = 'idle-gpus', { diagnosis = {}, ...given } = {}) {
    const { id: _, headline, ...info } = ruleInfos.find(({ id }) => id === rule);
    const key = subject.key ?? subject;
    const finding = {
      ...{ key: `${rule}/${key}`, rule, ...info, cluster: 'lab', subject: key },
      ...{
        subjectName: subject.key ? `Job ${subject.id} (${subject.name})` : subject,
        since: this.clock.now() - 600,
        openedAt: this.clock.now(),
      },
      diagnosis: {
        ...{ confidence: 'high', headline, evidence: ['No kernel has run for 20 min.'], facts: {} },
        ...{
          fixes: [{ says: 'End the job.', paste: `scancel ${subject.id}` }],
          recoverableGpus: subject.gpus ?? 0,
          ...diagnosis,
        },
      },
      ...given,
    };
    return this.change('opened', finding);
  }

  /** A job with a finding. */
  waste(id: string, given = {}, rule = 'idle-gpus') {
    return this.open(this.run(id, given), rule);
  }

  update(finding, given) {
    return this.change('updated', { ...finding, ...given });
  }

  close(finding, outcome = 'fixed') {
    const job = this.jobs.get(finding.subject);
    if (job && outcome !== 'fixed') job.endedAt = this.clock.now();
    return this.change('closed', { ...finding, closed: { at: this.clock.now(), outcome } });
  }

  jobOf(finding) {
    return this.jobs.get(finding.subject);
  }

  jobSummary(key: string) {
    const job = this.jobs.get(key);
    const findings = [...this.findings.values()].filter((it) => it.subject === key && !it.hiddenBy);
    return job && { ...job, findings: findings.map((it) => ({ heldAt: this.clock.now(), ...it })) };
  }

  timeline(key: string) {
    const { duty } = this.jobs.get(key) ?? {};
    return duty === undefined
      ? undefined
      : { from: this.clock.now() - 3600, series: { duty: Array.isArray(duty) ? duty : Array(60).fill(duty) } };
  }

  async jobDetail(key: string) {
    return this.jobReadings(key);
  }

  jobReadings(key: string) {
    const job = this.jobSummary(key);
    const conditions = [{ fact: 'duty.p90', value: '0%', test: 'under 1%', holds: true }];
    const states = job?.states ?? Object.fromEntries(job?.findings.map(({ rule }) => [rule, 'holds']) ?? []);
    const explanations = Object.entries(states).map(([rule, state]) => ({
      rule,
      state,
      summary: 'The check holds.',
      conditions,
    }));
    return job && { ...job, timeline: this.timeline(key), devices: [], explanations };
  }

  runningJobs = async (isWanted = everyJob) =>
    this.summaries().filter((job) => job.endedAt === undefined && isWanted(job, job.key));
  runningUsers = async () => (await this.runningJobs()).flatMap(({ user }) => user ?? []);
  justEndedJobs = async (isWanted = everyJob) =>
    this.summaries().filter((job) => job.endedAt !== undefined && isWanted(job, job.key));
  openFindings = async () => [...this.findings.values()];
  pendingIn = () => this.pending;
  pendingUsage = async () => [];
  clusters = async () => [
    { cluster: 'lab', pending: this.pending, nodes: 1, silentNodes: 0, models: [], problems: [] },
  ];

  private summaries() {
    return [...this.jobs.keys()].map((key) => this.jobSummary(key));
  }

  private change(kind: string, finding) {
    if (kind === 'closed') this.findings.delete(finding.key);
    else this.findings.set(finding.key, finding);
    this.changes.push({ kind, finding });
    return finding;
  }
}
