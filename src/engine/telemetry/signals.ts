/** How a number is written for people, and which thresholds make sense for it. */
export type NumberUnit = 'ratio' | 'bytes' | 'bytesPerSecond' | 'watts' | 'seconds' | 'number';

export interface SignalInfo {
  unit: NumberUnit;
  /** A reading above this is impossible, and is dropped. Windows store a millionth of it as their smallest step. */
  max: number;
  /** How a minute's readings become one value. A `latest` signal describes the device and has no history. */
  fold: 'mean' | 'max' | 'latest';
  meaning: string;
}

const MIB = 2 ** 20;
const ratio = (meaning: string): SignalInfo => ({ unit: 'ratio', max: 1, fold: 'mean', meaning });
const rate = (max: number, meaning: string): SignalInfo => ({ unit: 'bytesPerSecond', max, fold: 'mean', meaning });

export const SIGNALS = {
  duty: ratio('share of time with any kernel running'),
  engineActive: ratio('share of time with the compute engine busy'),
  smActive: ratio('share of the SMs at work'),
  smOccupancy: ratio('share of the warp slots in use'),
  tensorActive: ratio('tensor core activity'),
  dramActive: ratio('share of the memory bandwidth in use'),
  fp64Active: ratio('FP64 pipe activity'),
  fp32Active: ratio('FP32 pipe activity'),
  fp16Active: ratio('FP16 pipe activity, tensor cores excluded'),
  videoActive: ratio('activity of the busier video engine'),
  idleShare: ratio('share of time in gaps between bursts of work'),
  gapsPerMinute: { unit: 'number', max: 1000, fold: 'mean', meaning: 'gaps in work that begin in a minute' },
  smActiveWhileBusy: ratio('SM activity outside the gaps'),
  throttledShare: ratio('share of time slowed by heat, a power brake or a hardware fault'),
  smClockShare: ratio('SM clock as a share of its maximum'),
  memoryUsedBytes: { unit: 'bytes', max: 1e6 * MIB, fold: 'mean', meaning: 'GPU memory in use' },
  memoryPeakBytes: { unit: 'bytes', max: 1e6 * MIB, fold: 'max', meaning: 'highest GPU memory use between reports' },
  memoryTotalBytes: { unit: 'bytes', max: 1e6 * MIB, fold: 'latest', meaning: 'usable GPU memory' },
  powerWatts: { unit: 'watts', max: 10_000, fold: 'mean', meaning: 'power drawn by the card' },
  powerLimitWatts: { unit: 'watts', max: 10_000, fold: 'latest', meaning: 'the enforced power limit' },
  pcieTxBytesPerSecond: rate(1e12, 'PCIe traffic from the GPU'),
  pcieRxBytesPerSecond: rate(1e12, 'PCIe traffic to the GPU'),
  nvlinkTxBytesPerSecond: rate(4e12, 'NVLink traffic from the GPU'),
  nvlinkRxBytesPerSecond: rate(4e12, 'NVLink traffic to the GPU'),
  // The rest describe the host side of the job, for each of its GPUs on that node.
  cpuCoresAllowed: { unit: 'number', max: 10_000, fold: 'mean', meaning: 'CPU cores the job may use, for each GPU' },
  cpuCoresUsed: { unit: 'number', max: 10_000, fold: 'mean', meaning: 'CPU cores the job uses, for each GPU' },
  cpuThrottledShare: ratio('share of scheduling periods in which the job hit its CPU quota'),
  ioWaitShare: ratio('share of time in which the job waits for storage'),
  readBytesPerSecond: rate(1e11, 'bytes the job reads, for each GPU'),
  writeBytesPerSecond: rate(1e11, 'bytes the job writes, for each GPU'),
  networkBytesPerSecond: rate(1e12, "the node's Ethernet and InfiniBand traffic, for each GPU"),
} as const satisfies Record<string, SignalInfo>;

export type SignalName = keyof typeof SIGNALS;
export type Signals = Partial<Record<SignalName, number>>;

/** For a device whose readings are in its report's columns. */
export const NO_SIGNALS: Signals = Object.freeze({});

export const SIGNAL_NAMES = Object.keys(SIGNALS) as SignalName[];

/** A signal's position in `SIGNAL_NAMES`, by which arrays of readings are indexed. */
export type SignalId = number;
export const signalId = (name: SignalName): SignalId => IDS.get(name) as SignalId;

const IDS = new Map<string, SignalId>(SIGNAL_NAMES.map((name, id) => [name, id]));
const MAXIMUM = new Map<string, number>(SIGNAL_NAMES.map((name) => [name, SIGNALS[name].max]));

export function isPossible(name: string, value: unknown): value is number {
  return typeof value === 'number' && value >= 0 && value <= (MAXIMUM.get(name) ?? -1);
}

function areAllPossible(raw: Record<string, unknown>): boolean {
  for (const name in raw) if (!isPossible(name, raw[name])) return false;
  return true;
}

/** Keeps the known signals that have a possible value. Nearly always that is all of them, and `raw` is not copied. */
export function possibleSignals(raw: object): Signals {
  const given = raw as Record<string, unknown>;
  if (areAllPossible(given)) return raw;
  const signals: Record<string, number> = {};
  for (const name in given) {
    const value = given[name];
    if (isPossible(name, value)) signals[name] = value;
  }
  return signals;
}
