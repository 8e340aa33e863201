import { poll } from '../util/poll.js';
import type { Records } from './store.js';

const BUSY_MILLISECONDS = 200;
/** The store announces its writes, but is still looked at this often, so that work which failed is tried again. */
const IDLE_MILLISECONDS = 2000;

/**
 * Runs `check` whenever the table may have a new record, until the returned function is called. `check` must not
 * reject, and resolves to whether it found work.
 */
export function watchTable(records: Records, table: string, check: () => Promise<boolean>): () => void {
  const poller = poll(async () => ((await check()) ? BUSY_MILLISECONDS : IDLE_MILLISECONDS));
  const stopListening = records.onWrite?.(table, poller.wake);
  return () => {
    stopListening?.();
    poller.stop();
  };
}
