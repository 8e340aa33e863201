import { possibleSignals, SIGNALS, type SignalName, type Signals } from '../../engine/telemetry/signals.js';

const MIB = 2 ** 20;
const PERCENT = 0.01;
const MHZ = 1e6;

/** Readings that are not signals themselves but are used to derive one, each with its highest possible value. */
const RAW_READINGS = {
  /** Kept apart from `duty`, since some builds give percent under this field's name. */
  dutyRatio: 1,
  /** The duty of an AMD device's busiest compute die, which is all that a partition has of its own. */
  dieDuty: 1,
  memoryFreeBytes: SIGNALS.memoryTotalBytes.max,
  memoryReservedBytes: SIGNALS.memoryTotalBytes.max,
  requestedPowerLimitWatts: SIGNALS.powerLimitWatts.max,
  smClockHertz: 1e10,
  maxSmClockHertz: 1e10,
  throttleReasons: 0xffff,
  lastXid: 999,
};

export type ReadingName = SignalName | keyof typeof RAW_READINGS;

/** One device's values from one scrape or row, in our units. */
export type Readings = Partial<Record<ReadingName, number>>;

export interface Field {
  name: string;
  reading: ReadingName;
  /** Multiplies the field's value into the reading's unit. */
  scale: number;
}

type Row = [reading: ReadingName, scale: number, ...names: string[]];

// Units go by name alone: the TYPE and HELP lines are copied from a site's counters file, and are often wrong.
const DCGM_ROWS: Row[] = [
  ['duty', PERCENT, 'DEV_GPU_UTIL', 'dcgm_gpu_utilization'],
  ['dutyRatio', 1, 'DEV_GPU_UTIL_RATIO'],
  ['videoActive', PERCENT, 'DEV_ENC_UTIL', 'DEV_DEC_UTIL', 'dcgm_enc_utilization', 'dcgm_dec_utilization'],
  ['videoActive', 1, 'DEV_ENC_UTIL_RATIO', 'DEV_DEC_UTIL_RATIO'],
  ['memoryUsedBytes', MIB, 'DEV_FB_USED', 'dcgm_fb_used'],
  ['memoryUsedBytes', 1, 'DEV_FB_USED_BYTES'],
  ['memoryFreeBytes', MIB, 'DEV_FB_FREE', 'dcgm_fb_free'],
  ['memoryFreeBytes', 1, 'DEV_FB_FREE_BYTES'],
  ['memoryReservedBytes', MIB, 'DEV_FB_RESERVED'],
  ['memoryReservedBytes', 1, 'DEV_FB_RESERVED_BYTES'],
  ['memoryTotalBytes', MIB, 'DEV_FB_TOTAL'],
  ['memoryTotalBytes', 1, 'DEV_FB_CAPACITY_BYTES'],
  ['powerWatts', 1, 'DEV_POWER_USAGE', 'DEV_BOARD_POWER_WATTS', 'dcgm_power_usage'],
  ['powerLimitWatts', 1, 'DEV_ENFORCED_POWER_LIMIT', 'DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS'],
  ['requestedPowerLimitWatts', 1, 'DEV_POWER_MGMT_LIMIT', 'DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS'],
  ['smClockHertz', MHZ, 'DEV_SM_CLOCK', 'dcgm_sm_clock'],
  ['smClockHertz', 1, 'DEV_SM_CLOCK_HERTZ'],
  ['maxSmClockHertz', MHZ, 'DEV_MAX_SM_CLOCK'],
  ['throttleReasons', 1, 'DEV_CLOCK_THROTTLE_REASONS', 'DEV_CLOCKS_EVENT_REASONS'],
  ['lastXid', 1, 'DEV_XID_ERRORS', 'DEV_XID_ERROR', 'dcgm_xid_errors'],
  ['engineActive', 1, 'PROF_GR_ENGINE_ACTIVE', 'PROF_GR_ENGINE_UTIL_RATIO'],
  ['smActive', 1, 'PROF_SM_ACTIVE', 'PROF_SM_UTIL_RATIO'],
  ['smOccupancy', 1, 'PROF_SM_OCCUPANCY', 'PROF_SM_OCCUPANCY_RATIO'],
  ['tensorActive', 1, 'PROF_PIPE_TENSOR_ACTIVE', 'PROF_TENSOR_UTIL_RATIO'],
  ['dramActive', 1, 'PROF_DRAM_ACTIVE', 'PROF_DRAM_UTIL_RATIO'],
  ['fp64Active', 1, 'PROF_PIPE_FP64_ACTIVE', 'PROF_FP64_UTIL_RATIO'],
  ['fp32Active', 1, 'PROF_PIPE_FP32_ACTIVE', 'PROF_FP32_UTIL_RATIO'],
  ['fp16Active', 1, 'PROF_PIPE_FP16_ACTIVE', 'PROF_FP16_UTIL_RATIO'],
  ['pcieTxBytesPerSecond', 1, 'PROF_PCIE_TX_BYTES', 'PROF_PCIE_TX_BYTES_PER_SECOND'],
  ['pcieRxBytesPerSecond', 1, 'PROF_PCIE_RX_BYTES', 'PROF_PCIE_RX_BYTES_PER_SECOND'],
  ['nvlinkTxBytesPerSecond', 1, 'PROF_NVLINK_TX_BYTES', 'PROF_NVLINK_TX_BYTES_PER_SECOND'],
  ['nvlinkRxBytesPerSecond', 1, 'PROF_NVLINK_RX_BYTES', 'PROF_NVLINK_RX_BYTES_PER_SECOND'],
];

