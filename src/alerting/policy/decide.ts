import type { JobSummary, Timeline, TimelinePart } from '../../engine/views.js';
import { matches } from '../../util/pattern.js';
import { DAY, MINUTE } from '../../util/time.js';
import { EXEMPTION_FIELDS, type Exemption, type NotifyConfig } from '../config.js';
import type { AlertingContext } from '../context.js';
import { isStored } from '../exemptions/stored.js';
import type { Contact } from '../owners/contact.js';
import type { Preferences } from '../silences/preferences.js';
import type { Snooze } from '../silences/snoozes.js';
import { FRESH_PART, hasFreshData } from '../timelines.js';
import { quietUntil } from './quiet-hours.js';

// This file has every reason for which a message is held back, or suppressed. To add one, give it a code in
// `Suppression`, put its check in `CHECKS`, and word it in src/slack/views/suppression.ts. The service, backtests and
// `why` then all follow it.
//
// Once a group's message has gone, a suppression stops its reminders and pauses the countdown to cancelling an idle
// job. The message is still edited, and large waste is still escalated to on-call unless its owner has answered.

/** Why a message is held back. `until` is when the reason ends, where that is known. These values are stored. */
export type Suppression = { until?: number } & (
  | { reason: 'resolved' }
  | { reason: 'exempt'; by: { tag: string } | { site: Exemption } }
  | { reason: 'silenced' }
  | { reason: 'recovering' }
  | { reason: 'belowFloor'; gpuHoursPerDay: number }
  | { reason: 'snoozed'; kind: Snooze['kind']; comment?: string }
  | { reason: 'muted' }
  | { reason: 'ruleMuted'; rule: string }
  | { reason: 'quietHours'; until: number; timeZone: string }
  | { reason: 'unconfirmed' }
  | { reason: 'unreachable'; cause: Unreachable }
  | { reason: 'awaitingProfile' }
  | { reason: 'overDailyCap'; sent: number; byMail?: true }
  // Release 1.0.0 stored a sentence in place of a code, and the migration of its data keeps the sentence.
  | { reason: 'migrated'; text: string }
);

export type Reason = Suppression['reason'];
export type Decision = 'send' | Suppression;

/** Why a job's owner has no address. Only `lookup-failed` is expected to pass by itself. */
export type Unreachable = 'no-owner' | 'not-found' | 'refused' | 'mail-refused' | 'lookup-failed';

/** The person or channel that would get the message, with the settings that they chose. */
export interface Recipient {
  contact: Contact;
  preferences: Preferences;
  timeZone: string;
}

/** What the jobs behind an owner's message are doing now. */
export interface Waste {
  /** When the message's alert group opened, and the key of the finding that leads it. */
  openedAt: number;
  findingKey: string;
  /** The GPUs' worth of time that the fixes would bring back, over all the jobs. */
  recoverableGpus: number;
  /** The rule has stopped holding for every job, though not yet for long enough to close the findings. */
  isRecovering: boolean;
  /** When the owner last submitted one of the jobs. */
  lastSubmittedAt: number;
  /** The leading job's last hour. It is a function because few decisions need it, and it is costly to compute. */
  timeline(part?: TimelinePart): Timeline | undefined;
}

/**
 * A message that might be sent. A check raises no objection when a part that it reads is left out, so those parts
 * decide where it applies:
 *
 * - An owner's alert group, live or in a backtest, has `job` and `waste`. It is decided first without `recipient`, to
 *   spare a lookup in Slack, and then with it.
 * - `why` also asks about each rule that has no finding. It gives `job`, `snooze` and `recipient`, but no `waste`.
 * - News of a watched job has `recipient` but no `job`, since whoever asked for it wants no exemption.
 * - An on-call group has only `rule`, `resolvedAt` and `silencedUntil`, and a job's summary only `recipient`.
 */
export interface Candidate extends Pick<AlertingContext, 'config' | 'mode'> {
  now: number;
  receiver: 'owner' | 'oncall';
  rule?: string;
  /** It is outside the daily cap, and wakes those who have asked for that. */
  isUrgent?: boolean;
  /** When the recipient last did something that shows them to be awake, where `waste` does not say. */
  activeAt?: number;
  job?: JobSummary;
  waste?: Waste;
  /** When the last of its findings closed. */
  resolvedAt?: number;
  /** It is advice that was found as the job ended, so it is worth sending although its finding is closed. */
  forNextRun?: boolean;
  snooze?: Snooze;
  /** Set when on-call has silenced the message. */
  silencedUntil?: number;
  recipient?: Recipient;
  unreachable?: Unreachable;
  /** Set while a profile that may settle the cause is on its way: the latest time to wait for it. */
  profileDueBy?: number;
  /** When each of the recipient's other messages of the last day was sent. Left out once this one has been sent. */
  sentToday?: readonly number[];
}

type Check = (candidate: Candidate) => Suppression | false | undefined;

/** Someone who submitted a job this recently is awake, whatever the hour. */
const AWAKE_FOR = 30 * MINUTE;
/** A finding that is older than this must be confirmed by recent data before anyone is told of it. */
const FRESH_FOR = 5 * MINUTE;

