import { leadingFinding } from '../../../engine/findings/causes.js';
import type { Recap } from '../../../engine/recap/recap.js';
import { IDLE_LEVEL } from '../../../engine/telemetry/activity.js';
import type { JobSummary } from '../../../engine/views.js';
import { formatBytes, formatPercent, formatRate } from '../../../util/format.js';
import { meanDuty, wastedShare } from '../sums.js';
import { meetsBenchmark, presentWaste, verdictOf, WASTE } from './verdict.js';

// A guess is for someone who has asked, so it needs less evidence than a rule does. It never causes a message.

export interface Guess {
  /** The rule that would name this cause, if the evidence were strong enough. */
  rule: string;
  /** A noun phrase, and then the reading that suggests it. */
  cause: string;
  because: string;
  advice?: string;
}

type Means = Recap['means'];

const LEAST = { waitShare: 0.1, coresFull: 0.8, oneCore: 0.85, unevenBy: 0.3, copies: 2e9, exchange: 1e10 };
const ONE_CORE_AT_MOST = 1.5;
/** Below this share of a busy GPU at work, launching the kernels takes longer than running them. */
const TINY_KERNELS = 0.15;
const ROOMY_MEMORY = 0.3;

function ofGaps({ kind, work }: JobSummary, means: Means, idle: string): Guess {
  const { cpuThrottledShare = 0, ioWaitShare = 0, cpuCoresUsed = 0, cpuCoresAllowed, pcieTraffic = 0 } = means;
  const starved = (cause: string, because: string, advice: string): Guess => ({
    ...{ rule: 'input-starvation', cause, because, advice },
  });
  if (kind === 'serving') {
    const cause =
      cpuCoresUsed >= LEAST.oneCore ? 'a wait for requests, or for its own work on the CPU' : 'a wait for requests';
    return { rule: 'low-traffic-serving', cause, because: `it is a server, with ${idle}` };
  }
  if (kind === 'interactive')
    return {
      rule: 'idle-gpus',
      cause: 'the pauses between commands',
      because: `it is an interactive session, with ${idle}`,
    };
  if (cpuThrottledShare >= LEAST.waitShare)
    return starved(
      'its CPU limit',
      `it hits the limit ${formatPercent(cpuThrottledShare)} of the time`,
      'Raise the limit.',
    );
  if (ioWaitShare >= LEAST.waitShare)
    return starved(
      'slow storage',
      `it waits for storage ${formatPercent(ioWaitShare)} of the time`,
      "Try the data on the node's own disk.",
    );
  if (cpuCoresAllowed && cpuCoresUsed >= LEAST.coresFull * cpuCoresAllowed)
    return starved(
      'too few CPU cores',
      `its cores are ${formatPercent(Math.min(1, cpuCoresUsed / cpuCoresAllowed))} busy, with ${idle}`,
      'Ask for more cores for each GPU.',
    );
  const input = work?.split.input ?? 0;
  if (input >= LEAST.waitShare)
    return starved(
      'the data loader',
      `by its own timing it waits for input ${formatPercent(input)} of the time`,
      'Try more loader workers.',
    );
  if (cpuCoresUsed >= LEAST.oneCore && cpuCoresUsed < ONE_CORE_AT_MOST)
    return starved(
      'work in a single thread, such as loading data or launching kernels',
      `about one core is busy for each GPU, with ${idle}`,
      'A profile would show which.',
    );
  if (pcieTraffic >= LEAST.copies)
    return starved(
      'copies between the host and the GPUs',
      `PCIe carries ${formatRate(pcieTraffic)} for each GPU`,
      'Try pinned memory and asynchronous copies.',
    );
  return starved(
    'a wait for the host, such as for data, checkpoints or start-up',
    `it has ${idle}`,
    'These readings do not say which; a profile would.',
  );
}

function ofLightWork({ gpus, peakMemoryBytes, memoryTotalBytes }: JobSummary, means: Means): Guess {
  // What a GPU receives over PCIe includes its kernels and its input, so only what it sends shows an exchange.
  const sent = means.pcieTxBytesPerSecond ?? means.pcieTraffic ?? 0;
  const traffic = Math.max(means.nvlinkTraffic ?? 0, sent, means.networkBytesPerSecond ?? 0);
  const seen = 'the running kernels leave much of each GPU unused';
  if (gpus > 1 && traffic >= LEAST.exchange) {
    const because = `${seen}, while its links carry ${formatRate(traffic)} for each GPU`;
    const advice = 'Try more work between exchanges, as with gradient accumulation.';
    return { rule: 'communication-bound', cause: 'communication between its GPUs', because, advice };
  }
  if ((means.efficiency ?? 1) < TINY_KERNELS * (means.busy ?? 0))
    return {
      rule: 'low-sm-activity',
      cause: 'very many tiny kernels',
      because: seen,
      advice: 'Try compiling the model, or CUDA graphs.',
    };
  if (peakMemoryBytes && memoryTotalBytes && peakMemoryBytes < ROOMY_MEMORY * memoryTotalBytes) {
    const because = `${seen}, and memory peaks at ${formatBytes(peakMemoryBytes)} of ${formatBytes(memoryTotalBytes)}`;
    return { rule: 'small-batch', cause: 'small batches or a small model', because, advice: 'Try a larger batch.' };
  }
  return { rule: 'low-sm-activity', cause: 'small kernels', because: seen, advice: 'Try compiling the model.' };
}

/** The likeliest cause of a job's waste, for a job that wastes enough to have one and has no finding that says why. */
export function guessAt(job: JobSummary): Guess | undefined {
  const isExplained = (leadingFinding(job.findings)?.severity ?? 'advice') !== 'advice';
  const isWasting = (presentWaste(job) ?? 0) >= WASTE.slight && verdictOf(job).state !== 'improved';
  if (isExplained || !isWasting || meetsBenchmark(job)) return undefined;
  // An ended job may have wasted its time before its last hour, and then that hour's readings are no evidence.
  const recent = job.recap?.means ?? {};
  const means = 1 - (recent.efficiency ?? 1) >= WASTE.slight ? recent : {};
  const { efficiency = 1 - (wastedShare(job.totals) ?? 0), busy = meanDuty(job.totals) ?? 0 } = means;
  const { leastBusyGpu = busy, busiestGpu = busy } = means;
  if (busiestGpu < IDLE_LEVEL) {
    const cause = 'a program that is not using the GPUs at all';
    return { rule: 'idle-gpus', cause, because: 'next to no kernel runs', advice: 'Its log may say why.' };
  }
  if (busiestGpu - leastBusyGpu >= LEAST.unevenBy)
    return {
      rule: leastBusyGpu < IDLE_LEVEL ? 'idle-siblings' : 'straggler',
      cause: 'work that is spread unevenly over its GPUs',
      because: `one is busy ${formatPercent(busiestGpu)} of the time, and another ${formatPercent(leastBusyGpu)}`,
      advice: 'Check that every GPU has a process and an equal share.',
    };
  const idle = `no kernel running ${formatPercent(1 - busy)} of the time`;
  return 1 - busy >= busy - efficiency ? ofGaps(job, means, idle) : ofLightWork(job, means);
}
