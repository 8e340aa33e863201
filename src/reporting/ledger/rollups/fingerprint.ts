/** A 53-bit hash, never 0, that stands for a job, a workload or a row in stored rollups. It must never change. */
export function fingerprint(text: string): number {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    low = Math.imul(low ^ code, 0x01000193);
    high = Math.imul(((high << 13) | (high >>> 19)) ^ code, 0x5bd1e995);
  }
  return (scramble(high + low) >>> 11) * 2 ** 32 + scramble(low ^ scramble(high)) || 1;
}

function scramble(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** Makes users' text safe as part of a record's key: short, and free of separators. */
export const keyPart = (text: string): string => fingerprint(text).toString(36);
