// What the thread of `readHistoryInThread` runs.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { Interval } from '../../engine/jobs/run.js';
import { describeError } from '../../util/errors.js';
import { Sender } from '../../util/threads/threads.js';
import type { PrometheusSource } from '../config.js';
import { inParcels, type Parcel } from '../parcel.js';
import { type HistoryOptions, readHistory } from './history.js';

type Labels = Record<string, string>;

export interface ThreadData {
  source: PrometheusSource;
  options: Omit<HistoryOptions, `on${string}` | 'signal'>;
}

/** A parcel, and what the callbacks were given before it. */
export interface Delivery {
  labels: Labels[];
  partial: [Interval, reason: string][];
  share: number;
  parcel: Parcel;
}

/** A failure takes its turn among the deliveries, so that all that was read before it is used. */
export type Message = Delivery | { failure: string };

const { source, options }: ThreadData = workerData;
const sender = new Sender<Message>(parentPort as MessagePort);
const labels = new Map<string, Labels>();
const partial: Delivery['partial'] = [];
let share = 0;

/** A GPU's series differ only in their metric, so one stands for all. The latest stays last. */
function onLabels(own: Labels): void {
  let key = '';
  for (const name in own) if (name !== '__name__') key += `${name}\0${own[name]}\0`;
  labels.delete(key);
  labels.set(key, own);
}

try {
  const batches = readHistory(source, {
    ...options,
    onLabels,
    onPartial: (interval, reason) => partial.push([interval, reason]),
    onProgress: (done) => (share = done),
  });
  for await (const parcel of inParcels(batches)) {
    await sender.send({ labels: [...labels.values()], partial: partial.splice(0), share, parcel });
    labels.clear();
  }
} catch (error) {
  await sender.send({ failure: describeError(error) });
}
sender.end();
