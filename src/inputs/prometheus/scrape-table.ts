import type { Report } from '../../engine/telemetry/report.js';
import { fitsLayout, type MetricSeries, ScrapeLayout } from '../exporters/scrape-layout.js';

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
function scrapesAlike({ metric, samples, first, next }: Track, scrapes: readonly ScrapeTimes[], most: number): number {
  if (next === first) {
    const resumesAt = next < samples.length ? (samples[next] as number) : Number.POSITIVE_INFINITY;
    while (most > 0 && (scrapes[most - 1] as ScrapeTimes).until > resumesAt) most--;
    return most;
  }
  let count = 0;
  for (let place = next; count < most && place < samples.length; place += 2, count++) {
    const { at, until } = scrapes[count] as ScrapeTimes;
    const time = samples[place] as number;
    if (time < at || time >= until || (place + 2 < samples.length && (samples[place + 2] as number) < until)) break;
    if (!fitsLayout(metric, samples[place + 1] as number, samples[first + 1] as number)) break;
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
    for (const [position, track] of tracks.entries()) this.fill(track, position);
  }

  /** Takes from a node's `tracks` as many of the `scrapes` after `report` as are like it. Undefined if none is. */
  static after(report: Report, tracks: readonly Track[], scrapes: readonly ScrapeTimes[]): ScrapeTable | undefined {
    const present = tracks.filter(({ first, next }) => next > first);
    const layout = present.every(({ first, next }) => next - first === 2) && ScrapeLayout.after(report, present);
    const count = layout ? tracks.reduce((most, track) => scrapesAlike(track, scrapes, most), scrapes.length) : 0;
    return layout && count > 0 ? new ScrapeTable(layout, present, count) : undefined;
  }

  /** The next scrape's report, or undefined when there is no more. */
  take(at: number, seconds: number): Report | undefined {
    const { layout, values, taken } = this;
    if (taken === values.length) return undefined;
    this.taken += layout.width;
    const report = layout.reportOf(values.subarray(taken, this.taken), at, seconds);
    // Those who name the jobs of a history write into its devices.
    report.devices = report.devices.map((device) => {
      const copy = { ...device };
      copy.signals = {};
      return copy;
    });
    return report;
  }

  private fill(track: Track, position: number): void {
    const { layout, values } = this;
    let place = track.next;
    for (let start = 0; start < values.length; start += layout.width, place += 2)
      layout.put(values, start, position, track.samples[place + 1] as number);
    track.next = place;
  }
}