// gpu_prof_sm_active is left out: it is vector-ALU time, which a job on the matrix cores keeps low.
const AMD_ROWS: Row[] = [
  ['duty', PERCENT, 'gpu_gfx_activity'],
  ['dieDuty', PERCENT, 'gpu_gfx_busy_instantaneous'],
  ['memoryUsedBytes', MIB, 'gpu_used_vram'],
  ['memoryFreeBytes', MIB, 'gpu_free_vram'],
  ['memoryTotalBytes', MIB, 'gpu_total_vram'],
  ['powerWatts', 1, 'gpu_power_usage', 'gpu_package_power', 'gpu_average_package_power'],
  ['tensorActive', PERCENT, 'gpu_prof_tensor_active_percent'],
  ['smOccupancy', PERCENT, 'gpu_prof_occupancy_percent'],
];

function spellings(name: string): string[] {
  if (!/^[A-Z]/.test(name)) return [name];
  // Exporter 1.x, and the preset that imitates it, write the profiling fields in lower case.
  return name.startsWith('PROF_') ? [`DCGM_FI_${name}`, `dcgm_fi_${name.toLowerCase()}`] : [`DCGM_FI_${name}`];
}

function fieldsOf(rows: Row[]): Field[] {
  return rows.flatMap(([reading, scale, ...names]) =>
    names.flatMap(spellings).map((name) => ({ name, reading, scale })),
  );
}

export const DCGM_FIELDS: readonly Field[] = fieldsOf(DCGM_ROWS);
/** A site may put any prefix before these names. */
export const AMD_FIELDS: readonly Field[] = fieldsOf(AMD_ROWS);

const BY_NAME = new Map([...DCGM_FIELDS, ...AMD_FIELDS].map((field) => [field.name, field]));

export function fieldOf(name: string): Field | undefined {
  const field = BY_NAME.get(name);
  if (field) return field;
  const prefixEnd = name.lastIndexOf('_gpu_');
  return prefixEnd > 0 ? BY_NAME.get(name.slice(prefixEnd + 1)) : undefined;
}

const INT32_BLANK = 2_147_483_632;
export const isInt32Blank = (raw: number): boolean => raw >= INT32_BLANK && raw <= INT32_BLANK + 3;

const MAXIMUM = new Map<string, number>([
  ...Object.entries(SIGNALS).map(([name, { max }]) => [name, max] as const),
  ...Object.entries(RAW_READINGS),
]);

/** A reading above this is impossible. */
export const highestOf = (reading: ReadingName): number => MAXIMUM.get(reading) ?? -1;

/** A field's value in our unit, or NaN for a blank. */
export function scaled({ scale }: Field, raw: number): number {
  // DCGM's other blanks are beyond every range; this one would pass for a size or a rate.
  if (isInt32Blank(raw)) return Number.NaN;
  // Percentages are divided, because 57 * 0.01 is not exactly 0.57.
  return scale === PERCENT ? raw / 100 : raw * scale;
}

/** A field's value in our unit, or nothing for a blank or an impossible value. */
export function readField(field: Field, raw: number): number | undefined {
  const value = scaled(field, raw);
  return value >= 0 && value <= highestOf(field.reading) ? value : undefined;
}

/** Hardware slowdown, the two thermal slowdowns and the power brake. The power cap is ordinary under full load. */
export const SLOWDOWN_REASONS = 0xe8;

function memoryOf(readings: Readings): Readings {
  const { memoryUsedBytes: used, memoryFreeBytes: free, memoryTotalBytes, memoryReservedBytes = 0 } = readings;
  const stated = memoryTotalBytes && memoryTotalBytes - memoryReservedBytes;
  const total = used !== undefined && free !== undefined ? used + free : stated;
  // Some builds write zeros for the memory of a MIG instance that they cannot read.
  return total === 0 ? {} : { memoryUsedBytes: used, memoryTotalBytes: total };
}

export function signalsOf(readings: Readings): Signals {
  const { smClockHertz, maxSmClockHertz, throttleReasons } = readings;
  const { memoryUsedBytes, memoryTotalBytes } = memoryOf(readings);
  const derived = {
    duty: readings.duty ?? readings.dutyRatio,
    memoryUsedBytes,
    memoryTotalBytes,
    // A working card always draws power, so zero means no sensor.
    powerWatts: readings.powerWatts || undefined,
    powerLimitWatts: readings.powerLimitWatts || readings.requestedPowerLimitWatts || undefined,
    smClockShare: smClockHertz && maxSmClockHertz ? Math.min(1, smClockHertz / maxSmClockHertz) : undefined,
    throttledShare: throttleReasons === undefined ? undefined : Math.sign(throttleReasons & SLOWDOWN_REASONS),
  };
  // A spread followed by new keys takes a slow path in V8, and this runs for every sample.
  return possibleSignals(Object.assign({}, readings, derived));
}
