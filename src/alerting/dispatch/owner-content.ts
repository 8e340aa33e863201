import type { Timeline } from '../../engine/views.js';
import { describeDevice } from '../../hardware/partitions.js';
import { workInBrief } from '../../reporting/queries/sections/work.js';
import { formatNumber, plural } from '../../util/format.js';
import { HOUR, WEEK } from '../../util/time.js';
import type { Figures } from '../groups/figures.js';
import { isUrgent, type OwnerGroup, SEVERITY_ORDER } from '../groups/group.js';
import type { Leader } from '../leader.js';
import { type Chart, headlineOf, type OwnerContent } from '../outbox/content.js';
import type { DesiredMessage } from '../outbox/entry.js';
import { proofOf } from '../profiling/words.js';
import { releaseTargetOf } from '../reclaim/releases.js';
import type { Address } from '../transports/transport.js';
import { followUp, REMINDERS, showMessage } from './messages.js';

// What an owner's message and its reminders say. src/slack/views draws them.

const MOST_LISTED = 8;
/** The gain and the waste are measured over different windows, so only a clearly larger gain is remarked on. */
const BEYOND_WASTE = 1.25;
const REMIND_WHEN = { queuedAfter: HOUR, grownTimes: 4, grownToGpuHours: 24 };

const CHARTED = ['duty', 'engineActive', 'smActive', 'cpuCoresUsed', 'cpuCoresAllowed'] as const;

function chartOf(timeline: Timeline | undefined): Chart | undefined {
  if (!timeline) return undefined;
  const { duty, engineActive, smActive, cpuCoresUsed, cpuCoresAllowed } = timeline.series;
  const cpu = cpuCoresUsed?.map((used, minute) => {
    const allowed = cpuCoresAllowed?.[minute];
    return used === null || !allowed ? null : Math.min(1, used / allowed);
  });
  const hasData = (values?: (number | null)[]): boolean => values?.some((value) => value !== null) ?? false;
  const series = [
    { name: 'GPU busy', values: hasData(duty) ? duty : engineActive },
    { name: 'SMs at work', values: smActive },
    { name: 'CPU cores in use', values: cpu },
  ].flatMap(({ name, values = [] }) =>
    hasData(values) ? { name, values: values.map((value) => value && Math.round(value * 100) / 100) } : [],
  );
  return series.length > 0 ? { from: timeline.from, series } : undefined;
}

function contentOf(leader: Leader, figures: Figures): OwnerContent {
  const { group, snooze: answer, now } = figures;
  const { config, prices, mode, groups } = leader;
  const { id, lead, history, resolution, addressee } = group;
  const { job, jobs, gpus, wastedHours, recoverableGpus, waiting } = figures;
  const { facts: _facts, ...diagnosis } = lead.finding.diagnosis;
  const perGpuHour = prices.perGpuHour(lead.model);
  const listed = groups
    .by('listedIn', id)
    .map(({ lead }) => lead.finding)
    .map((finding) => ({ headline: headlineOf(finding), recoverableGpus: finding.diagnosis.recoverableGpus }))
    .sort((a, b) => b.recoverableGpus - a.recoverableGpus);
  const isChannel = addressee?.contact.kind === 'channel';
  const mayShowStacks = addressee?.contact.kind === 'person' && mode !== 'shadow';
  const shadowFor = isChannel ? "the team's channel" : lead.job.user;
  return {
    kind: 'owner',
    ...{ groupId: id, job: lead.job, model: describeDevice(lead), gpus: lead.gpus },
    ...{ rule: lead.finding.rule, title: lead.finding.title, diagnosis, waiting, answer, resolution },
    isUrgent: isUrgent(lead.finding) || undefined,
    proof: mayShowStacks && figures.profile ? proofOf(figures.profile) : undefined,
    canProfile: (mayShowStacks && leader.profiling !== undefined) || undefined,
    dashboard: leader.site?.().jobLink(job ?? lead.job, { from: lead.finding.since, to: now }),
    also: figures.otherFindings.map((finding) => finding.diagnosis.headline),
    totals: { jobs, runs: history.runs, gpus, wastedHours, recoverableGpus },
    beyondWaste: recoverableGpus > BEYOND_WASTE * figures.wastingGpus,
    runningFor: job ? (job.endedAt ?? now) - job.startedAt : 0,
    price: perGpuHour === undefined ? undefined : { perGpuHour, currency: prices.currency },
    work: job && workInBrief(job, prices),
    chart: resolution ? undefined : chartOf(figures.timeline({ signals: CHARTED })),
    timeZone: addressee?.timeZone ?? config.timeZone,
    isRecovering: figures.isRecovering,
    forNextRun: group.forNextRun === true,
    listed: { count: listed.length, largest: listed.slice(0, MOST_LISTED) },
    release: releaseTargetOf(config, group, jobs),
    channel: mode === 'shadow' ? { shadowFor } : isChannel ? {} : undefined,
  };
}

