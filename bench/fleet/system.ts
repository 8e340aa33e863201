import type { ChildProcess } from 'node:child_process';
import type { Program } from '../shared/processes.js';
import type { Flagged, Shape } from './site.js';

/** What the fleet benchmark gives to each system that it starts. */
export interface Setting {
  name: string;
  /** An empty folder for the system's config and data. */
  folder: string;
  shape: Shape;
  options: { evaluateEvery: number; profile?: boolean };
  /** The process that runs nodes.ts. */
  fleet: ChildProcess;
  /** The address of each node's exporter. */
  exporters: string[];
  /** The address that stands in for Slack and Alertmanager. */
  receivers: string;
}

/** A running system under measurement: gpu-waste in one configuration, or a peer such as Prometheus. */
export interface System {
  programs: Program[];
  findings(): Promise<Flagged[]>;
  /** Resolves to the milliseconds until an owner's Slack command is acknowledged. Only gpu-waste takes commands. */
  timeCommand?(owner: number): Promise<number>;
  /** Whether the first program has led from its start until now. Only gpu-waste elects a leader. */
  hasKeptItsLeader?(): Promise<boolean>;
}
