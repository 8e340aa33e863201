import type { Table } from '../store/table.js';
import { DAY, MINUTE, WEEK } from '../util/time.js';
import { EXEMPTIONS_KEPT_FOR, endOf, storedExemptions } from './exemptions/stored.js';
import { DISPUTES_KEPT_FOR, deliveries, disputes, PRECISION_OVER } from './feedback/feedback.js';
import { departures } from './groups/group.js';
import type { Leader } from './leader.js';
import { replies } from './mailbox.js';
import { linkRequests } from './owners/owners.js';
import { snoozes } from './silences/snoozes.js';

/** An owner's message is kept for as long as its group, which may still edit it. */
export function forgetExpiredMessages({ groups, outbox }: Leader, now: number): void {
  outbox.forget(
    ({ expiresAt, content }) => expiresAt < now && !(content.kind === 'owner' && groups.get(content.groupId)),
  );
}

/** Deletes the stored rows that can no longer matter, so that none of these tables grows without end. */
export async function deleteExpired({ records, transaction }: Leader, now: number): Promise<void> {
  const sweep = async <T>(table: Table<T>, isOver: (row: T) => boolean): Promise<void> => {
    for await (const [key, row] of table.scan(records)) if (isOver(row)) transaction.add(table.remove(key));
  };
  await sweep(snoozes, ({ until }) => now - until > DAY);
  await sweep(linkRequests, ({ at }) => now - at > WEEK);
  await sweep(departures, ({ at }) => now - at > WEEK);
  await sweep(deliveries, ({ at }) => now - at > PRECISION_OVER);
  await sweep(disputes, ({ at }) => now - at > DISPUTES_KEPT_FOR);
  await sweep(storedExemptions, (exemption) => now - endOf(exemption) > EXEMPTIONS_KEPT_FOR);
  // A replica removes the reply that it has read, so these were left by one that died.
  await sweep(replies, ({ at }) => now - at > 30 * MINUTE);
}
