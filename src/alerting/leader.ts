import type { PendingJob } from '../engine/jobs/schedule.js';
import type { Profile } from '../engine/profiles/profile.js';
import type { ProfileTargets } from '../engine/profiles/targets.js';
import type { FleetView, JobReadings, JobSummary, Timeline, TimelinePart } from '../engine/views.js';
import type { Period } from '../engine/watch/history.js';
import type { JobState } from '../engine/watch/job-states.js';
import type { RunEvidence } from '../engine/watch/readings.js';
import type { AlertingContext } from './context.js';
import type { AlertGroups } from './groups/groups.js';
import type { Outbox } from './outbox/outbox.js';
import type { Transaction } from './outbox/transaction.js';

/** What alerting reads from the leader's core, beyond what any replica can answer. */
export interface LiveFleet extends FleetView {
  readonly hasLargeFleet: boolean;
  jobSummary(key: string): JobSummary | undefined;
  jobReadings(key: string): JobReadings | undefined;
  timeline(key: string, part?: TimelinePart): Timeline | undefined;
  pendingIn(cluster: string): readonly PendingJob[];
  jobStates(): JobState[];
  runEvidence(key: string): RunEvidence | undefined;
  readPeriods(key: string): Period[];
  profileTargets(key: string): ProfileTargets | undefined;
  setProfile(key: string, profile: Profile): void;
  isJudged(key: string): boolean;
  readsProfiles(rule: string): boolean;
}

/** What the stages of the alerting pipeline share. It exists only on the leader, for as long as it leads. */
export interface Leader extends AlertingContext {
  core: LiveFleet;
  transaction: Transaction;
  groups: AlertGroups;
  outbox: Outbox;
  /** Lets `work` run on, and then stores and sends whatever it has put in the outbox. */
  inBackground(work: Promise<unknown>): void;
}
