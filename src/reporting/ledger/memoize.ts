/** Wraps `compute` so that it runs once for each key, or only once if it takes none. A failure is not remembered. */
export function memoize<Result, Key = void>(compute: (key: Key) => Result): (key: Key) => Result {
  const results = new Map<Key, Result>();
  return (key) => {
    if (!results.has(key)) {
      const result = compute(key);
      results.set(key, result);
      if (result instanceof Promise) result.catch(() => results.delete(key));
    }
    return results.get(key) as Result;
  };
}
