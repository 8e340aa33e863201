import { highest, lowest, mean, median, picked, sum, unknowns } from '../../../../util/statistics.js';
import { MINUTE } from '../../../../util/time.js';
import { IDLE_LEVEL } from '../../../telemetry/activity.js';
import { RECENT_SLOTS, SLOT_SECONDS } from '../../../telemetry/recent-duty.js';
import type { FactGroup } from '../../fact.js';
import { jobFact as fact, factFrom, type JobView } from '../job-view.js';
import { lastHour } from '../last-hour.js';

// GPUs that wait on the host rise and fall together. GPUs that take turns move against each other, and their duties
// add up to about one GPU. GPUs that move together, such as a trainer's ranks, form a group and take one turn.

/** If even the least busy GPU has this much duty, the GPUs work at the same time. */
const OVERLAPPING = 0.7;
/** The groups' duties must add up to this range. Under it the job mostly waits for something else. */
const ONE_GPU = { least: 0.4, most: 1.2 };
const SAME_GROUP = 0.7;
const MOST_GROUPS = 16;
/** Duties that vary by less than this show rounding and noise, not turns. */
const LEAST_MOVEMENT = 0.015;
const FEWEST_SAMPLES = 8;
/** One or two handovers may be the stages of a script, which do not repeat. */
const FEWEST_HANDOVERS = 3;
/** The opposition must be this strong, and this many standard errors from none, since a job is judged every minute. */
const CLEAR = { opposition: 0.5, errors: 4 };
const POSSIBLE = 0.3;
const SHORTEST_PAUSE = 3 * MINUTE;
const RARE_DIPS = 0.1;

interface Turns {
  /** Minus the correlation of one group's duty with the sum of the others'. */
  opposition: number;
  isClear: boolean;
  groups: number;
  /** The sum of every GPU's duty. */
  totalDuty: number;
  seconds: number;
  turnSeconds: number;
}

/** Duties without a gap, with their mean and variance. */
interface Duties {
  values: number[];
  mean: number;
  variance: number;
}

function covariance(a: Duties, b: Duties): number {
  let total = 0;
  for (let at = 0; at < a.values.length; at++)
    total += ((a.values[at] as number) - a.mean) * ((b.values[at] as number) - b.mean);
  return total / a.values.length;
}

function dutiesOf(values: number[]): Duties {
  const duties = { values, mean: mean(values), variance: Number.NaN };
  duties.variance = covariance(duties, duties);
  return duties;
}

const correlation = (a: Duties, b: Duties): number => covariance(a, b) / Math.sqrt(a.variance * b.variance);

/** The sum of the rows at each place, divided by `divisor`. */
function sumsOf(rows: readonly number[][], divisor = 1): number[] {
  const sums = unknowns(rows[0]?.length ?? 0);
  for (let at = 0; at < sums.length; at++) {
    let total = 0;
    for (let row = 0; row < rows.length; row++) total += (rows[row] as number[])[at] as number;
    sums[at] = total / divisor;
  }
  return sums;
}

const valuesOf = ({ values }: Duties): number[] => values;

/** The mean duty of each group of GPUs that move together, with the group that moves most first. One group is none. */
function groupsOf(rows: readonly Duties[]): Duties[] {
  const groups: Duties[][] = [];
  for (const row of rows) {
    const own = groups.find((group) => correlation(group[0] as Duties, row) >= SAME_GROUP);
    if (own) own.push(row);
    else if (groups.push([row]) > MOST_GROUPS) return [];
  }
  if (groups.length === 1) return [];
  return groups
    .map((group) => (group.length === 1 ? (group[0] as Duties) : dutiesOf(sumsOf(group.map(valuesOf), group.length))))
    .sort((a, b) => b.variance - a.variance);
}

/** The lengths of the stretches that `values` spends on one side of its mean. */
function stretchesOf({ values, mean: level }: Duties): number[] {
  const lengths: number[] = [];
  let start = 0;
  for (let end = 1; end <= values.length; end++) {
    if (end < values.length && (values[end - 1] as number) > level === (values[end] as number) > level) continue;
    lengths.push(end - start);
    start = end;
  }
  return lengths;
}

/**
 * The places of the samples to keep. In a start-up or a checkpoint all the GPUs stop together, which would hide how they move while
 * the job works. Short dips are left out only if they are rare: without its many dips, noise would look like turns.
 */
function whileWorking(totals: readonly number[], step: number): number[] {
  // Where no sample is under half the highest, none is under half the median, which is dearer to find.
  const least = lowest(totals) > highest(totals) / 2 ? 0 : median(totals) / 2;
  const [high, outsidePauses]: [number[], number[]] = [[], []];
  for (let at = 0; at < totals.length; ) {
    if ((totals[at] as number) > least) {
      high.push(at);
      outsidePauses.push(at++);
      continue;
    }
    let end = at;
    while (end < totals.length && !((totals[end] as number) > least)) end++;
    const isPause = (end - at) * step >= SHORTEST_PAUSE;
    for (; at < end; at++) if (!isPause && !Number.isNaN(totals[at])) outsidePauses.push(at);
  }
  return outsidePauses.length - high.length <= RARE_DIPS * totals.length ? high : outsidePauses;
}

