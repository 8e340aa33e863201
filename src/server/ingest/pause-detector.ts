const CHECK_MILLISECONDS = 500;
/** A pause shows as a gap on both clocks. A gap on the wall clock alone means that somebody set the time. */
const GAP_MILLISECONDS = { wall: 30_000, monotonic: 1500 };
/** How long it may take after a pause to read the connections that queued up. */
const RESUMING_MILLISECONDS = 10_000;

/** Detects that the process has been paused, as in a frozen container or on a machine that swaps. */
export class PauseDetector {
  private checkedAt = { wall: Date.now(), monotonic: performance.now() };
  private resumedAt = Number.NEGATIVE_INFINITY;
  private readonly timer = setInterval(() => this.check(), CHECK_MILLISECONDS).unref();

  /** Whether a request read now may have waited in its socket for minutes. */
  get hasJustResumed(): boolean {
    this.check();
    return this.checkedAt.monotonic - this.resumedAt < RESUMING_MILLISECONDS;
  }

  stop(): void {
    clearInterval(this.timer);
  }

  private check(): void {
    const [before, now] = [this.checkedAt, { wall: Date.now(), monotonic: performance.now() }];
    if (now.wall - before.wall > GAP_MILLISECONDS.wall && now.monotonic - before.monotonic > GAP_MILLISECONDS.monotonic)
      this.resumedAt = now.monotonic;
    this.checkedAt = now;
  }
}
