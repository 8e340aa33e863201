// In these functions NaN stands for a missing reading.

export const known = (value: number): number | undefined => (Number.isNaN(value) ? undefined : value);

export function sum(values: readonly number[]): number {
  let total = 0;
  for (let at = 0; at < values.length; at++) total += values[at] as number;
  return total;
}

/** An array of NaN. A loop fills a short one several times quicker than `fill` does. */
export function unknowns(count: number): number[] {
  const values = new Array<number>(count);
  for (let at = 0; at < count; at++) values[at] = Number.NaN;
  return values;
}

/** Undefined when either number is unknown, or the divisor is 0. */
export const ratio = (part: number | undefined, total: number | undefined): number | undefined =>
  part === undefined || !total ? undefined : part / total;

export const knownOf = (values: readonly number[]): number[] => values.filter((value) => !Number.isNaN(value));

/** The values at the given places. */
export function picked(values: readonly number[], places: readonly number[]): number[] {
  const kept = unknowns(places.length);
  for (let at = 0; at < places.length; at++) kept[at] = values[places[at] as number] as number;
  return kept;
}

/** The mean of the known values, or NaN if there are none. */
export function mean(values: readonly number[]): number {
  let total = 0;
  let count = 0;
  for (let at = 0; at < values.length; at++) {
    const value = values[at] as number;
    if (Number.isNaN(value)) continue;
    total += value;
    count++;
  }
  return total / count;
}

/** Up to this many values, sorting by insertion is several times quicker than calling a comparator. */
const FEW = 64;

/** The known values, in ascending order. */
export function sorted(values: readonly number[]): number[] {
  if (values.length > FEW) return Array.from(Float64Array.from(knownOf(values)).sort());
  const ascending = unknowns(values.length);
  let count = 0;
  for (let from = 0; from < values.length; from++) {
    const value = values[from] as number;
    if (Number.isNaN(value)) continue;
    let at = count++;
    for (; at > 0 && (ascending[at - 1] as number) > value; at--) ascending[at] = ascending[at - 1] as number;
    ascending[at] = value;
  }
  return count === values.length ? ascending : ascending.slice(0, count);
}

/** The lowest of the known values, or NaN. */
export function lowest(values: readonly number[]): number {
  let least = Number.NaN;
  for (let at = 0; at < values.length; at++)
    if (!((values[at] as number) >= least || Number.isNaN(values[at]))) least = values[at] as number;
  return least;
}

/** The highest of the known values, or NaN. */
export function highest(values: readonly number[]): number {
  let most = Number.NaN;
  for (let at = 0; at < values.length; at++)
    if (!((values[at] as number) <= most || Number.isNaN(values[at]))) most = values[at] as number;
  return most;
}

/** Percentiles are taken by nearest rank, so that the answer is always a reading that was made. */
export function percentile(ascending: readonly number[], share: number): number {
  return ascending[Math.max(0, Math.ceil(share * ascending.length - 1e-9) - 1)] ?? Number.NaN;
}

export const median = (values: readonly number[]): number => percentile(sorted(values), 0.5);

/** Sets a key and returns its value, so that `map.get(key) ?? insert(map, key, value)` makes only missing entries. */
export function insert<Key, Value>(map: Map<Key, Value>, key: Key, value: NoInfer<Value>): Value {
  map.set(key, value);
  return value;
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
