import { Core } from '../../src/engine/core.js';
import { reportBodySchema } from '../../src/engine/telemetry/report.js';
import { loadEvaluator } from '../../src/inputs/rule-files/load.js';
import { pack, unpack } from '../../src/store/table.js';

export const START = Date.UTC(2026, 0, 5, 12) / 1000;
export const evaluator = loadEvaluator();

export const HEALTHY = { duty: 0.99, smActive: 0.88, tensorActive: 0.4, dramActive: 0.35, memoryUsedBytes: 6e10 };
export const STARVED = { duty: 0.4, smActive: 0.3, tensorActive: 0.1, dramActive: 0.1, memoryUsedBytes: 6e10 };
export const IDLE = { duty: 0, smActive: 0, tensorActive: 0, dramActive: 0, memoryUsedBytes: 6e10 };

export const gpu = (signals, more = {}) => ({
  model: 'NVIDIA H100 80GB HBM3',
  signals,
  job: { id: '1', user: 'user1' },
  ...more,
});

export function body(at, devices, { node = 'gpu01', ...more } = {}) {
  const numbered = devices.map((device, index) => ({ uuid: `GPU-${node}-${index}`, index, minor: index, ...device }));
  const reports = [{ at, seconds: 15, devices: numbered }];
  return reportBodySchema.parse({ version: 1, cluster: 'lab', node, reports, ...more });
}

/** A core and its clock. Every change to a finding is kept as "minute kind rule outcome". */
export class Scene {
  now = START;
  log: string[] = [];
  core;

  constructor(readonly settings = {}) {
    this.core = new Core(evaluator, settings);
  }

  /** One node's devices, or a function that gives each node's. `schedule` is polled every 30 s. */
  async play(minutes, devices, schedule = undefined) {
    for (const end = this.now + minutes * 60; this.now < end; ) {
      this.now += 15;
      const receivedAt = this.now;
      for (const [node, own] of Object.entries(Array.isArray(devices) ? { gpu01: devices } : devices(receivedAt))) {
        if (own.length > 0) this.core.apply({ kind: 'reports', receivedAt, body: body(receivedAt, own, { node }) });
      }
      if (receivedAt % 30 !== 0) continue;
      if (schedule) this.core.apply({ kind: 'schedule', receivedAt, schedule: { ...schedule, at: receivedAt } });
      await this.tick();
    }
    return this;
  }

  async tick() {
    for (const { kind, finding } of await this.core.tick(this.now)) {
      if (kind === 'updated' || finding.hiddenBy) continue;
      this.log.push(
        [Math.floor((this.now - START) / 60), kind, finding.rule, finding.closed?.outcome].join(' ').trim(),
      );
    }
  }

  async restart() {
    const stored = Array.from(this.core.snapshot(), (part) => Buffer.from(pack(part)));
    const open = unpack(pack(await this.core.openFindings()));
    this.core = new Core(evaluator, this.settings);
    for (const bytes of stored) this.core.restore(unpack(bytes));
    this.core.restoreFindings(open);
    this.core.resume(this.now);
    return this;
  }

  async why(rule, id = '1') {
    const job = (await this.core.runningJobs()).find((each) => each.id === id);
    return (await this.core.jobDetail(job.key)).explanations.find((each) => each.rule === rule).summary;
  }
}

export function slurm(jobs, more = {}) {
  const running = jobs.map(({ places, suspended = false, ...identity }) => ({
    identity: { user: 'user1', startedAt: START, scheduler: 'slurm', ...identity },
    suspended,
    nodeIds: [identity.id],
    places: places.map((place) => ({ node: 'gpu01', gpus: place.indexes?.length, ...place })),
  }));
  return { cluster: 'lab', scheduler: 'slurm', running, pending: [], finished: [], nodes: [], ...more };
}