/** `readings` has a row for each GPU, with a value every `step` seconds. */
function turnsIn(readings: readonly number[][], step: number, reportSeconds: number): Turns | undefined {
  // A GPU that never works takes no turn. Its mean would show that too, but only after most of the work below.
  for (const row of readings) if (highest(row) < IDLE_LEVEL / 2) return undefined;
  const working = whileWorking(sumsOf(readings), step);
  const seconds = working.length * step;
  const samples = seconds / Math.max(step, reportSeconds);
  if (samples < FEWEST_SAMPLES) return undefined;
  const rows: Duties[] = [];
  for (const row of readings) rows.push(dutiesOf(working.length === row.length ? row : picked(row, working)));
  if (rows.some((row) => row.mean < IDLE_LEVEL)) return undefined;

  const groups = groupsOf(rows);
  const lead = groups[0];
  const together = sum(groups.map((group) => group.mean));
  if (!lead || together < ONE_GPU.least || together > ONE_GPU.most) return undefined;
  if (Math.sqrt(lead.variance) < LEAST_MOVEMENT) return undefined;
  const opposition = -correlation(lead, dutiesOf(sumsOf(groups.slice(1).map(valuesOf)))) || 0;
  const stretches = stretchesOf(lead);
  const earlier = stretches.slice(0, -1);
  const goesOn = (stretches.at(-1) as number) <= 2 * Math.max(...earlier) + (3 * MINUTE) / step;
  // Fisher's transformation gives a correlation a standard error that depends only on the number of samples.
  const errors = Math.atanh(Math.min(1, opposition)) * Math.sqrt(samples - 3);
  return {
    opposition,
    isClear: opposition >= CLEAR.opposition && errors >= CLEAR.errors && earlier.length >= FEWEST_HANDOVERS && goesOn,
    groups: groups.length,
    totalDuty: sum(rows.map((row) => row.mean)),
    seconds,
    turnSeconds: seconds / stretches.length,
  };
}

function turns(view: JobView): Turns | undefined {
  const { grid } = view;
  const { byRow, covered } = grid.of('busy');
  if (grid.rows.length < 2 || view.independent || !covered || byRow.every((busy) => busy >= OVERLAPPING))
    return undefined;
  const reportSeconds = view.device.info.reportSeconds ?? MINUTE;
  const hour = view.once(lastHour);
  const minutes: number[][] = [];
  for (let position = 0; position < hour.rows.length; position++) minutes.push(hour.row('busy', position));
  const slow = turnsIn(minutes, MINUTE, reportSeconds);
  if (slow?.isClear) return slow;

  const seconds = Math.min(hour.minutes * MINUTE, RECENT_SLOTS * SLOT_SECONDS);
  const quarters: number[][] = [];
  for (const { device } of grid.rows) quarters.push(device.recentDuty.before(grid.to * MINUTE, seconds));
  const fast = turnsIn(quarters, SLOT_SECONDS, reportSeconds);
  return fast && (fast.isClear || !slow || fast.opposition > slow.opposition) ? fast : slow;
}

function worksEveryMinute({ grid }: JobView): boolean {
  const { byMinute } = grid.of('busy');
  return grid
    .cellsOf('busy')
    .every((busy, at) => !(busy < IDLE_LEVEL && (byMinute[at % grid.minutes] as number) >= IDLE_LEVEL));
}

const turn = factFrom(turns);

export const TURN_FACTS: FactGroup<JobView> = {
  'turns.areClear': fact(
    'flag',
    "the GPUs' duties move against each other, beyond chance and again and again, and add up to about one GPU",
    (view) => view.once(turns)?.isClear ?? false,
  ),
  'turns.arePossible': fact(
    'flag',
    "the GPUs' duties move against each other, though it may yet be chance",
    (view) => (view.once(turns)?.opposition ?? 0) >= POSSIBLE,
  ),
  'turns.groups': turn(
    'number',
    'groups of GPUs whose duties move together; a GPU by itself is one',
    (it) => it.groups,
  ),
  'turns.totalDuty': turn('number', "the sum of the GPUs' duties while the job works, in GPUs", (it) => it.totalDuty),
  'turns.watchedFor': turn('seconds', 'the working time in which the turns were looked for', (it) => it.seconds),
  'turns.length': turn('seconds', 'mean length of a turn, or of a reading if that is longer', (it) => it.turnSeconds),
  'turns.areQuick': fact('flag', 'every GPU works in every minute in which the job does', worksEveryMinute),
};
