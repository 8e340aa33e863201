import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { JobSummary } from '../../engine/views.js';
import { insert } from '../../util/statistics.js';
import { countJob, type Histograms, jobHistograms } from './rollups/histograms.js';
import type { HourlyUsage } from './rollups/hourly-usage.js';
import { countHourInSlices, countJobInSlice, type Slices, slicedHistograms } from './rollups/slices.js';
import { dayAt, hourAt, type Span, spanKey, spansThrough } from './spans.js';
import { noteSpan } from './state.js';
import type { LedgerWrite } from './transaction.js';

const COUNTED_AT_ONCE = 512;

/** Adds ended jobs and sealed hours to the histograms of the days and hours that they touch. */
export async function addToHistograms(write: LedgerWrite, jobs: JobSummary[], usage: HourlyUsage): Promise<void> {
  const { transaction, state, retention } = write;
  const open = new Map<string, { span: Span; whole: Histograms; slices: Slices }>();
  const nameOf = ({ from, to }: Span): string => `${from}-${to}`;
  const read = async (span: Span) => {
    noteSpan(state, span);
    const whole = (await jobHistograms.get(transaction, spanKey(span))) ?? new Map();
    const slices = (await slicedHistograms.get(transaction, spanKey(span))) ?? new Map();
    await yieldToEventLoop();
    return insert(open, nameOf(span), { span, whole, slices });
  };
  const keptSpans = (from: number, last: number): Span[] => [
    ...(last < retention.day ? [] : spansThrough(Math.max(from, retention.day), last, dayAt)),
    ...(last < retention.hour ? [] : spansThrough(Math.max(from, retention.hour), last, hourAt)),
  ];

  let counted = 0;
  for (const job of jobs) {
    const end = job.endedAt ?? job.startedAt;
    for (const span of keptSpans(job.startedAt, end)) {
      if (++counted % COUNTED_AT_ONCE === 0) await yieldToEventLoop();
      const { whole, slices } = open.get(nameOf(span)) ?? (await read(span));
      countJob(whole, job, span, end);
      countJobInSlice(slices, job, span, end);
    }
  }
  for (const [hour, added] of usage.hours) {
    const spans: Slices[] = [];
    for (const span of keptSpans(hour, hour)) spans.push((open.get(nameOf(span)) ?? (await read(span))).slices);
    await countHourInSlices(spans, hour, added);
  }
  for (const { span, whole, slices } of open.values()) {
    transaction.write(jobHistograms.put(spanKey(span), whole), slicedHistograms.put(spanKey(span), slices));
    await yieldToEventLoop();
  }
}
