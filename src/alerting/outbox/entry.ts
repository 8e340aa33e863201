import { FencedError, type Records } from '../../store/store.js';
import { Table } from '../../store/table.js';
import { copyWith } from '../../util/objects.js';
import type { Clock } from '../../util/time.js';
import type { Mode } from '../context.js';
import {
  type Address,
  type Message,
  NotDelivered,
  type Posted,
  type Step,
  type Timeouts,
  type Transport,
} from '../transports/transport.js';
import type { Content } from './content.js';

/** A message as it should read. */
export interface DesiredMessage {
  to: Address;
  content: Content;
  /** The key of the entry in whose thread it belongs. */
  threadOf?: string;
  /** In place of `threadOf`: a message that is posted, and whose entry may since have been forgotten. */
  thread?: Posted;
  /** It is not posted before this time. */
  heldUntil?: number;
  /** When it is forgotten, sent or not. */
  expiresAt: number;
}

/** A message as it should read, and how far its delivery has come. */
export interface OutboxEntry extends DesiredMessage {
  /** `version` counts the changes to its content, and `shownVersion` is the one that its readers can see. */
  version: number;
  shownVersion: number;
  /** It is no longer worth posting. If it turns out to have been posted, it is still kept up to date. */
  withdrawn?: boolean;
  /** When a post whose outcome is not known was begun, in wall seconds. */
  intentAt?: number;
  posted?: Posted & { at: number };
  /** An earlier attempt, begun at `since`, may yet land. `checks` counts the searches for such a duplicate. */
  doubt?: { since: number; checks: number };
}

const outboxEntries = new Table<OutboxEntry>('notify.outbox');

/** What was printed is kept apart, so that it never passes for something that Slack has. */
export const outboxTableOf = (mode: Mode): Table<OutboxEntry> =>
  mode === 'print' ? new Table('notify.printed-outbox') : outboxEntries;

/** Undefined when the entry needs nothing more. */
export function nextStep(entry: OutboxEntry): Step | undefined {
  if (entry.posted) {
    if (entry.shownVersion !== entry.version) return 'edit';
  } else if (entry.intentAt !== undefined) return 'find';
  else if (!entry.withdrawn) return 'post';
  return entry.doubt && 'check';
}

/** What one step in the delivery of an outbox entry works with. */
interface Delivery {
  message: Message;
  entry: OutboxEntry;
  transport: Transport;
  records: Records;
  clock: Clock;
  timeouts: Timeouts;
  /** Stores the entry as it now stands, under the lease. */
  save(): Promise<void>;
}

/** Slack knows nothing of our lease and has no idempotency key, so the intent is stored before the post, and the result after. */
async function post(delivery: Delivery): Promise<void> {
  const { message, entry, transport, clock, save } = delivery;
  entry.intentAt = clock.wallNow();
  try {
    await save();
  } catch (error) {
    entry.intentAt = undefined;
    throw error;
  }
  const { version, content, withdrawn } = entry;
  let posted: Posted | undefined;
  try {
    if (!withdrawn) posted = await transport.post({ ...message, content });
  } catch (error) {
    if (!(error instanceof NotDelivered)) throw error;
    entry.intentAt = undefined;
    await save();
    throw error;
  }
  entry.intentAt = undefined;
  entry.posted = posted && copyWith(posted, { at: clock.now() });
  entry.shownVersion = version;
  try {
    await save();
  } catch (error) {
    if (posted && error instanceof FencedError) await retractIfOvertaken(delivery, posted);
    throw error;
  }
}

/** A leader that froze before sending may wake to find that its successor has sent the message already. */
async function retractIfOvertaken({ message, records, transport }: Delivery, posted: Posted): Promise<void> {
  const theirs = (await outboxEntries.get(records, message.key))?.posted;
  if (theirs && theirs.ts !== posted.ts) await transport.remove(posted);
}

/** Adopts a copy that landed after all, and deletes any other. */
async function search({ message, entry, transport, clock }: Delivery, since: number): Promise<void> {
  const copies = await transport.find(message, since);
  if (!entry.posted && copies[0]) {
    entry.posted = { ...copies[0], at: clock.now() };
    // Which version landed is not known, unless there has been only one.
    entry.shownVersion = 1;
  }
  for (const copy of copies) if (copy.ts !== entry.posted?.ts) await transport.remove(copy);
}

export const STEPS: Record<Step, (delivery: Delivery) => Promise<void>> = {
  post,

  async find(delivery) {
    const { entry, save } = delivery;
    const since = entry.doubt?.since ?? entry.intentAt ?? 0;
    await search(delivery, since);
    entry.intentAt = undefined;
    if (!entry.posted) entry.doubt = { since, checks: 0 };
    await save();
  },

  async check(delivery) {
    const { entry, timeouts, save } = delivery;
    if (!entry.doubt) return;
    await search(delivery, entry.doubt.since);
    if (++entry.doubt.checks >= timeouts.duplicateChecks.length) entry.doubt = undefined;
    await save();
  },

  async edit({ message, entry, transport, save }) {
    const { version, posted } = entry;
    try {
      if (posted) await transport.edit(message, posted);
    } catch (error) {
      // The message was deleted, or is too old to edit.
      if (!(error instanceof NotDelivered && error.why === 'refused')) throw error;
    }
    entry.shownVersion = version;
    await save();
  },
};
