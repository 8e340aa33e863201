import { median } from '../../../util/statistics.js';
import { MINUTE } from '../../../util/time.js';
import { larger } from '../../telemetry/activity.js';
import type { EvaluationContext } from '../evaluation-context.js';
import { Grid, type GridRow, startingAt } from '../grid.js';

const LOOK_BACK_MINUTES = 60;
/** Efficiency must have been this much higher for the present to be a slump. */
const LEAST_DROP = 0.2;
/** One or two good minutes in a row are a warm-up or luck in the sampling, not a level that the job has fallen from. */
const LEAST_GOOD_MINUTES = 3;

/** The present stretch of low efficiency, in a job that did better within the last hour. */
export interface Slump {
  /** The minute in which the slump began. */
  from: number;
  minutes: number;
  /** Midway between the present level and the better one. */
  threshold: number;
  before: number;
  /** The longest earlier stretch like it from which the job came back. */
  longestEarlier: number;
}

/** The highest level that was kept up for some minutes in a row; NaN if none are known in a row. */
function bestSustained(byMinute: readonly number[]): number {
  let best = Number.NaN;
  for (let end = LEAST_GOOD_MINUTES; end <= byMinute.length; end++) {
    let least = Number.POSITIVE_INFINITY;
    for (let at = end - LEAST_GOOD_MINUTES; at < end; at++) least = Math.min(least, byMinute[at] as number);
    best = larger(best, least);
  }
  return best;
}

/** Finds the slump that the devices in `rows` are in, if any. `level` is their efficiency now. */
export function slumpOf(rows: readonly GridRow[], level: number, { endMinute }: EvaluationContext): Slump | undefined {
  if (!(level <= 1 - LEAST_DROP)) return undefined;
  const sinceHeld = rows.map((row) => startingAt(row, Math.ceil((row.allocation?.from ?? 0) / MINUTE)));
  const grid = new Grid(sinceHeld, endMinute - LOOK_BACK_MINUTES, endMinute);
  const { byMinute } = grid.of('efficiency');
  const before = bestSustained(byMinute);
  if (!(before - level >= LEAST_DROP)) return undefined;

  const threshold = (before + level) / 2;
  let [minutes, longestEarlier, lastGood] = [0, 0, -1];
  for (let minute = 0; minute < byMinute.length; minute++) {
    const efficiency = byMinute[minute] as number;
    if (efficiency < threshold) minutes++;
    if (!(efficiency >= threshold)) continue;
    if (lastGood >= 0) longestEarlier = Math.max(longestEarlier, minutes);
    minutes = 0;
    lastGood = minute;
  }
  const usual = median(byMinute.filter((efficiency) => efficiency >= threshold));
  return { from: grid.from + lastGood + 1, minutes, threshold, before: usual, longestEarlier };
}
