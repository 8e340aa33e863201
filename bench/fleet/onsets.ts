import type { ReportBody } from '../../src/engine/telemetry/report.js';
import type { Signals } from '../../src/engine/telemetry/signals.js';
import { HOUR } from '../../src/util/time.js';
import { CLUSTER, type Feed, GPUS_ON_NODE } from './site.js';

const memory = { memoryUsedBytes: 6e10, memoryTotalBytes: 8.5e10 };
const TRAINING = { duty: 0.99, smActive: 0.88, tensorActive: 0.4, dramActive: 0.35, powerWatts: 610, ...memory };
const WASTE = {
  idle: { duty: 0, smActive: 0, tensorActive: 0, dramActive: 0, powerWatts: 110, ...memory },
  'tiny kernels': { duty: 0.95, smActive: 0.08, tensorActive: 0.004, dramActive: 0.03, powerWatts: 160, ...memory },
  hung: { duty: 1, smActive: 0.1, tensorActive: 0, dramActive: 0, powerWatts: 140, ...memory },
} satisfies Record<string, Signals>;

export type Waste = keyof typeof WASTE;
export const WASTES = Object.keys(WASTE) as Waste[];

/** The moment at which a node's job turns from training to waste. Its owner is `user` and the node's number. */
export interface Onset {
  owner: number;
  waste: Waste;
  at: number;
}

/** More at once would count as a stall of the whole site, of which no owner is told. */
const JOBS_OF_EACH = 5;
/** It shares no factor with the 15 s of a report or the minute of a bucket, so the onsets fall all over both. */
const SECONDS_APART = 13;

/** A fleet with one healthy job on each node, of which the first few turn wasteful one after another. */
export class TurningSite {
  readonly nodes: string[];
  readonly onsets: Onset[];

  constructor(
    gpus: number,
    private readonly firstOnset: number,
  ) {
    this.nodes = Array.from({ length: Math.ceil(gpus / GPUS_ON_NODE) }, (_, serial) => `gpu${serial + 1}`);
    this.onsets = this.nodes.slice(0, JOBS_OF_EACH * WASTES.length).map((_, serial) => ({
      owner: serial + 1,
      waste: WASTES[serial % WASTES.length] as Waste,
      at: firstOnset + serial * SECONDS_APART,
    }));
  }

  body(_: Feed, serial: number, at: number, seconds: number): ReportBody {
    const node = this.nodes[serial] as string;
    const onset = this.onsets[serial];
    const wasted = onset ? Math.min(1, Math.max(0, (at - onset.at) / seconds)) : 0;
    const signals: Signals = {};
    for (const name of Object.keys(TRAINING) as (keyof typeof TRAINING)[])
      signals[name] = (1 - wasted) * TRAINING[name] + wasted * WASTE[onset?.waste ?? 'idle'][name];
    const job = { id: String(serial + 1), user: `user${serial + 1}`, startedAt: this.firstOnset - 2 * HOUR };
    const devices = Array.from({ length: GPUS_ON_NODE }, (_, index) => ({
      uuid: `GPU-${node}-${index}`,
      index,
      model: 'NVIDIA H100 80GB HBM3',
      signals,
      job,
    }));
    return { version: 1, cluster: CLUSTER, node, source: 'agent', reports: [{ at, seconds, devices }] };
  }
}
