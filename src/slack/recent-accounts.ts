import { type AlertingContext, query } from '../alerting/context.js';
import { withPeriodReader } from '../reporting/ledger/reading/period-reader.js';
import { parsePeriod } from '../reporting/queries/period.js';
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

async function readAccounts(context: AlertingContext, at: number): Promise<string[]> {
  const rows = await query(context, (sources) =>
    withPeriodReader(sources, parsePeriod(['7d'], at), (ledger) => ledger.accounts()),
  );
  return [...new Set(rows.map(({ user }) => user))];
}

/** Commands share one reading, and do not wait for a new one while the last will do. A large fleet's takes seconds. */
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
  const accounts = new Set(await accountsInLedger(context));
  // Wanting no job spares their summaries.
  await context.fleet.justEndedJobs(({ user = '' }) => !accounts.add(user));
  return [...accounts].filter(Boolean);
}
