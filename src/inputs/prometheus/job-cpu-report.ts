import type { ReadingTable } from '../../engine/telemetry/columns.js';
import type { DeviceReport, Report } from '../../engine/telemetry/report.js';
import type { Signals } from '../../engine/telemetry/signals.js';
import { copyWith } from '../../util/objects.js';
import { keepingShared } from '../shared-devices.js';

// A node's like scrapes share their devices and their columns' names, and all that reads them is quicker for it. So
// neither is changed here, and scrapes that shared them before share their replacements.

/** What its job's cgroup tells of a device. */
export interface Addition {
  signals: Signals;
  user: string | undefined;
}

type Additions = readonly (Addition | undefined)[];

const CPU_SIGNALS = ['cpuCoresUsed', 'cpuCoresAllowed', 'cpuThrottledShare'] as const;

const widerNames = new WeakMap<ReadingTable['names'], string[]>();

function withUser(device: DeviceReport, user: string | undefined): DeviceReport {
  return user ? copyWith(device, { holders: device.holders?.map((holder) => ({ user, ...holder })) }) : device;
}

const withUsers = keepingShared(withUser);

function withColumns(table: ReadingTable, additions: Additions): ReadingTable {
  const names = widerNames.get(table.names) ?? [...table.names, ...CPU_SIGNALS];
  widerNames.set(table.names, names);
  const values = new Float64Array(names.length * additions.length);
  values.set(table.values);
  let cell = table.values.length;
  for (const name of CPU_SIGNALS)
    for (const addition of additions) values[cell++] = addition?.signals[name] ?? Number.NaN;
  return { names, values };
}

/** `additions` has an entry for each device of the report, which is of one scrape. */
export function addToReport(report: Report, additions: Additions): void {
  if (report.columns) {
    const users = additions.map((addition) => addition?.user);
    report.devices = withUsers(report.devices, users);
    report.columns.devices = withColumns(report.columns.devices, additions);
    return;
  }
  report.devices = report.devices.map((device, row) => {
    const { signals, user } = additions[row] ?? {};
    return copyWith(withUser(device, user), { signals: { ...device.signals, ...signals } });
  });
}
