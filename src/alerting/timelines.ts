import type { Timeline, TimelinePart } from '../engine/views.js';

// What alerting reads from a job's last hour of readings.

const FRESH_MINUTES = 4;
const IDLE = { minutes: 15, leastReadings: 12, below: 0.01 };
const STIRRING = 0.05;
const ACTIVITIES = ['duty', 'engineActive', 'smActive'] as const;

/** The parts of a timeline that `hasFreshData` and `isWhollyIdle` read. */
export const FRESH_PART: TimelinePart = { minutes: FRESH_MINUTES, anyOne: true };
export const IDLE_PART: TimelinePart = { signals: ACTIVITIES, minutes: IDLE.minutes };

export function hasFreshData(timeline: Timeline | undefined): boolean {
  const series = Object.values(timeline?.series ?? {});
  return series.some((minutes) => minutes.slice(-FRESH_MINUTES).some((value) => value !== null));
}

/** Whether an idle job has shown any activity in the last few minutes. */
export function hasStirred(timeline: Timeline | undefined): boolean {
  return ACTIVITIES.some((name) =>
    timeline?.series[name]?.slice(-FRESH_MINUTES).some((value) => (value ?? 0) >= STIRRING),
  );
}

/** A timeline holds means over the job's GPUs, so the threshold falls with their number, and one busy GPU still shows. */
export function isWhollyIdle(timeline: Timeline | undefined, gpus: number): boolean {
  const readings = ACTIVITIES.map((name) => timeline?.series[name]?.slice(-IDLE.minutes) ?? []);
  const isMeasured = (minutes: (number | null)[]): boolean =>
    minutes.filter((value) => value !== null).length >= IDLE.leastReadings &&
    minutes.slice(-FRESH_MINUTES).some((value) => value !== null);
  return readings.some(isMeasured) && readings.flat().every((value) => value === null || value * gpus < IDLE.below);
}
