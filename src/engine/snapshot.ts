import { ownCopy } from '../util/objects.js';
import type { Finding } from './findings/finding.js';
import type { Cluster } from './jobs/clusters.js';
import type { RunRecord, SavedDeviceState } from './jobs/run.js';
import type { BestRun } from './progress/baseline.js';
import type { RunProgress } from './progress/run-progress.js';
import type { State } from './state.js';
import type { SavedNode } from './telemetry/fleet.js';
import { restoreReadings, type SavedReadings, saveReadings } from './telemetry/saved-readings.js';
import type { UsageRecord } from './usage/totals.js';
import type { JobSummary } from './views.js';

/** The stored form of the core. A change to any type in it needs a new store format and a migration. */
export type SnapshotPart =
  | {
      kind: 'core';
      now: number;
      firstOpenMinute: number;
      lastGapFrom?: number;
      usageRecords: UsageRecord[];
      finishedJobs: JobSummary[];
    }
  | { kind: 'progress'; run: string; progress: RunProgress }
  | { kind: 'best-runs'; entries: [string, BestRun][] }
  | { kind: 'cluster'; cluster: Cluster }
  | { kind: 'run'; run: RunRecord; finalFindings?: Finding[] }
  | { kind: 'node'; node: SavedNode; deviceStates: SavedDeviceState[] }
  | { kind: 'readings'; readings: SavedReadings };

/**
 * The parts share memory with the state and with each other, so serialise each before taking the next. Runs must come
 * before nodes, and nodes before their readings.
 */
export function* snapshotOf(state: State): Iterable<SnapshotPart> {
  const { now, firstOpenMinute, lastGapFrom, sealedUsage, finishedJobs, clusters, registry, fleet, finalFindings } =
    state;
  yield { kind: 'core', now, firstOpenMinute, lastGapFrom, usageRecords: sealedUsage.all(), finishedJobs };
  for (const cluster of clusters.all.values()) yield { kind: 'cluster', cluster };
  for (const run of registry.runs.values()) {
    yield { kind: 'run', run: registry.saveRun(run), finalFindings: finalFindings.get(run.key) };
  }
  for (const [run, progress] of state.progress.runs) yield { kind: 'progress', run, progress };
  const entries = [...state.progress.best.byKey];
  if (entries.length > 0) yield { kind: 'best-runs', entries };
  for (const node of fleet.nodes.values()) {
    const deviceStates = node.devices.map((device) => registry.saveDeviceState(device));
    yield { kind: 'node', node: fleet.save(node), deviceStates };
  }
  for (const readings of saveReadings(fleet)) yield { kind: 'readings', readings };
}

export function restorePart(state: State, part: SnapshotPart): void {
  switch (part.kind) {
    case 'core':
      Object.assign(state, { now: part.now, firstOpenMinute: part.firstOpenMinute, finishedJobs: part.finishedJobs });
      state.lastGapFrom = part.lastGapFrom;
      for (const { job, ...record } of part.usageRecords) {
        // Version 1.0.0 stored the cluster on the record only, and not in its job.
        state.sealedUsage.add({ job: job && { ...job, cluster: record.cluster }, ...record });
      }
      return;
    case 'cluster':
      state.clusters.all.set(part.cluster.name, part.cluster);
      return;
    case 'run':
      state.registry.restoreRun(ownCopy(part.run));
      if (part.finalFindings) state.finalFindings.set(part.run.key, part.finalFindings);
      return;
    case 'progress':
      state.progress.runs.set(part.run, part.progress);
      return;
    case 'best-runs':
      for (const [key, best] of part.entries) state.progress.best.byKey.set(key, best);
      return;
    case 'node':
      for (const [at, device] of state.fleet.restore(part.node).devices.entries()) {
        state.registry.restoreDeviceState(device, part.deviceStates[at] as SavedDeviceState);
      }
      return;
    case 'readings':
      restoreReadings(state.fleet, part.readings);
  }
}
