import type { Batches } from '../../inputs/files/recording.js';
import { inParcels, type Parcel } from '../../inputs/parcel.js';
import { Sender, startThread } from '../../util/threads/threads.js';
import { type BacktestOutcome, type BacktestSettings, replayShare } from './backtest.js';
import type { HeldBack } from './dry-run.js';
import type { ThreadData } from './thread.js';

// Judging jobs and deciding their messages is most of a backtest's work, and one owner's needs nothing of another's.
// So the owners are shared out among threads. Each thread still gets all the readings, since whether a job is judged
// depends on its neighbours on a GPU, and on whether the whole site has stalled.

/** The order of things at one time is by name, so that it does not depend on the number of threads. */
function joined(shares: readonly BacktestOutcome[]): BacktestOutcome {
  const heldBack: HeldBack = {};
  for (const share of shares)
    for (const reason of Object.keys(share.heldBack) as (keyof HeldBack)[])
      heldBack[reason] = (heldBack[reason] ?? 0) + (share.heldBack[reason] ?? 0);
  const messages = shares.flatMap((share) => share.messages);
  const oncall = shares.flatMap((share) => share.oncall);
  messages.sort((a, b) => a.at - b.at || a.workload.localeCompare(b.workload) || a.job.localeCompare(b.job));
  oncall.sort((a, b) => a.from - b.from || a.finding.key.localeCompare(b.finding.key));
  return { ...(shares[0] as BacktestOutcome), messages, heldBack, oncall };
}

async function replayInThreads(
  batches: Batches,
  settings: BacktestSettings,
  count: number,
): Promise<BacktestOutcome[][]> {
  const threads = Array.from({ length: count }, (_, index) =>
    startThread('offline/backtest/thread', { settings, share: { index, count } } satisfies ThreadData),
  );
  try {
    const senders = threads.map((thread) => new Sender<Parcel>(thread));
    for await (const parcel of inParcels(batches)) await Promise.all(senders.map((sender) => sender.send(parcel)));
    for (const sender of senders) sender.end();
    return await Promise.all(senders.map((sender) => sender.answer<BacktestOutcome[]>()));
  } finally {
    await Promise.all(threads.map((thread) => thread.terminate()));
  }
}

/** Gives an outcome for each set of rules. With more than one thread, the calling one only reads the history. */
export async function runBacktest(
  batches: Batches,
  settings: BacktestSettings,
  threads: number,
): Promise<BacktestOutcome[]> {
  const shares =
    threads > 1 ? await replayInThreads(batches, settings, threads) : [await replayShare(batches, settings)];
  return settings.ruleSets.map((_, set) => joined(shares.flatMap((outcomes) => outcomes[set] ?? [])));
}
