/** `spacing` is in the same unit as the times that the caller passes in. */
export interface Rate {
  /** How many tokens a full bucket has. */
  burst: number;
  /** The time in which the bucket gains one token. */
  spacing: number;
}

const LEAST_SWEPT = 256;

/** A token bucket for each key. A bucket is stored as the time when it will be full again. */
export class TokenBuckets {
  private readonly fullAt = new Map<string, number>();
  /** Buckets that have long been full are forgotten whenever their number has doubled, which costs little for each token. */
  private sweepAbove = LEAST_SWEPT;

  /** The time from which the key's bucket has a token. */
  readyAt(key: string, { burst, spacing }: Rate): number {
    return (this.fullAt.get(key) ?? Number.NEGATIVE_INFINITY) - (burst - 1) * spacing;
  }

  /** Takes a token, and leaves the bucket in debt if it has none. */
  take(key: string, { burst, spacing }: Rate, now: number): void {
    this.fullAt.set(key, Math.max(now, this.fullAt.get(key) ?? now) + spacing);
    if (this.fullAt.size <= this.sweepAbove) return;
    // A key that comes back every few seconds would otherwise be forgotten and added again each time.
    for (const [other, at] of this.fullAt) if (at <= now - burst * spacing) this.fullAt.delete(other);
    this.sweepAbove = Math.max(LEAST_SWEPT, 2 * this.fullAt.size);
  }

  /** Takes a token if there is one. Half a token counts, so that rounding errors never shorten a burst. */
  tryTake(key: string, rate: Rate, now: number): boolean {
    // No bucket gets this far into debt here, unless the caller's clock has been set back.
    if (this.readyAt(key, rate) - now > 2 * rate.spacing) this.fullAt.delete(key);
    if (this.readyAt(key, rate) - now > rate.spacing / 2) return false;
    this.take(key, rate, now);
    return true;
  }
}
