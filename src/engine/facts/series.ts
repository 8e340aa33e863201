import { larger } from '../telemetry/activity.js';
import type { ActivityColumn } from '../telemetry/activity-columns.js';
import type { Device } from '../telemetry/device.js';
import {
  type NumberUnit,
  SIGNAL_NAMES,
  SIGNALS,
  type SignalId,
  type SignalName,
  signalId,
} from '../telemetry/signals.js';

/** One value for each device and minute. NaN is unknown. */
export interface Series {
  unit: NumberUnit;
  meaning: string;
  /** A signal, a field of `Activity`, or what makes it of other series. */
  from: SignalId | ActivityColumn | Combination;
  /** In the minutes for which this column is set, a 0 comes from a stuck counter and counts as missing. */
  stuckWith?: 'profilingStuck' | 'presenceStuck';
  dividedBy?(device: Device): number;
}

/** A series that is made of two others, cell by cell. */
export interface Combination {
  of: readonly [SeriesName, SeriesName];
  combine(first: number, second: number): number;
}

const TRUSTED: Partial<Record<SignalName, Partial<Series>>> = {
  duty: { stuckWith: 'presenceStuck' },
  engineActive: { stuckWith: 'presenceStuck' },
  smActive: { from: 'sm' },
  tensorActive: { from: 'tensor' },
  dramActive: { from: 'dram' },
  smOccupancy: { stuckWith: 'profilingStuck' },
  smActiveWhileBusy: { stuckWith: 'profilingStuck' },
  fp64Active: { stuckWith: 'profilingStuck' },
  fp32Active: { stuckWith: 'profilingStuck' },
  fp16Active: { stuckWith: 'profilingStuck' },
};

type Reported = Exclude<SignalName, 'memoryTotalBytes' | 'powerLimitWatts'>;

const REPORTED = Object.fromEntries(
  SIGNAL_NAMES.filter((name) => SIGNALS[name].fold !== 'latest').map((name) => {
    const { unit, meaning } = SIGNALS[name];
    return [name, { unit, meaning, from: signalId(name), ...TRUSTED[name] }];
  }),
) as Record<Reported, Series>;

type Derived =
  'busy' | 'activity' | 'efficiency' | `${'power' | 'cpu' | 'copy'}Share` | `${'pcie' | 'nvlink' | 'link'}Traffic`;
export type SeriesName = Reported | Derived;

const DERIVED: Record<Derived, Series> = {
  busy: { unit: 'ratio', from: 'presence', meaning: 'share of time with a kernel running, by duty or engine activity' },
  activity: { unit: 'ratio', from: 'work', meaning: 'the highest reading of any activity counter' },
  efficiency: { unit: 'ratio', from: 'efficiency', meaning: 'share of time that is not wasted' },
  powerShare: {
    unit: 'ratio',
    meaning: 'power drawn as a share of the limit; unknown for a MIG instance',
    from: signalId('powerWatts'),
    dividedBy: (device) => (device.info.gpuInstance === undefined ? device.powerLimitWatts : Number.NaN),
  },
  cpuShare: {
    unit: 'ratio',
    meaning: "share of the job's CPU cores in use",
    from: {
      of: ['cpuCoresUsed', 'cpuCoresAllowed'],
      combine: (used, allowed) => Math.min(1, used / (allowed || Number.NaN)),
    },
  },
  copyShare: {
    unit: 'ratio',
    meaning: 'duty minus engine activity, which is the share of time with a copy running and no kernel',
    from: { of: ['duty', 'engineActive'], combine: (duty, engine) => Math.max(0, duty - engine) },
  },
  pcieTraffic: {
    unit: 'bytesPerSecond',
    from: { of: ['pcieTxBytesPerSecond', 'pcieRxBytesPerSecond'], combine: larger },
    meaning: 'PCIe traffic in the busier direction',
  },
  nvlinkTraffic: {
    unit: 'bytesPerSecond',
    from: { of: ['nvlinkTxBytesPerSecond', 'nvlinkRxBytesPerSecond'], combine: larger },
    meaning: 'NVLink traffic in the busier direction',
  },
  linkTraffic: {
    unit: 'bytesPerSecond',
    from: { of: ['pcieTraffic', 'nvlinkTraffic'], combine: larger },
    meaning: 'the higher of PCIe and NVLink traffic',
  },
};

export const SERIES: Record<SeriesName, Series> = { ...DERIVED, ...REPORTED };

/** The signals of which a series needs at least one. Undefined for one that comes from the devices' activity. */
export function signalsBehind(name: SeriesName): SignalId[] | undefined {
  const { from } = SERIES[name];
  if (typeof from === 'object') return from.of.flatMap((part) => signalsBehind(part) ?? []);
  return typeof from === 'number' ? [from] : undefined;
}
