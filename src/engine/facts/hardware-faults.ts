import { formatList } from '../../util/format.js';
import { HOUR } from '../../util/time.js';
import type { Device } from '../telemetry/device.js';
import { THROTTLE_REASONS } from '../telemetry/report.js';

/** The XIDs that need an operator. Others are the application's own faults, or only informational. */
const SERIOUS_XIDS = new Map([
  [48, 'a double-bit memory error'],
  [62, 'a halted micro-controller'],
  [64, 'a failed memory row remapping'],
  [74, 'an NVLink error'],
  [79, 'fallen off the bus'],
  [95, 'an uncontained memory error'],
  [119, 'a GSP timeout'],
  [120, 'a GSP error'],
  [140, 'an unrecovered memory error'],
  [143, 'a failed initialisation'],
  [144, 'an NVLink SAW error'],
  [145, 'an NVLink RLW error'],
  [146, 'an NVLink TLW error'],
  [147, 'an NVLink TREX error'],
  [148, 'an NVLink NVLPW_CTRL error'],
  [149, 'an NVLink NETIR error'],
  [150, 'an NVLink MSE error'],
  [154, 'a change in the recovery that it needs'],
]);

export const XID_ACTIONS = ['none', 'reset-if-fatal', 'reset', 'as-logged'] as const;

/**
 * What NVIDIA's Xid catalog asks for. XID 154 names the recovery for the others. NVLink 5's errors, 144 to 150, may be
 * harmless, which only the kernel's log shows.
 */
function actionFor(code: number): (typeof XID_ACTIONS)[number] {
  if (code === 154) return 'as-logged';
  return code >= 144 && code <= 150 ? 'reset-if-fatal' : 'reset';
}

/** These end a program, but need no operator. */
const PROGRAM_XIDS = new Map([
  [13, 'an exception in a kernel'],
  [31, 'an illegal memory access'],
  [43, 'a fault in the program'],
  [94, 'a contained memory error'],
]);

/** "XID 79 (fallen off the bus)". Undefined for an XID that explains no failure. */
export function describeXid(code: number): string | undefined {
  const meaning = SERIOUS_XIDS.get(code) ?? PROGRAM_XIDS.get(code);
  return meaning && `XID ${code} (${meaning})`;
}

const seriousSince = ({ info }: Device, from: number): Device['info']['xids'] =>
  info.xids.filter(({ at, code }) => at >= from && SERIOUS_XIDS.has(code));

/** When the earliest serious XID since `from` came, or infinity if none did. */
export const firstSeriousXidAt = (device: Device, from: number): number =>
  Math.min(...seriousSince(device, from).map(({ at }) => at));

/** "XID 79 (fallen off the bus)" for each one since `from`. */
export function seriousXids(device: Device, from: number): string[] {
  if (device.info.xids.length === 0) return [];
  return seriousSince(device, from).flatMap(({ code }) => describeXid(code) ?? []);
}

/** The action that covers every serious XID since `from`. */
export function xidAction(device: Device, from: number): string {
  const actions = seriousSince(device, from).map(({ code }) => actionFor(code));
  return XID_ACTIONS.findLast((action) => actions.includes(action)) ?? 'none';
}

export function throttleCause({ info }: Device): string | undefined {
  // The general slowdown bit is set beside the particular ones, which come first in the list.
  return THROTTLE_REASONS.find(({ mask }) => (info.throttleReasons ?? 0) & mask)?.words;
}

/** What is wrong with a device, as words that can follow "GPU 3 is". */
export function hardwareProblem(device: Device, throttled: boolean, now: number): string | undefined {
  const cause = throttleCause(device);
  if (throttled) return cause ? `throttled by ${cause}` : 'throttled';
  const xids = seriousXids(device, now - HOUR);
  if (xids.length > 0) return `faulty, with ${formatList(xids)}`;
  return device.info.fault && `faulty (${device.info.fault})`;
}
