import type { Report } from '../../engine/telemetry/report.js';
import { fitsLayout, type MetricSeries, mayNotFitLayout, ScrapeLayout } from '../exporters/scrape-layout.js';

/** One series within a batch. */
export interface Track extends MetricSeries {
  /** Times and values in turn, in time order. */
  samples: Float64Array;
  /** The places of the samples that belong to the scrape being read: from `first`, and before `next`. */
  first: number;
  next: number;
}

/** The samples of one scrape: from `at`, and before `until`. */
export interface ScrapeTimes {
  at: number;
  until: number;
}

/** How many of the scrapes that follow have one sample of the track if the last had, and none if it had none. */
function scrapesAlike({ metric, samples, first, next }: Track, times: Float64Array, most: number): number {
  if (next === first) {
    const resumesAt = next < samples.length ? (samples[next] as number) : Number.POSITIVE_INFINITY;
    while (most > 0 && (times[2 * most - 1] as number) > resumesAt) most--;
    return most;
  }
  const isChecked = mayNotFitLayout(metric);
  let count = 0;
  for (let place = next; count < most && place < samples.length; place += 2, count++) {
    const time = samples[place] as number;
    const until = times[2 * count + 1] as number;
    if (time < (times[2 * count] as number) || time >= until) break;
    if (place + 2 < samples.length && (samples[place + 2] as number) < until) break;
    if (isChecked && !fitsLayout(metric, samples[place + 1] as number, samples[first + 1] as number)) break;
  }
  return count;
}

/** The scrapes of a node that follow a report and are like it. */
export class ScrapeTable {
  /** One scrape's values after another's. */
  private readonly values: Float64Array;
  private taken = 0;

  private constructor(
    private readonly layout: ScrapeLayout,
    tracks: readonly Track[],
    count: number,
  ) {
    this.values = layout.emptyValues(count);
    for (const [position, track] of tracks.entries()) {
      layout.putSeries(this.values, position, track.samples, track.next + 1);
      track.next += 2 * count;
    }
  }

  /** Takes from a node's `tracks` as many of the `scrapes` after `report` as are like it. Undefined if none is. */
  static after(report: Report, tracks: readonly Track[], scrapes: readonly ScrapeTimes[]): ScrapeTable | undefined {
    const present = tracks.filter(({ first, next }) => next > first);
    const layout = present.every(({ first, next }) => next - first === 2) && ScrapeLayout.after(report, present);
    if (!layout) return undefined;
    const times = new Float64Array(2 * scrapes.length);
    scrapes.forEach(({ at, until }, place) => {
      times[2 * place] = at;
      times[2 * place + 1] = until;
    });
    const count = tracks.reduce((most, track) => scrapesAlike(track, times, most), scrapes.length);
    return count > 0 ? new ScrapeTable(layout, present, count) : undefined;
  }

  /** The next scrape's report, or undefined when there is no more. The reports share their devices. */
  take(at: number, seconds: number): Report | undefined {
    const { layout, values, taken } = this;
    if (taken === values.length) return undefined;
    this.taken += layout.width;
    return layout.reportOf(values.subarray(taken, this.taken), at, seconds);
  }
}
