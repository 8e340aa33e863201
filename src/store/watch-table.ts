import { poll } from '../util/poll.js';
import type { Records } from './store.js';

const BUSY_MILLISECONDS = 200;
/** A store that announces its writes is still looked at this often, so that work which failed is tried again. */
const ANNOUNCING_MILLISECONDS = 2000;

/**
 * Runs `check` whenever the table may have a new record, until the returned function is called. `check` must not
 * reject, and resolves to whether it found work. A shared store is asked every `idleMilliseconds` while there is none.
 */
export function watchTable(
  records: Records,
  table: string,
  check: () => Promise<boolean>,
  idleMilliseconds = BUSY_MILLISECONDS,
): () => void {
  const idle = records.onWrite ? ANNOUNCING_MILLISECONDS : idleMilliseconds;
  const poller = poll(async () => ((await check()) ? BUSY_MILLISECONDS : idle));
  const stopListening = records.onWrite?.(table, poller.wake);
  return () => {
    stopListening?.();
    poller.stop();
  };
}
