import type { DeviceReport } from '../engine/telemetry/report.js';

/**
 * A node's like scrapes share one array of devices, and all that reads them is quicker for it. This makes a function
 * that applies `change` to each device and its own value, and gives the same array again while the values stay the same.
 */
export function keepingShared<Value>(
  change: (device: DeviceReport, value: Value | undefined) => DeviceReport,
): (given: DeviceReport[], values: readonly (Value | undefined)[]) => DeviceReport[] {
  const last = new WeakMap<DeviceReport[], { values: readonly (Value | undefined)[]; devices: DeviceReport[] }>();
  return (given, values) => {
    const known = last.get(given);
    if (known?.values.every((value, row) => value === values[row])) return known.devices;
    const devices = given.map((device, row) => change(device, values[row]));
    last.set(given, { values, devices });
    return devices;
  };
}
