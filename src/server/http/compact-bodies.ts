import { z } from 'zod';
import { COMPACT_LIMITS, compactBodySchema, fromCompact, unpackCompact } from '../../engine/telemetry/compact-body.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import { HttpError } from './http-error.js';
import { tooLarge, validBody } from './json-body.js';

const schema = z.compile(compactBodySchema);

function unpacked(bytes: Uint8Array): unknown {
  try {
    return unpackCompact(bytes);
  } catch {
    // The decoder's own message can quote the body.
    throw new HttpError(400, 'the body is not valid MessagePack; send JSON with another Content-Type');
  }
}

export function validCompactBody(bytes: Uint8Array): ReportBody {
  if (bytes.length > COMPACT_LIMITS.bytes) throw tooLarge(COMPACT_LIMITS.bytes);
  return fromCompact(validBody(schema, unpacked(bytes)));
}
