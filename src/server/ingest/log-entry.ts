import type { CoreEvent } from '../../engine/core.js';
import { type CompactBody, fromCompact, unpackCompact } from '../../engine/telemetry/compact-body.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import { pack, unpack } from '../../store/table.js';

/** A compact body as it was posted, with what the service adds to it. Every other entry is a packed event. */
type PostedEntry = [receivedAt: number, bytes: Uint8Array, token?: string, toNode?: boolean];

export function postedEntry(receivedAt: number, bytes: Uint8Array, tie: ReportBody['tie']): Uint8Array {
  return pack((tie ? [receivedAt, bytes, tie.token, tie.toNode] : [receivedAt, bytes]) satisfies PostedEntry);
}

export function eventIn(entry: Uint8Array): CoreEvent {
  const value = unpack<CoreEvent | PostedEntry>(entry);
  if (!Array.isArray(value)) return value;
  const [receivedAt, bytes, token, toNode = false] = value;
  const body = fromCompact(unpackCompact(bytes) as CompactBody);
  if (token !== undefined) body.tie = { token, toNode };
  return { kind: 'reports', receivedAt, body };
}
