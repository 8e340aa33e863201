import { formatDuration, formatPercent } from '../../../util/format.js';
import { knownOf } from '../../../util/statistics.js';
import { MINUTE, minuteOf } from '../../../util/time.js';
import { type Allocation, currentAllocations, gpusHeld, type Interval, overlap, type Run } from '../../jobs/run.js';
import type { EvaluationContext } from '../evaluation-context.js';
import {
  COSTS,
  costing,
  type Facts,
  FactsOfView,
  mergeFacts,
  type Subject,
  type SubjectLabels,
  type Withheld,
} from '../fact.js';
import { Grid, type GridRow, NEEDED_COVERAGE } from '../grid.js';
import { JOB_SERIES_FACTS } from '../series-facts.js';
import { ABOUT_FACTS } from './about.js';
import { GAP_FACTS } from './gaps.js';
import { HISTORY_FACTS } from './history.js';
import { IDLENESS_FACTS } from './idleness.js';
import { JobView } from './job-view.js';
import { LAST_HOUR_FACTS } from './last-hour.js';
import { LINK_FACTS } from './links.js';
import { PROCESS_FACTS } from './processes.js';
import { PROFILE_FACTS } from './profile.js';
import { IMBALANCE_FACTS } from './ranks/imbalance.js';
import { ODD_RANK_FACTS } from './ranks/odd-rank.js';
import { SPINNING_FACTS } from './ranks/spinning.js';
import { TURN_FACTS } from './ranks/turns.js';
import { WAITING_RANK_FACTS } from './ranks/waiting-ranks.js';
import { RHYTHM_FACTS } from './rhythm.js';
import { SERVING_FACTS } from './serving.js';
import { SIZING_FACTS } from './sizing.js';
import { STRANDING_FACTS } from './stranding.js';
import { WORK_FACTS } from './work.js';

export const JOB_FACTS = mergeFacts<JobView>(
  costing(COSTS.atHand, ABOUT_FACTS),
  IDLENESS_FACTS,
  GAP_FACTS,
  LINK_FACTS,
  RHYTHM_FACTS,
  TURN_FACTS,
  SIZING_FACTS,
  costing(COSTS.atHand, STRANDING_FACTS),
  HISTORY_FACTS,
  LAST_HOUR_FACTS,
  IMBALANCE_FACTS,
  ODD_RANK_FACTS,
  SPINNING_FACTS,
  WAITING_RANK_FACTS,
  PROCESS_FACTS,
  PROFILE_FACTS,
  costing(COSTS.atHand, WORK_FACTS),
  costing(COSTS.atHand, SERVING_FACTS),
  JOB_SERIES_FACTS,
);

/** When a device passes from one job to the next, their allocations overlap by fewer seconds than this. */
const REAL_OVERLAP = 30;

export interface WindowLimits {
  /** No rule is given more minutes than this, whatever its own window. */
  mostMinutes?: number;
  /** For a short recording: every rule is given this many minutes, which the job need not fill. */
  recordingMinutes?: number;
}

function doubtAbout(allocation: Allocation, window: Interval): string | undefined {
  const { allocations, doubts, doubt, device } = allocation.deviceState;
  if (allocations.length === 1 && doubts.length === 0 && !allocation.shared) return undefined;
  const own = { from: Math.max(window.from, allocation.from), to: Math.min(window.to, allocation.to) };
  let isShared = allocation.shared === true;
  for (const other of allocations) isShared ||= other.run !== allocation.run && overlap(other, own) >= REAL_OVERLAP;
  if (isShared) return `GPU ${device.label} on ${device.info.node} is shared, so its readings are no single job's.`;
  for (const other of doubts) {
    if (overlap(other, own) >= REAL_OVERLAP)
      return `Allocation and use disagree on ${device.info.node}${doubt ? `: ${doubt}` : ''}.`;
  }
  return undefined;
}

/** When the run came back to a device that it had left, or 0. Its start-up grace then begins again. */
function returnedAt({ run, deviceState, from }: Allocation): number {
  for (const other of deviceState.allocations) if (other.run === run && other.from < from) return from;
  return 0;
}

/** Its sentence is made only if somebody asks, since every job is too young for some rule in its first hour. */
class TooYoung implements Withheld {
  constructor(
    private readonly seconds: number,
    private readonly grace: number,
  ) {}

  get withheld(): string {
    return `The rule needs ${formatDuration(this.seconds)} of readings after the start-up grace of ${formatDuration(this.grace)}.`;
  }
}

/** What a device did after the last report that named the job may not be the job's. */
const wentUnnamed = ({ run, deviceState, to }: Allocation): boolean =>
  !run.scheduled && deviceState.device.info.lastSeenAt > to + MINUTE;

const hasSeparateGpus = ({ identity }: Run): boolean => identity.replicas || identity.scheduler === 'host';

