const BINS = 512;

/** Charts one ratio over a log of unknown length in fixed memory: when the bins run out, each pair is merged. */
export class StripChart {
  private readonly sums = new Float64Array(BINS);
  private readonly seconds = new Float64Array(BINS);
  private width = 1;
  /** The bin that was added to last. */
  private bin = 0;

  /** Times are seconds from the start of the log. */
  add(from: number, to: number, value: number): void {
    const { bin, width, sums, seconds } = this;
    if (from >= bin * width && to <= (bin + 1) * width) {
      sums[bin] = (sums[bin] as number) + value * (to - from);
      seconds[bin] = (seconds[bin] as number) + (to - from);
    } else this.spread(from, to, value);
  }

  private spread(from: number, to: number, value: number): void {
    while (to > this.width * BINS) this.widen();
    const { width, sums, seconds } = this;
    for (let bin = Math.max(0, Math.floor(from / width)); bin * width < to; bin++) {
      const covered = Math.min(to, (bin + 1) * width) - Math.max(from, bin * width);
      sums[bin] = (sums[bin] ?? 0) + value * covered;
      seconds[bin] = (seconds[bin] ?? 0) + covered;
      this.bin = bin;
    }
  }

  /** Divides `length` seconds into `count` columns, and gives each one's mean, or undefined if it has no reading. */
  columns(length: number, count: number): (number | undefined)[] {
    const bins = length / this.width;
    const total = (values: Float64Array, column: number): number => {
      const first = Math.floor((column * bins) / count);
      const last = Math.max(first + 1, Math.floor(((column + 1) * bins) / count));
      return values.subarray(first, last).reduce((sum, value) => sum + value, 0);
    };
    return Array.from({ length: count }, (_, column) => {
      const seconds = total(this.seconds, column);
      return seconds > 0 ? total(this.sums, column) / seconds : undefined;
    });
  }

  private widen(): void {
    for (const values of [this.sums, this.seconds]) {
      for (let bin = 0; bin < BINS; bin++) values[bin] = (values[2 * bin] ?? 0) + (values[2 * bin + 1] ?? 0);
    }
    this.width *= 2;
  }
}
