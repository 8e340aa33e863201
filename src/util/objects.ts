/**
 * The same as `{ ...object, ...changes }`. V8 gives each object that begins with a spread and then gains a key a hidden
 * class of its own, which takes more memory than the object and slows all code that reads it. So use this for what is kept.
 */
export const copyWith = <T extends object, const U extends object>(object: T, changes: U): Omit<T, keyof U> & U =>
  Object.assign({}, object, changes);

/**
 * A copy to keep of something that was unpacked from MessagePack. Its strings are slices of one large string, so the
 * name of one job would otherwise keep a whole post in memory for as long as the job runs.
 */
export const ownCopy = <T>(unpacked: T): T => structuredClone(unpacked);
