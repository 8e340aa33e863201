import type { CoreEvent } from '../../engine/core.js';
import { type CompactBody, fromCompact, unpackCompact } from '../../engine/telemetry/compact-body.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import { pack, unpack } from '../../store/table.js';

/** A compact body as it was posted, with what the service adds to it. Every other entry is a packed event. */
type PostedEntry = [receivedAt: number, posted: Uint8Array, tie: ReportBody['tie']];

export const postedEntry = (receivedAt: number, posted: Uint8Array, tie: ReportBody['tie']): Uint8Array =>
  pack([receivedAt, posted, tie] satisfies PostedEntry);

export function eventIn(entry: Uint8Array): CoreEvent {
  const value = unpack<CoreEvent | PostedEntry>(entry);
  if (!Array.isArray(value)) return value;
  const [receivedAt, posted, tie] = value;
  const body = fromCompact(unpackCompact(posted) as CompactBody);
  if (tie) body.tie = tie;
  return { kind: 'reports', receivedAt, body };
}
