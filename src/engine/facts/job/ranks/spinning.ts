import { highest, lowest, mean, median, picked } from '../../../../util/statistics.js';
import { IDLE_LEVEL } from '../../../telemetry/activity.js';
import type { FactGroup } from '../../fact.js';
import type { Grid, GridRow } from '../../grid.js';
import { isCoupled } from '../about.js';
import { lifePeak } from '../history.js';
import { factFrom, gpuNames, type JobView } from '../job-view.js';

// A rank that waits in a collective runs one kernel for ever: full duty, at a power that never changes.

const FULL_DUTY = 0.985;
/** The widest range of a flat power line, as a share of its mean. */
const FLAT = 0.06;
/** Real work at a steady pace can be flat too, but not to within this share, or a watt of rounding. */
const STILL = 0.03;
/** A process that has created its CUDA context and NCCL's buffers, and loaded nothing, holds less than this. */
const CONTEXT_BYTES = 2.5e9;
/** A rank whose power is this far from the others' is doing something else. */
const OTHER_POWER = 0.2;
/** Ranks that waited in NCCL read 0, and the tiniest kernels that were recorded read twice this. */
export const NO_ARITHMETIC = 0.0001;

interface Spin {
  spinning: GridRow[];
  odd: GridRow[];
  active: number;
  areStill: boolean;
  powerShare: number;
  powerWatts: number;
}

function hasFlatPower(grid: Grid, position: number, share: number): boolean {
  const power = grid.row('powerWatts', position);
  return highest(power) - lowest(power) <= Math.max(1, share * (grid.of('powerWatts').byRow[position] as number));
}

export function spin(view: JobView): Spin | undefined {
  const { grid } = view;
  const busy = grid.of('busy');
  if (!isCoupled(view) || !busy.covered || !grid.of('powerWatts').covered) return undefined;
  const watts = grid.of('powerWatts').byRow;
  const activity = grid.of('activity').byRow;
  const spinning: number[] = [];
  let areStill = true;
  let active = 0;
  for (let at = 0; at < grid.rows.length; at++) {
    const duty = busy.byRow[at] as number;
    if (duty >= FULL_DUTY && hasFlatPower(grid, at, FLAT)) {
      spinning.push(at);
      areStill &&= hasFlatPower(grid, at, STILL);
    } else if (!((activity[at] as number) < IDLE_LEVEL) && !Number.isNaN(duty)) active++;
  }
  if (spinning.length === 0)
    return { spinning: [], odd: [], active, powerShare: 0, powerWatts: Number.NaN, areStill: false };

  const usualWatts = median(picked(watts, spinning));
  const isOdd = (_: GridRow, at: number): boolean =>
    (activity[at] as number) < IDLE_LEVEL || Math.abs((watts[at] as number) / usualWatts - 1) > OTHER_POWER;
  return {
    spinning: spinning.map((at) => grid.rows[at] as GridRow),
    odd: grid.rows.filter(isOdd),
    active,
    powerShare: mean(picked(grid.of('powerShare').byRow, spinning)),
    powerWatts: usualWatts,
    areStill,
  };
}

const ranks = factFrom(spin);

export const SPINNING_FACTS: FactGroup<JobView> = {
  'ranks.spinning': ranks('number', 'ranks that spin: full duty at almost constant power', (it) => it.spinning.length),
  'ranks.areStill': ranks('flag', "every spinning rank's power stays within 3%", (it) => it.areStill),
  'ranks.areEmpty': ranks(
    'flag',
    'memory is measured, and no rank has held more than a CUDA context needs',
    (_, { run, context }) => (lifePeak(run, 'memoryBytes', context) ?? Number.NaN) < CONTEXT_BYTES,
  ),
  'ranks.computeNothing': ranks(
    'flag',
    'the FP32 units and the tensor cores are measured, and show no work on any rank',
    (_, { grid }) =>
      (['fp32Active', 'tensorActive'] as const).every(
        (name) => grid.of(name).covered && highest(grid.of(name).byRow) < NO_ARITHMETIC,
      ),
  ),
  'ranks.active': ranks('number', 'ranks that are neither spinning nor idle', (it) => it.active),
  'ranks.spinningPowerShare': ranks(
    'ratio',
    "spinning ranks' mean power as a share of the limit",
    (it) => it.powerShare,
  ),
  'ranks.spinningWatts': ranks('watts', 'median power of the spinning ranks', (it) => it.powerWatts),
  'ranks.powerFall': ranks('ratio', '`life.peakPowerShare` minus `ranks.spinningPowerShare`', (it, { run, context }) =>
    Math.max(0, (lifePeak(run, 'powerShare', context) ?? Number.NaN) - it.powerShare),
  ),
  'ranks.odd': ranks(
    'number',
    "ranks that are idle, or over 20% off the spinning ranks' power, while others spin",
    (it) => it.odd.length,
  ),
  'ranks.oddNames': ranks('text', 'names of the GPUs that `ranks.odd` counts', (it) => gpuNames(it.odd)),
};
