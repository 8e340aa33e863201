import { REPORT_LIMITS } from '../../../engine/telemetry/report.js';
import type { SignalName } from '../../../engine/telemetry/signals.js';
import { UserError } from '../../../util/errors.js';
import { groupBy, insert, known, median } from '../../../util/statistics.js';
import type { GpuSample, Poll } from '../polls.js';
import type { RecordedGpu } from '../recorded-gpus.js';
import { checkOrder } from '../recording.js';
import type { Sample } from './samples.js';

const GAPS_REMEMBERED = 9;
/** A logger's timing jitters. A gap is an outage when it is longer than this and than several usual gaps. */
const LONGEST_JITTER = 5;
const USUAL_GAPS_IN_OUTAGE = 3;
const MAX_SAMPLES_IN_SECOND = 100_000;

/** How long each of one GPU's samples stands for: the time since the one before, unless that was an outage. */
class Spacing {
  private readonly gaps: number[];
  private count = 0;
  /** The last turn of the resampler in which the GPU had a sample. */
  turn = 0;
  last = Number.NEGATIVE_INFINITY;

  constructor(usualGap: number) {
    this.gaps = Array<number>(GAPS_REMEMBERED).fill(usualGap);
  }

  secondsBefore(at: number): number {
    const gap = at - this.last;
    this.last = at;
    const usual = gap <= LONGEST_JITTER ? gap : median(this.gaps);
    if (Number.isFinite(gap)) this.gaps[this.count++ % GAPS_REMEMBERED] = gap;
    return Math.min(gap > usual * USUAL_GAPS_IN_OUTAGE ? usual : gap, REPORT_LIMITS.intervalSeconds);
  }
}

/** A report covers the time before it. The margin keeps 20 × 0.05 in the first second. */
const secondOf = ({ time }: Sample): number => Math.ceil(time - 1e-4);

function usualGap(samples: readonly Sample[]): number | undefined {
  const seconds = samples.filter(({ gpu }) => gpu === samples[0]?.gpu).map(secondOf);
  const gaps = seconds.map((second, place) => second - (seconds[place - 1] ?? second));
  return known(median(gaps.filter((gap) => gap > 0)));
}

/** One GPU's samples within a second, as one. */
function merged(samples: readonly Sample[]): GpuSample {
  const [first] = samples as [Sample];
  if (samples.length === 1) return first;
  const signals = first.signals.slice();
  const [values, counts] = [[] as number[], [] as number[]];
  let { throttleReasons } = first;
  let peak = Number.NaN;
  for (const sample of samples) {
    for (let at = 0; at < sample.values.length; at++) {
      const [name, value] = [sample.signals[at] as SignalName, sample.values[at] as number];
      if (Number.isNaN(value)) continue;
      // The header may have changed within the second.
      if (signals[at] !== name && !signals.includes(name)) signals.push(name);
      const place = signals[at] === name ? at : signals.indexOf(name);
      values[place] = (values[place] ?? 0) + value;
      counts[place] = (counts[place] ?? 0) + 1;
      if (name === 'memoryUsedBytes') peak = Math.max(value, peak || 0);
    }
    if (sample.throttleReasons !== undefined) throttleReasons = (throttleReasons ?? 0) | sample.throttleReasons;
  }
  const means = signals.map((_, at) => (values[at] ?? Number.NaN) / (counts[at] ?? 1));
  return { gpu: first.gpu, signals: [...signals, 'memoryPeakBytes'], values: [...means, peak], throttleReasons };
}

function isSorted(samples: readonly Sample[]): boolean {
  for (let at = 1; at < samples.length; at++)
    if ((samples[at] as Sample).time < (samples[at - 1] as Sample).time) return false;
  return true;
}

/** Turns samples into polls of whole seconds in time order, since the engine counts each second once. */
export class Resampler {
  private readonly spacings = new Map<RecordedGpu, Spacing>();
  private turns = 0;
  private unfinished: Sample[] = [];
  private reportedUntil = Number.NEGATIVE_INFINITY;

  /** `usual` is the gap between samples, where it is known beforehand. */
  constructor(private usual?: number) {}

  /** Any order will do within one batch. The newest second waits for the next batch, unless this is the last. */
  *take(batch: readonly Sample[], isLast: boolean): Generator<Poll> {
    const samples = this.unfinished.concat(batch);
    const [oldest] = isSorted(samples) ? samples : samples.sort((a, b) => a.time - b.time);
    if (!oldest) return;
    checkOrder(oldest.line, oldest.time, this.reportedUntil);
    this.usual ??= usualGap(samples);
    let from = 0;
    let at = secondOf(oldest);
    for (let to = 1; to < samples.length; to++) {
      const next = secondOf(samples[to] as Sample);
      if (next === at) continue;
      yield* this.pollsOf(samples.slice(from, to), at);
      from = to;
      at = next;
    }
    this.unfinished = samples.slice(from);
    if (this.unfinished.length > MAX_SAMPLES_IN_SECOND)
      throw new UserError('the time never moves on; check the time column');
    if (isLast) yield* this.pollsOf(this.unfinished, at);
  }

  /** A poll for each node, or several if its GPUs' samples stand for different lengths of time. */
  private pollsOf(samples: readonly Sample[], at: number): Poll[] {
    const polls: Poll[] = [];
    const byNode = new Map<string, Poll[]>();
    for (const sample of this.oneForEachGpu(samples)) {
      const spacing = this.spacingOf(sample.gpu);
      if (at <= spacing.last) continue;
      const seconds = spacing.secondsBefore(at);
      const { node } = sample.gpu;
      const own = byNode.get(node) ?? insert(byNode, node, []);
      const poll = own.find((other) => other.seconds === seconds);
      if (poll) poll.samples.push(sample);
      else own.push({ node, at, seconds, samples: [sample] });
    }
    this.reportedUntil = Math.max(this.reportedUntil, at);
    for (const own of byNode.values()) for (const poll of own) polls.push(poll);
    return polls;
  }

  private oneForEachGpu(samples: readonly Sample[]): readonly GpuSample[] {
    const turn = ++this.turns;
    for (const { gpu } of samples) {
      const spacing = this.spacingOf(gpu);
      if (spacing.turn === turn) return [...groupBy(samples, (sample) => sample.gpu).values()].map(merged);
      spacing.turn = turn;
    }
    return samples;
  }

  private spacingOf(gpu: RecordedGpu): Spacing {
    return this.spacings.get(gpu) ?? insert(this.spacings, gpu, new Spacing(Math.ceil(this.usual ?? 1)));
  }
}
