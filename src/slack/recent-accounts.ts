import type { AlertingContext } from '../alerting/context.js';
import { readState } from '../reporting/ledger/state.js';
import { mergeAccounts } from '../reporting/ledger/totals/account-totals.js';
import { parsePeriod } from '../reporting/queries/period.js';
import { betweenCheckpoints } from '../store/snapshot.js';
import { HOUR, MINUTE } from '../util/time.js';

const READ_EVERY = 5 * MINUTE;
/** The core lists a job for longer than this after its end, so a list of this age and the core's jobs miss nobody. */
const USABLE_FOR = HOUR;

interface Reading {
  at: number;
  accounts: Promise<string[]>;
}

/** `settled` is the last reading that has succeeded, and `latest` may still be under way. */
const readings = new WeakMap<AlertingContext, { settled?: Reading; latest?: Reading }>();

async function ownersOfJustEnded({ fleet }: AlertingContext): Promise<Set<string>> {
  const accounts = new Set<string>();
  // Wanting no job spares their summaries.
  await fleet.justEndedJobs(({ user = '' }) => !accounts.add(user));
  return accounts;
}

/** The core's jobs stand for the usage that is not stored yet, which takes a large fleet a second to sum. */
function readAccounts(context: AlertingContext, at: number): Promise<string[]> {
  const { records, fleet } = context;
  return betweenCheckpoints(records, async () => {
    const { rollup } = await mergeAccounts(records, await readState(records), parsePeriod(['7d'], at));
    const stored = rollup.rows().map(({ user }) => user);
    return [...new Set([...stored, ...(await fleet.runningUsers()), ...(await ownersOfJustEnded(context))])];
  });
}

/** Commands share one reading, and do not wait for a new one while the last will do. */
function accountsInLedger(context: AlertingContext): Promise<string[]> {
  const at = context.clock.now();
  const known = readings.get(context) ?? {};
  readings.set(context, known);
  if (!known.latest || Math.abs(at - known.latest.at) >= READ_EVERY) {
    const reading = { at, accounts: readAccounts(context, at) };
    known.latest = reading;
    reading.accounts.then(
      () => (known.settled = reading),
      () => (known.latest = undefined),
    );
  }
  return (known.settled && Math.abs(at - known.settled.at) < USABLE_FOR ? known.settled : known.latest).accounts;
}

/** The cluster accounts that held a GPU in the last week, apart from those whose first job is still running. */
export async function recentAccounts(context: AlertingContext): Promise<string[]> {
  const [earlier, justEnded] = await Promise.all([accountsInLedger(context), ownersOfJustEnded(context)]);
  return [...new Set([...earlier, ...justEnded])].filter(Boolean);
}
