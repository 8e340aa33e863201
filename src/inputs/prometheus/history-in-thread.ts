import { UserError } from '../../util/errors.js';
import { received, startThread } from '../../util/threads/threads.js';
import type { PrometheusSource } from '../config.js';
import type { Batches } from '../files/recording.js';
import { fromParcels, type Parcel } from '../parcel.js';
import type { HistoryOptions } from './history.js';
import type { Message, ThreadData } from './history-thread.js';

/** Gives what `readHistory` does, but fetches and decodes in another thread, which is nearly half of an import's work. */
export async function* readHistoryInThread(
  source: PrometheusSource,
  { onLabels, onPartial, onProgress, signal, ...options }: HistoryOptions,
): Batches {
  const thread = startThread('inputs/prometheus/history-thread', { source, options } satisfies ThreadData);
  async function* parcels(): AsyncIterable<Parcel> {
    for await (const message of received<Message>(thread)) {
      signal?.throwIfAborted();
      if ('failure' in message) throw new UserError(message.failure);
      for (const labels of message.labels) onLabels?.(labels);
      for (const [interval, reason] of message.partial) onPartial?.(interval, reason);
      onProgress?.(message.share);
      yield message.parcel;
    }
  }
  try {
    yield* fromParcels(parcels());
  } finally {
    await thread.terminate();
  }
}
