import type { RuleCase } from '../../engine/rules/schema/test-case.js';
import { noteTold } from '../../reporting/ledger/credit/told.js';
import type { Records } from '../../store/store.js';
import { Table } from '../../store/table.js';
import { DAY } from '../../util/time.js';
import type { OwnerGroup } from '../groups/group.js';
import type { Leader } from '../leader.js';
import { caseFromTimeline } from './case-from-timeline.js';

export const PRECISION_OVER = 28 * DAY;
export const DISPUTES_KEPT_FOR = 180 * DAY;

/** A press of "Wrong diagnosis". */
export interface Dispute {
  at: number;
  rule: string;
  cluster: string;
  job: string;
  by: string;
  comment?: string;
  /** A test case for the rule, made from the job's readings. Absent when they had gone. */
  case?: RuleCase;
}

// Each of these tables is keyed by the id of an owner's alert group.
export const deliveries = new Table<{ rule: string; at: number }>('notify.deliveries');
/** What the job's telemetry showed when its owner was told. By the time that they answer, it has moved on. */
export const evidence = new Table<{ rule: string; case: RuleCase }>('notify.evidence');
export const disputes = new Table<Dispute>('notify.disputes');

/**
 * Counts a delivered message towards its rule's precision, tells the ledger from when a fix may be credited, and keeps
 * the job's readings in case the owner disputes it.
 */
export function recordDelivery({ core, transaction, mode }: Leader, { id, lead }: OwnerGroup, at: number): void {
  const { rule } = lead.finding;
  transaction.add(deliveries.put(id, { rule, at }));
  if (mode !== 'shadow') transaction.add(noteTold({ at, rule, job: lead.job, model: lead.model }));
  const detail = core.jobReadings(lead.job.key);
  if (detail) transaction.add(evidence.put(id, { rule, case: caseFromTimeline(detail, rule) }));
}

export interface Precision {
  told: number;
  wrong: number;
  /** The share of messages that nobody marked as wrong. */
  precision: number;
}

export async function precisionByRule(records: Records, now: number): Promise<Map<string, Precision>> {
  const wrong = await disputes.all(records);
  const rules = new Map<string, Precision>();
  for await (const [groupId, delivery] of deliveries.scan(records)) {
    if (now - delivery.at > PRECISION_OVER) continue;
    const rule = wrong.get(groupId)?.rule ?? delivery.rule;
    const counts = rules.get(rule) ?? { told: 0, wrong: 0, precision: 1 };
    counts.told++;
    if (wrong.has(groupId)) counts.wrong++;
    rules.set(rule, { ...counts, precision: 1 - counts.wrong / counts.told });
  }
  return rules;
}
