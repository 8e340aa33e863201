// What each thread of a backtest runs.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { fromParcels, type Parcel } from '../../inputs/parcel.js';
import { received } from '../../util/threads/threads.js';
import { type BacktestSettings, replayShare, type Share } from './backtest.js';

export interface ThreadData {
  settings: BacktestSettings;
  share: Share;
}

const { settings, share }: ThreadData = workerData;
const port = parentPort as MessagePort;

port.postMessage(await replayShare(fromParcels(received<Parcel>(port)), settings, share));
