import type { FindingChange } from '../engine/findings/finding.js';
import type { AlertingContext } from './context.js';
import { Digest, digestMarks } from './digest/digest.js';
import { Summaries } from './digest/summaries.js';
import { UnreachedOwners, unreachedListings } from './dispatch/notes.js';
import { OwnerDispatcher, type OwnerStages } from './dispatch/owners.js';
import { refreshExemptions } from './exemptions/stored.js';
import { Archive, archivedKeys } from './groups/archive.js';
import { summariseChangedJobs } from './groups/changed-jobs.js';
import { alertGroups, memberships } from './groups/group.js';
import { AlertGroups } from './groups/groups.js';
import { oncallAlerts } from './groups/oncall-alerts.js';
import { OncallGrouping } from './groups/oncall-grouping.js';
import { OwnerGrouping } from './groups/owner-grouping.js';
import type { Leader } from './leader.js';
import { ChronicEscalation } from './leads/chronic-escalation.js';
import { ChronicHours } from './leads/chronic-hours.js';
import { chronicRecords } from './leads/chronic-record.js';
import { Statements } from './leads/statements.js';
import { outboxTableOf } from './outbox/entry.js';
import { Outbox, type OutboxOptions } from './outbox/outbox.js';
import { Profiler } from './profiling/profiler.js';
import { profileRequests } from './profiling/records.js';
import { countdowns, IdleReclaimer } from './reclaim/idle-reclaimer.js';
import { audit, Releases } from './reclaim/releases.js';
import { Watcher } from './watch/watcher.js';

export type StageOptions = Pick<OutboxOptions, 'transportFor' | 'timeouts'> &
  Pick<OwnerStages, 'onDecision' | 'onlyFirstMessages'>;

export interface Stages extends OwnerStages {
  leader: Leader;
  archive: Archive;
  owners: OwnerDispatcher;
  releases: Releases;
  digest: Digest;
  summaries: Summaries;
  watcher: Watcher;
  statements: Statements;
  chronic: ChronicEscalation;
}

/** Reads the pipeline's state from the store when a replica becomes the leader, and joins its stages together. */
export async function loadStages(
  context: AlertingContext & Pick<Leader, 'core' | 'transaction' | 'inBackground'>,
  options: StageOptions,
): Promise<Stages> {
  const { transaction, core } = context;
  const archived = await archivedKeys(context);
  const groups = new AlertGroups(await transaction.cache(alertGroups, archived));
  const outbox = new Outbox(await transaction.cache(outboxTableOf(context.mode), archived), {
    ...context,
    ...options,
    onOutcome({ content }) {
      const group = 'groupId' in content ? groups.get(content.groupId) : undefined;
      if (group?.receiver === 'oncall') oncall.changed.add(group);
      else owners.decideSoon(group?.id);
    },
  });
  const leader = { ...context, groups, outbox };
  const archive = new Archive(leader);
  const members = await transaction.cache(memberships);
  const grouping = new OwnerGrouping(leader, members);
  const watcher = await Watcher.load(leader, members);
  const oncall = new OncallGrouping(leader, await transaction.cache(oncallAlerts));
  const unreached = new UnreachedOwners(leader, await transaction.cache(unreachedListings));
  const releases = new Releases(leader, await transaction.cache(audit));
  const reclaimer = new IdleReclaimer(leader, await transaction.cache(countdowns), releases);
  const marks = await transaction.cache(digestMarks);
  const [digest, statements] = [new Digest(leader, marks), new Statements(leader, marks)];
  const counted = await transaction.cache(chronicRecords);
  const [chronicHours, chronic] = [new ChronicHours(leader, counted), new ChronicEscalation(leader, counted)];

  const profiler = new Profiler(leader, await transaction.cache(profileRequests));

  await refreshExemptions(context.config, context.records, context.clock.now());
  const open = (await core.openFindings()).map((finding): FindingChange => ({ kind: 'updated', finding }));
  const jobs = await summariseChangedJobs(core, open);
  await archive.recall(grouping.workloadsAffectedBy(open, jobs));
  grouping.restore(open, jobs, context.clock.now());
  oncall.restore(open, jobs, context.clock.now());

  const ownerStages = {
    grouping,
    oncall,
    unreached,
    reclaimer,
    profiler,
    chronicHours,
    onDecision: options.onDecision,
    onlyFirstMessages: options.onlyFirstMessages,
  };
  const owners = new OwnerDispatcher(leader, ownerStages);
  return {
    ...ownerStages,
    leader,
    archive,
    owners,
    releases,
    digest,
    statements,
    chronic,
    watcher,
    summaries: new Summaries(leader),
  };
}
