import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';

// A commit adds an entry to a table's stream of announcements, if a listener has made that stream. Publish and subscribe
// would do the same, but need rights that an existing Redis user may not have.

const MILLISECONDS = { block: 30_000, timeout: 40_000, retry: 200 };

/**
 * Calls `listener` at each announcement in `stream`, until the returned function is called. While it cannot listen, it
 * calls it several times a second, since it may then miss some.
 */
export function listenForAnnouncements(redis: Redis, stream: string, listener: () => void): () => void {
  // A read that blocks needs a connection of its own. The store's own connection reports when Redis is lost.
  const timeouts = { commandTimeout: MILLISECONDS.timeout, socketTimeout: MILLISECONDS.timeout };
  const connection = redis.duplicate({ ...timeouts, enableOfflineQueue: true }).on('error', () => {});
  let isListening = true;

  async function listen(): Promise<void> {
    let last: string | undefined;
    while (isListening) {
      let mayBeNews = true;
      try {
        // Announcing to itself makes the stream, also after Redis has lost it.
        if (last === undefined || !(await connection.exists(stream)))
          last = (await connection.xadd(stream, 'MAXLEN', 1, '*', 'set', '')) as string;
        else {
          const [[, entries = []] = []] =
            (await connection.xread('BLOCK', MILLISECONDS.block, 'STREAMS', stream, last)) ?? [];
          mayBeNews = entries.length > 0;
          last = entries.at(-1)?.[0] ?? last;
        }
      } catch {
        last = undefined;
        await sleep(MILLISECONDS.retry, undefined, { ref: false });
      }
      if (isListening && mayBeNews) listener();
    }
  }

  void listen();
  return () => {
    isListening = false;
    connection.disconnect();
  };
}
