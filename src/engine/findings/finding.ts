import type { Scope } from '../facts/fact.js';
import type { Audience, Diagnosis, Severity } from '../rules/verdict.js';

/** `fixed`: the rule stopped holding. `ended` and `cancelled`: the job is gone. `withdrawn`: the rule is gone, or was mistaken. */
export type FindingOutcome = 'fixed' | 'ended' | 'cancelled' | 'withdrawn';

/** One rule holding for one subject, from when it opened until it closed. */
export interface Finding {
  /** Made of the rule and the subject, never of a measured value. Together with `openedAt` it is unique. */
  key: string;
  rule: string;
  title: string;
  scope: Scope;
  audience: Audience;
  severity: Severity;
  rank: number;
  cluster: string;
  /** A job's key, a device's, a node's or the cluster's name. */
  subject: string;
  /** For people: "Job 4821 (train-resnet)", "GPU 3 on gpu01". */
  subjectName: string;
  /** Set for device and node findings. */
  node?: string;
  /** When it began, by the rule's `lastedFor`, or else the start of the window over which the rule first held. */
  since: number;
  openedAt: number;
  /** The diagnosis from the last time that the rule held. */
  diagnosis: Diagnosis;
  /** When the rule last held, if that is later than `openedAt`. */
  heldAt?: number;
  /** The end of the last window over which the rule held. Findings that 1.0.0 stored lack it. */
  heldUntil?: number;
  /** Set while the evidence points to another cause than the diagnosis names, which it keeps until that has lasted. */
  otherCauseSince?: number;
  /** The root cause of which this is a symptom. A hidden finding reaches nobody. */
  hiddenBy?: string;
  /** Set while the rule is false and the finding is waiting to clear. */
  falseSince?: number;
  /** `because` is a sentence that says why it was withdrawn. */
  closed?: { at: number; outcome: FindingOutcome; because?: string };
}

export const findingKey = (rule: string, scope: Scope, subject: string): string => `${rule}/${scope}/${subject}`;

/** A change worth storing. `updated` is a change of root cause, confidence, headline or clearing, or a periodic refresh. */
export interface FindingChange {
  kind: 'opened' | 'updated' | 'closed';
  finding: Finding;
  /** Only its figures are new. */
  isRefresh?: true;
}
