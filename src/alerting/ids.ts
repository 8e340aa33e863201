import { hash } from 'node:crypto';

/** A short, opaque name, safe in a store's key and in a button. */
export function idOf(...parts: (string | number)[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, 20);
}
