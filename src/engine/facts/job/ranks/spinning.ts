import { highest, mean, median, sorted } from '../../../../util/statistics.js';
import { IDLE_LEVEL } from '../../../telemetry/activity.js';
import type { FactGroup } from '../../fact.js';
import type { GridRow } from '../../grid.js';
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

export function spin(view: JobView): Spin | undefined {
  const { grid } = view;
  const busy = grid.of('busy');
  if (!isCoupled(view) || !busy.covered || !grid.of('powerWatts').covered) return undefined;
  const watts = grid.of('powerWatts').byRow;
  const isFlat = (position: number, share: number): boolean => {
    const power = sorted(grid.row('powerWatts', position));
    return (power.at(-1) as number) - (power[0] as number) <= Math.max(1, share * (watts[position] as number));
  };
  const spins = (position: number): boolean => (busy.byRow[position] as number) >= FULL_DUTY && isFlat(position, FLAT);
  const positions = [...grid.rows.keys()];
  const spinning = new Set(positions.filter(spins));
  const usualWatts = median([...spinning].map((position) => watts[position] as number));
  const isIdle = (position: number): boolean => (grid.of('activity').byRow[position] as number) < IDLE_LEVEL;
  const isOdd = (at: number): boolean => isIdle(at) || Math.abs((watts[at] as number) / usualWatts - 1) > OTHER_POWER;
  const rowsAt = (list: number[]): GridRow[] => list.map((position) => grid.rows[position] as GridRow);
  return {
    spinning: rowsAt([...spinning]),
    odd: spinning.size > 0 ? rowsAt(positions.filter(isOdd)) : [],
    active: positions.filter((at) => !spinning.has(at) && !isIdle(at) && !Number.isNaN(busy.byRow[at])).length,
    powerShare: spinning.size > 0 ? mean([...spinning].map((at) => grid.of('powerShare').byRow[at] as number)) : 0,
    powerWatts: usualWatts,
    areStill: spinning.size > 0 && [...spinning].every((position) => isFlat(position, STILL)),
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
