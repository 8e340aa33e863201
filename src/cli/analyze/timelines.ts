import type { SignalName } from '../../engine/telemetry/signals.js';
import type { RecordedGpu } from '../../inputs/files/recorded-gpus.js';
import type { Analysis } from '../../offline/analyze/analysis.js';
import type { Charts } from '../../offline/analyze/gpu-charts.js';
import { formatBytes, formatDuration, formatNumber, formatPercent, plural, sparkline } from '../../util/format.js';

const MOST_GPUS_DRAWN = 32;
const WIDEST_CHART = 72;
const LABELS: Record<keyof Charts, string> = { duty: 'duty', engineActive: 'engine', smActive: 'SM' };
const LABEL_WIDTH = 9;
const MARGINS = LABEL_WIDTH + 7;
const OTHER_RATIOS: [SignalName, string][] = [
  ['smOccupancy', 'occupancy'],
  ['tensorActive', 'tensor'],
  ['dramActive', 'DRAM'],
];

function headingOf({ gpu, leftOut }: Analysis['devices'][number], namesNode: boolean): string {
  const { index, uuid, gpuInstance, migProfile, model } = gpu.names;
  const name = `GPU ${index ?? uuid}${gpuInstance === undefined ? '' : `.${gpuInstance}`}`;
  const parts = [namesNode ? `${name} on ${gpu.node}` : name, model, migProfile, leftOut && `left out: ${leftOut}`];
  return parts.filter(Boolean).join(' · ');
}

function figuresOf({ mean, peakMemoryBytes }: RecordedGpu): string[] {
  const of = (total: number | undefined, format: (value: number) => string): string =>
    total === undefined ? '' : ` of ${format(total)}`;
  const { powerWatts, powerLimitWatts, memoryTotalBytes } = mean;
  return [
    ...OTHER_RATIOS.map(([name, label]) => mean[name] !== undefined && `${label} ${formatPercent(mean[name])}`),
    peakMemoryBytes !== undefined && `peak memory ${formatBytes(peakMemoryBytes)}${of(memoryTotalBytes, formatBytes)}`,
    powerWatts !== undefined && `power ${formatNumber(powerWatts)}${of(powerLimitWatts, formatNumber)} W`,
  ].filter((figure) => figure !== false);
}

/** Draws each GPU's activity over the log as lines of text, with its mean readings. */
export function timelinesOf({ devices, from, to }: Analysis, terminalWidth: number): string[] {
  const width = Math.max(20, Math.min(WIDEST_CHART, terminalWidth - MARGINS));
  const namesNode = new Set(devices.map(({ gpu }) => gpu.node)).size > 1;
  const blocks = devices.slice(0, MOST_GPUS_DRAWN).map((device) => {
    const { gpu, charts } = device;
    const { mean } = gpu;
    // Engine activity is close to the duty cycle, so it is drawn only when the log has no duty cycle.
    const bars = ([mean.duty === undefined ? 'engineActive' : 'duty', 'smActive'] as const).flatMap((name) => {
      const line = charts[name] && sparkline(charts[name].columns(to - from, width));
      return line ? `  ${LABELS[name]}`.padEnd(LABEL_WIDTH) + line + formatPercent(mean[name] ?? 0).padStart(6) : [];
    });
    return { heading: headingOf(device, namesNode), bars, figures: figuresOf(gpu).join(' · ') };
  });
  const axis = `${' '.repeat(LABEL_WIDTH)}0${formatDuration(to - from).padStart(width - 1)}`;
  const lastDrawn = blocks.findLast(({ bars }) => bars.length > 0);
  const more = devices.length - blocks.length;
  return [
    ...blocks.flatMap((block) => [
      block.heading,
      ...(block.figures ? [`  ${block.figures}`] : []),
      ...block.bars,
      ...(block === lastDrawn ? [axis] : []),
    ]),
    ...(more > 0 ? [`${plural(more, 'more GPU')}, judged too; --json lists them.`] : []),
  ];
}