/** The job's devices over a window, leaving out those that are still in their own grace. */
function rowsOf(run: Run, current: readonly Allocation[], window: Interval, grace: number): GridRow[] | Withheld {
  const trials = run.trials !== undefined;
  const allocations = trials ? run.allocations.filter((it) => overlap(it, window) > 0) : current;
  if (allocations.length === 0) return { withheld: 'None of its GPUs is reporting.' };
  const rows: GridRow[] = [];
  let doubt: string | undefined;
  for (const allocation of allocations) {
    const start = Math.max(run.identity.startedAt, trials ? 0 : Math.max(allocation.startedAt, returnedAt(allocation)));
    if (minuteOf(start + grace + MINUTE / 2) * MINUTE > window.from) continue;
    doubt ??= doubtAbout(allocation, window);
    rows.push({
      device: allocation.deviceState.device,
      from: trials ? minuteOf(allocation.from + MINUTE / 2) : minuteOf(window.from),
      to: minuteOf(trials ? allocation.to + MINUTE / 2 : wentUnnamed(allocation) ? allocation.to : window.to),
      allocation,
    });
  }
  if (rows.length < (hasSeparateGpus(run) ? 1 : allocations.length))
    return new TooYoung(window.to - window.from, grace);
  return doubt ? { withheld: doubt } : rows;
}

/** Another job's readings must not stand in for the minutes before this one had the device. */
function withinAllocations(rows: readonly GridRow[], from: number, to: number): boolean {
  const slack = (1 - NEEDED_COVERAGE) * (to - from) * MINUTE;
  for (const { allocation } of rows) {
    if (allocation && (allocation.from > from * MINUTE + slack || allocation.to < to * MINUTE - slack - MINUTE))
      return false;
  }
  return true;
}

function reasonToSkip(run: Run, context: EvaluationContext): string | undefined {
  if (run.scheduled?.suspended) return 'The job is suspended.';
  if (run.isPart)
    return 'Another node reports this job too. With a token for each node, only a scheduler can join them.';
  if (run.siteStall) return 'It stalled together with unrelated jobs, which points to the site; on-call has been told.';
  return context.schedulerProblem(run.cluster);
}

/** The job over its last `minutes`, or why it cannot be judged over them. */
export function jobView(
  run: Run,
  context: EvaluationContext,
  minutes: number,
  { isShortRecording = false, grace = context.state.grace, current = currentAllocations(run) } = {},
): JobView | Withheld {
  const to = context.endMinute;
  const from = to - minutes;
  const rows = rowsOf(
    run,
    current,
    { from: from * MINUTE, to: to * MINUTE },
    isShortRecording ? Number.NEGATIVE_INFINITY : grace,
  );
  if (!Array.isArray(rows)) return rows;
  const grid = new Grid(rows, from, to);
  const expected = hasSeparateGpus(run) ? rows.length : run.scheduled ? gpusHeld(run) : current.length;
  const isMeasured = grid.hasActivity && rows.length >= NEEDED_COVERAGE * expected;
  if (isMeasured && (isShortRecording || run.trials || withinAllocations(rows, from, to)))
    return new JobView(run, grid, context, grace);
  const share = knownOf(grid.cellsOf('activity')).length / (Math.max(expected, rows.length) * minutes);
  const found = share < NEEDED_COVERAGE ? `Only ${formatPercent(share)}` : 'Too little';
  return { withheld: `${found} of the last ${minutes} min has readings of its GPUs' activity; a rule needs 80%.` };
}

export class JobSubject implements Subject {
  readonly scope = 'job';
  readonly labels: SubjectLabels;
  readonly notes: number[];
  openRules: Subject['openRules'];
  private readonly withheld: string | undefined;
  private readonly current: Allocation[];

  constructor(
    private readonly run: Run,
    private readonly context: EvaluationContext,
    private readonly limits: WindowLimits = {},
  ) {
    const { partition, qos, namespace, team, user, name } = run.identity;
    this.labels = { cluster: run.cluster, partition, qos, namespace, team, user, name };
    this.notes = run.screenNotes ??= [];
    this.withheld = reasonToSkip(run, context);
    this.current = currentAllocations(run);
  }

  factsOver(window: number, grace?: number): Facts | Withheld {
    const { run, context, withheld, current } = this;
    if (withheld) return { withheld };
    const { mostMinutes = Number.POSITIVE_INFINITY, recordingMinutes } = this.limits;
    const minutes = recordingMinutes ?? Math.min(mostMinutes, window / MINUTE);
    const view = jobView(run, context, minutes, { isShortRecording: recordingMinutes !== undefined, grace, current });
    return view instanceof JobView ? new FactsOfView(JOB_FACTS, view) : view;
  }
}
