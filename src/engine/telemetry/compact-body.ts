import { Unpackr } from 'msgpackr';
import { z } from 'zod';
import { sum } from '../../util/statistics.js';
import type { Columns, ReadingTable } from './columns.js';
import { type DeviceReport, REPORT_LIMITS, REPORT_PARTS, type Report, type ReportBody } from './report.js';
import { NO_SIGNALS } from './signals.js';

// Version 2 of the report format. It is MessagePack, and each report has its readings in columns.

export const COMPACT_TYPE = 'application/msgpack';
export const COMPACT_LIMITS = { bytes: 256 << 10, columns: 64, deviceIntervals: 65_536 };
/** A sender lists this in `accepts` to be told whether the service takes version 2. */
export const ACCEPTS_COMPACT = 'compact';

const { id, time, job, slurmHolder, podHolder, gpuProcess, device, report } = REPORT_PARTS;
const onDevice = <T extends z.ZodType>(entry: T): z.ZodOptional<z.ZodArray<T>> =>
  z.array(entry).max(REPORT_LIMITS.processesOnDevice).optional();

// These schemas convert nothing and refuse unknown keys. So a body that passes is exactly what was checked, and its
// bytes can be logged and read again without a second check.
const compactDevice = device
  .omit({ signals: true, throttleReasons: true })
  .extend({
    job: job.extend({ id }).strict().optional(),
    holders: onDevice(z.union([slurmHolder.extend({ slurmJob: id }).strict(), podHolder.strict()])),
    processes: onDevice(gpuProcess.extend({ slurmJob: id.optional() }).strict()),
  })
  .strict()
  .refine(...REPORT_PARTS.deviceIsNamed);

const table = z.strictObject({
  names: z.array(id).max(COMPACT_LIMITS.columns),
  /** 32-bit floats, little-endian. */
  values: z.custom<Uint8Array>((value) => value instanceof Uint8Array, 'expected binary data'),
});

const compactReport = z
  .strictObject({
    from: time,
    ends: z.array(time).min(1).max(REPORT_LIMITS.reportsInBody),
    devices: z.array(compactDevice).max(REPORT_LIMITS.devicesInReport),
    groups: z.array(id).max(REPORT_LIMITS.devicesInReport).optional(),
    cpuCores: z.int().min(0).optional(),
    problems: report.shape.problems,
    deviceReadings: table,
    groupReadings: table.optional(),
    hostReadings: table.optional(),
  })
  .refine(({ from, ends }) => ends.every((end, at) => isInterval(ends[at - 1] ?? from, end)), {
    path: ['ends'],
    error: 'expected each to follow the one before, by an hour at most',
  })
  .refine(
    ({ ends, devices, groups = [], deviceReadings, groupReadings, hostReadings }) =>
      fills(deviceReadings, devices.length * ends.length) &&
      fills(groupReadings, groups.length * ends.length) &&
      fills(hostReadings, ends.length),
    'expected four bytes of readings for each name, row and interval',
  );

const isInterval = (from: number, to: number): boolean => to > from && to - from <= REPORT_LIMITS.intervalSeconds;

const fills = (sent: z.output<typeof table> | undefined, cellsInColumn: number): boolean =>
  !sent || sent.values.length === sent.names.length * cellsInColumn * Float32Array.BYTES_PER_ELEMENT;

export const compactBodySchema = z.strictObject({
  version: z.literal(2),
  cluster: id,
  node: id,
  source: id,
  sentAt: time.optional(),
  accepts: z.array(id).max(16).optional(),
  reports: z
    .array(compactReport)
    .max(REPORT_LIMITS.reportsInBody)
    // Without any columns, a small body could stand for millions of readings.
    .refine(
      (reports) =>
        sum(reports.map(({ devices, ends }) => devices.length * ends.length)) <= COMPACT_LIMITS.deviceIntervals,
      `the devices times the intervals come to over ${COMPACT_LIMITS.deviceIntervals}; send fewer at a time`,
    ),
});

export type CompactBody = z.output<typeof compactBodySchema>;

// References are off, since a small body could otherwise name one large value many times.
const unpacker = new Unpackr({ useRecords: false, int64AsType: 'number', structuredClone: false });

/** Throws if the bytes are not MessagePack. */
export const unpackCompact = (bytes: Uint8Array): unknown => unpacker.unpack(bytes);

function tableOf({ names, values }: z.output<typeof table>): ReadingTable {
  // The bytes need not start at a multiple of four, and a copy in Node's shared pool does.
  const { buffer, byteOffset, length } = Buffer.from(values);
  return { names, values: new Float32Array(buffer, byteOffset, length / Float32Array.BYTES_PER_ELEMENT) };
}

function reportOf(sent: CompactBody['reports'][number]): Report {
  const { from, ends, cpuCores, problems, deviceReadings, groupReadings, hostReadings } = sent;
  const at = ends.at(-1) as number;
  const columns: Columns = {
    ends,
    devices: tableOf(deviceReadings),
    groups: groupReadings && tableOf(groupReadings),
    host: hostReadings && tableOf(hostReadings),
  };
  const devices = sent.devices as DeviceReport[];
  for (const each of devices) each.signals = NO_SIGNALS;
  const groups = sent.groups?.map((key) => ({ key, signals: NO_SIGNALS }));
  const host = cpuCores === undefined && !hostReadings ? undefined : { cpuCores };
  return { at, seconds: at - from, devices, groups, host, problems, columns };
}

/** Converts a body that has been checked. It takes over the body's devices. */
export function fromCompact({ cluster, node, source, sentAt, accepts, reports }: CompactBody): ReportBody {
  return { version: 1, cluster, node, source, sentAt, accepts, reports: reports.map(reportOf) };
}
