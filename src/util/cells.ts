const NUMBERS_IN_BUFFER = 2 ** 15;
let buffer = new Float64Array(0);
let used = 0;

/** An array of NaN for a short-lived table. Such arrays share a buffer, since making one costs more than filling it. */
export function unknownCells(count: number): Float64Array {
  if (used + count > buffer.length)
    [buffer, used] = [new Float64Array(Math.max(count, NUMBERS_IN_BUFFER)).fill(Number.NaN), 0];
  used += count;
  return buffer.subarray(used - count, used);
}