export function showToOwner(leader: Leader, figures: Figures): void {
  const { group, snooze: answer, now } = figures;
  const { id, lead, history, resolution, addressee } = group;
  if (!addressee) return;
  const { rule, diagnosis } = lead.finding;
  const essentials = [
    [lead.job.key, rule, diagnosis.confidence, figures.isRecovering, answer, resolution, figures.waiting > 0],
    [figures.otherFindings.length, figures.jobs, history.runs, leader.groups.by('listedIn', id).length],
    ...(figures.profile ? [figures.profile.id, diagnosis.cause] : []),
  ];
  const to: Address = leader.mode === 'shadow' ? { kind: 'channel', id: leader.shadowChannel } : addressee.contact;
  const write = (): DesiredMessage => ({ to, content: contentOf(leader, figures), expiresAt: now + 2 * WEEK });
  showMessage(leader, group, essentials, write);
}

/** Closes a message whose reader no longer answers for the job. It keeps its old content, so they learn nothing new. */
export function closeForFormerOwner({ outbox }: Leader, { message }: OwnerGroup, now: number): void {
  const entry = outbox.get(message?.key);
  if (!message || entry?.content.kind !== 'owner') return;
  const resolution = { at: now, outcome: 'moved' } as const;
  const content = { ...entry.content, resolution, forNextRun: false, listed: { count: 0, largest: [] } };
  outbox.put(message.key, { to: entry.to, content, expiresAt: entry.expiresAt });
}

/** Time alone brings no reminder: the cause must have become more severe, the waste grown, or others begun to wait. */
export function remindOwner(leader: Leader, { group, wastedHours, waiting, now }: Figures): void {
  const { thread, history } = group;
  const { finding } = group.lead;
  if (!thread?.told || group.resolution || finding.severity === 'advice') return;
  const { told, at, reminders } = thread;
  const worsened = history.rules.length > 1 && SEVERITY_ORDER[finding.severity] > SEVERITY_ORDER[told.severity];
  const queued = waiting > 0 && !told.waiting && now - at >= REMIND_WHEN.queuedAfter;
  const muchMore = Math.max(REMIND_WHEN.grownToGpuHours, told.wastedHours * REMIND_WHEN.grownTimes);
  const grown = now - at >= REMINDERS.apart && wastedHours >= muchMore;
  if (!worsened && (reminders >= REMINDERS.most || !(queued || grown))) return;
  const sentences = [
    `${worsened ? 'This has changed' : 'Still going on'}: ${headlineOf(finding)}.`,
    grown && `It has now left ${formatNumber(wastedHours)} GPU-hours unused.`,
    waiting > 0 && `${plural(waiting, 'job is', 'jobs are')} queued for these GPUs.`,
  ];
  const { severity } = worsened ? finding : told;
  const nowTold = { wastedHours, waiting: told.waiting || waiting > 0, severity };
  followUp(leader, group, { text: sentences.filter(Boolean).join(' '), isReminder: true, told: nowTold });
}
