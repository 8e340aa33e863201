import type { FactGroup } from '../fact.js';
import { hasNvlink } from './about.js';
import { jobFact as fact, type JobView } from './job-view.js';
import { NO_ARITHMETIC } from './ranks/spinning.js';

// Not all PCIe traffic is data. Jobs that copy nothing can receive gigabytes a second, probably their kernels, and a
// rank that waits in NCCL polls the host. The figures are from an H100 and an H200, and test/gpu has the recordings.

/** Ranks that exchanged gradients sent 1.1 bytes for each that they received, and launching kernels sent about 0.1. */
const LEAST_SENT_IN_EXCHANGE = 0.5;
/** In NCCL's Simple protocol each channel, of which there are at most 64, received 35 MB/s and sent 0.37 times as much. */
const SIMPLE_POLLING = { leastSent: 0.25, leastBytes: 2e7, mostBytes: 3e9 };
/** A rank that waits stores nothing of what it reads. */
const MOST_DRAM_IN_WAIT = 0.001;
/** Duty exceeded engine activity by 0.12 or more in jobs that waited for copies, and by under 0.01 in all others. */
const COPYING = { leastShare: 0.2, leastBytes: 2e9 };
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

/**
 * In the LL protocols, which NCCL uses for small messages, a rank reads the whole buffer over and over. Each channel
 * received over 5 GB/s and sent a ninth of that, as when kernels are fetched, so only the lack of work tells them apart.
 */
function hasPollingTraffic(view: JobView): boolean {
  const { grid } = view;
  const received = grid.of('pcieRxBytesPerSecond').mean;
  if (received >= SIMPLE_POLLING.mostBytes) return !(grid.of('fp32Active').mean >= NO_ARITHMETIC);
  return received >= SIMPLE_POLLING.leastBytes && sentShare(view) >= SIMPLE_POLLING.leastSent;
}

function onlyPoll(view: JobView): boolean {
  const { grid } = view;
  return (
    grid.of('dramActive').mean < MOST_DRAM_IN_WAIT &&
    hasPollingTraffic(view) &&
    !(grid.of('networkBytesPerSecond').mean >= QUIET_BYTES.network) &&
    carryNoExchange(view)
  );
}

const holdUpKernels = ({ grid }: JobView): boolean =>
  grid.of('pcieTraffic').mean >= COPYING.leastBytes && grid.of('copyShare').mean >= COPYING.leastShare;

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
  'links.holdUpKernels': fact(
    'flag',
    'readings show 2 GB/s or more on PCIe, and a copy with no kernel running for a fifth of the time or more',
    holdUpKernels,
  ),
  'links.onlyPoll': fact(
    'flag',
    'readings show the traffic of kernels that poll the host and move no memory, as NCCL does while it waits',
    onlyPoll,
  ),
};
