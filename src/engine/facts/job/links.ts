import type { FactGroup } from '../fact.js';
import { hasNvlink } from './about.js';
import { jobFact as fact, type JobView } from './job-view.js';

// Not all PCIe traffic is data. Jobs that copy nothing can receive gigabytes a second, probably their kernels, and a
// rank that waits in NCCL polls the host. The figures are from an H200, and test/gpu has the recordings.

/** Ranks that exchanged gradients sent 1.1 bytes for each that they received, and launching kernels sent about 0.1. */
const LEAST_SENT_IN_EXCHANGE = 0.5;
/** Each of NCCL's channels, of which there are at most 64, received 35 MB/s and sent 0.37 times as much. */
const POLLING = { leastSent: 0.25, leastBytes: 2e7, mostBytes: 3e9, mostDram: 0.001 };
const QUIET_BYTES = { nvlink: 5e7, network: 1e7 };

/** The bytes that the job's GPUs send over PCIe for each that they receive. */
const sentShare = ({ grid }: JobView): number =>
  grid.of('pcieTxBytesPerSecond').mean / grid.of('pcieRxBytesPerSecond').mean;

/** What one of a job's GPUs sends, another receives, so an exchange is about even over all of them. */
function carryNoExchange(view: JobView): boolean {
  const { grid } = view;
  return (
    grid.of('pcieTraffic').covered &&
    sentShare(view) < LEAST_SENT_IN_EXCHANGE &&
    (hasNvlink(view) === false || grid.of('nvlinkTraffic').mean < QUIET_BYTES.nvlink)
  );
}

function onlyPoll(view: JobView): boolean {
  const { grid } = view;
  const received = grid.of('pcieRxBytesPerSecond').mean;
  return (
    received >= POLLING.leastBytes &&
    received < POLLING.mostBytes &&
    sentShare(view) >= POLLING.leastSent &&
    grid.of('dramActive').mean < POLLING.mostDram &&
    !(grid.of('networkBytesPerSecond').mean >= QUIET_BYTES.network) &&
    carryNoExchange(view)
  );
}

export const LINK_FACTS: FactGroup<JobView> = {
  'links.allMeasured': fact('flag', 'traffic is measured on PCIe, and on NVLink unless the card has none', (view) => {
    const { grid } = view;
    return grid.of('pcieTraffic').covered && (hasNvlink(view) === false || grid.of('nvlinkTraffic').covered);
  }),
  'links.carryNoExchange': fact(
    'flag',
    'readings show that NVLink is quiet, and that the GPUs send less than half as much over PCIe as they receive',
    carryNoExchange,
  ),
  'links.onlyPoll': fact(
    'flag',
    'readings show the traffic of kernels that poll the host and move no memory, as NCCL does while it waits',
    onlyPoll,
  ),
};