const resolved: Check = ({ now, resolvedAt, forNextRun }) =>
  resolvedAt !== undefined && (!forNextRun || now - resolvedAt > DAY) && { reason: 'resolved' };

/** The labels of a job that exemptions select by. */
export type ExemptionSubject = Partial<Record<Exclude<(typeof EXEMPTION_FIELDS)[number], 'rule'>, string>>;

export function siteExemptionOf(
  { exemptions }: Pick<NotifyConfig, 'exemptions'>,
  job: ExemptionSubject,
  rule: string | undefined,
): Exemption | undefined {
  return exemptions.find((exemption) =>
    EXEMPTION_FIELDS.every((field) => matches(exemption[field], field === 'rule' ? rule : job[field])),
  );
}

/** An owner's tag spares only the owner, so on-call still hears of a hang. The site's exemptions cover both. */
const exempt: Check = ({ config, receiver, job, rule }) => {
  if (!job) return false;
  if (receiver === 'owner' && config.honourTags && job.exemptTag !== undefined)
    return { reason: 'exempt', by: { tag: job.exemptTag } };
  const site = siteExemptionOf(config, job, rule);
  return site && { reason: 'exempt', by: { site }, ...(isStored(site) && { until: site.until }) };
};

const silenced: Check = ({ now, silencedUntil: until = 0 }) => until > now && { reason: 'silenced', until };

const recovering: Check = ({ waste }) => waste?.isRecovering && { reason: 'recovering' };

const belowFloor: Check = ({ config: { minGpuHoursPerDay: gpuHoursPerDay }, waste }) =>
  waste && waste.recoverableGpus * 24 < gpuHoursPerDay && { reason: 'belowFloor', gpuHoursPerDay };

const snoozed: Check = ({ snooze }) =>
  snooze && { reason: 'snoozed', kind: snooze.kind, comment: snooze.reason, until: snooze.until };

const muted: Check = ({ now, recipient, rule = '' }) => {
  const { mutedUntil: until = 0, mutedRules = [] } = recipient?.preferences ?? {};
  return until > now ? { reason: 'muted', until } : mutedRules.includes(rule) && { reason: 'ruleMuted', rule };
};

/** Only a DM or a mail can wake someone, so posts to a channel and printed messages go at any hour. */
const quietHours: Check = ({ now, config, mode, recipient, waste, activeAt, isUrgent }) => {
  const isAwake = now - (waste?.lastSubmittedAt ?? activeAt ?? -Infinity) <= AWAKE_FOR;
  if (!recipient || recipient.contact.kind === 'channel' || mode === 'print' || isAwake) return false;
  const { preferences, timeZone } = recipient;
  if (isUrgent && preferences.wake) return false;
  const until = quietUntil(now, preferences.quietHours ?? config.quietHours, timeZone);
  return until !== undefined && { reason: 'quietHours', until, timeZone };
};

/** A message that was delayed, by an outage or by the night, goes only if the job is seen to be wasteful still. */
const unconfirmed: Check = ({ now, job, waste, forNextRun }) => {
  if (!waste || forNextRun || now - waste.openedAt <= FRESH_FOR) return false;
  // The job's own copy of the finding is read, because the group's copy lags behind it during an evaluation.
  const finding = job?.findings.find(({ key }) => key === waste.findingKey);
  const heldLately = finding && !finding.falseSince && now - (finding.heldAt ?? finding.openedAt) <= FRESH_FOR;
  const timeline = heldLately ? waste.timeline(FRESH_PART) : undefined;
  return (!hasFreshData(timeline) || timeline?.unjudged) && { reason: 'unconfirmed' };
};

const unreachable: Check = ({ unreachable: cause }) => cause && { reason: 'unreachable', cause };

const awaitingProfile: Check = ({ now, isUrgent, profileDueBy: until = 0 }) =>
  !isUrgent && until > now && { reason: 'awaitingProfile', until };

const overDailyCap: Check = ({ config, sentToday = [], isUrgent, recipient }) => {
  const oldestThatCounts = sentToday.toSorted((a, b) => b - a)[config.maxDmsPerDay - 1];
  if (isUrgent || oldestThatCounts === undefined) return false;
  const cap = { reason: 'overDailyCap', sent: sentToday.length, until: oldestThatCounts + DAY } as const;
  return recipient?.contact.kind === 'email' ? { ...cap, byMail: true } : cap;
};

/**
 * The first check that objects gives the reason. The daily cap comes last, because a group that is over it gets a line
 * in the owner's latest DM, and only a group with nothing else against it may.
 */
const CHECKS: readonly Check[] = [
  resolved,
  exempt,
  silenced,
  recovering,
  belowFloor,
  snoozed,
  muted,
  quietHours,
  unconfirmed,
  unreachable,
  awaitingProfile,
  overDailyCap,
];

/** Whether to send a message now. It reads nothing but its arguments, and changes nothing. */
export function decide(candidate: Candidate, ignoring: readonly Reason[] = []): Decision {
  for (const check of CHECKS) {
    const suppression = check(candidate);
    if (suppression && !ignoring.includes(suppression.reason)) return suppression;
  }
  return 'send';
}

/** Exempt findings are left out before grouping, so that the job's next finding can lead its message. */
export const isExempt = (candidate: Candidate): boolean => Boolean(exempt(candidate));
