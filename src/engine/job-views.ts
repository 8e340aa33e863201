import { recordedName } from '../hardware/cards.js';
import { groupBy, known, knownOf, sum } from '../util/statistics.js';
import { minuteOf } from '../util/time.js';
import { EvaluationContext } from './facts/evaluation-context.js';
import { Grid } from './facts/grid.js';
import { lifePeak } from './facts/job/history.js';
import { currentTraits } from './facts/job/job-view.js';
import { type Load, spatialImbalance } from './facts/job/ranks/imbalance.js';
import { SERIES, type SeriesName } from './facts/series.js';
import { shown } from './findings/causes.js';
import { workloadKey } from './jobs/identity.js';
import { type Allocation, currentAllocations, gpusHeld, type Run } from './jobs/run.js';
import { aliasesOf } from './progress/directory.js';
import { recapOf } from './recap/from-grid.js';
import type { Recap } from './recap/recap.js';
import type { State } from './state.js';
import type { Device } from './telemetry/device.js';
import { SIGNAL_NAMES, type SignalName, type Signals } from './telemetry/signals.js';
import { hostUseThrough } from './usage/host-use.js';
import { ownMinutes, stretchesOf } from './usage/minutes.js';
import { addTotals, emptyTotals, measuredHours, type Totals } from './usage/totals.js';
import { unseenTime } from './usage/usage-records.js';
import type { JobDetail, JobSummary, Timeline, TimelinePart } from './views.js';

const RECENT_MINUTES = 10;
const TIMELINE_MINUTES = 60;
/** A timeline shows means, so for a large job a sample of this many devices is enough. */
const MOST_IN_TIMELINE = 256;
const MOST_DEVICES_LISTED = 64;

const TIMED_SIGNALS = SIGNAL_NAMES.filter((name): name is SignalName & SeriesName => name in SERIES);

function mostRequested({ scheduled }: Run, resource: 'requestedCores' | 'requestedMemoryBytes'): number | undefined {
  return scheduled?.places.reduce((most, place) => Math.max(most, place[resource] ?? 0), 0) || undefined;
}

/** Over a run's life, monitoring alone keeps a GPU less busy than this. */
const UNUSED_BELOW = 0.005;

function gpusUsed(loads: readonly Load[], held: number): number | undefined {
  const measured = loads.filter(({ busy }) => !Number.isNaN(busy));
  return measured.length < held
    ? undefined
    : Math.min(held, measured.filter(({ busy }) => busy >= UNUSED_BELOW).length);
}

function sampleOf(run: Run): Allocation[] {
  const allocations = run.trials ? run.allocations : currentAllocations(run);
  const every = Math.ceil(allocations.length / MOST_IN_TIMELINE);
  // The sample is spread by the golden ratio, since a fixed stride would take the same GPU of every node.
  return allocations.filter((_, at) => every === 1 || ((at * 0.618034) % 1) * every < 1);
}

function signalsOfRow(means: ReadonlyMap<SignalName, number[]>, row: number, device: Device): Signals {
  const signals: Signals = {};
  for (const [name, byRow] of means) if (!Number.isNaN(byRow[row])) signals[name] = byRow[row];
  if (device.memoryTotalBytes !== undefined) signals.memoryTotalBytes = device.memoryTotalBytes;
  if (!Number.isNaN(device.powerLimitWatts)) signals.powerLimitWatts = device.powerLimitWatts;
  return signals;
}

/** Builds the summaries, timelines and device lists of jobs, including the minutes that are not sealed yet. */
export class JobViews {
  private readonly context: EvaluationContext;
  private readonly unseenOf: ReturnType<typeof unseenTime>;

  constructor(private readonly state: State) {
    this.context = new EvaluationContext(state, state.now);
    this.unseenOf = unseenTime(state.fleet);
  }

  summary(run: Run): JobSummary {
    const { findings, finalFindings, sweeps } = this.state;
    const { key, cluster, identity, scheduled, endedAt, outcome, ending } = run;
    const devices = currentAllocations(run).map(({ deviceState }) => deviceState.device);
    const [commonest = []] = [...groupBy(devices, recordedName).values()].sort((a, b) => b.length - a.length);
    const [device] = commonest;
    const { totals, loads } = this.totals(run);
    const { withinNodes, acrossNodes } = spatialImbalance(loads);
    const peakDuty = lifePeak(run, 'busy', this.context);
    const meanDuty = totals.busySum / measuredHours(totals);
    const sweepKey = run.trials ? undefined : sweeps.get(key)?.key;
    return {
      key,
      ...identity,
      ...{ cluster, endedAt, outcome, ending, recap: endedAt === undefined ? undefined : run.recap, totals, peakDuty },
      kind: currentTraits(run).kind,
      workload: workloadKey(cluster, identity),
      submittedAt: scheduled?.submittedAt,
      timeLimit: scheduled?.timeLimit,
      logPath: scheduled?.logPath,
      requestedCores: mostRequested(run, 'requestedCores'),
      requestedMemoryBytes: mostRequested(run, 'requestedMemoryBytes'),
      gpus: gpusHeld(run),
      nodes: new Set(scheduled?.places.map(({ node }) => node) ?? devices.map(({ info }) => info.node)).size,
      pods: scheduled?.places.filter(({ pod }) => pod).length || undefined,
      gpusUsed: gpusUsed(loads, gpusHeld(run)),
      host: endedAt === undefined ? run.host : hostUseThrough(run, this.state.firstOpenMinute, minuteOf(endedAt) + 1),
      model: device ? recordedName(device) : 'GPU',
      part: device?.info.gpuInstance === undefined ? undefined : { profile: device.info.migProfile },
      wastingGpus: endedAt === undefined ? this.wastingGpus(run) : undefined,
      peakMemoryBytes: lifePeak(run, 'memoryBytes', this.context),
      memoryTotalBytes: device?.memoryTotalBytes,
      work: this.state.progress.summary(run, this.state.now),
      aliases: endedAt === undefined ? aliasesOf(run) : undefined,
      imbalance: {
        withinNodes: known(withinNodes),
        acrossNodes: known(acrossNodes),
        overTime: peakDuty === 0 ? 0 : known(Math.max(0, 1 - meanDuty / (peakDuty ?? Number.NaN))),
      },
      findings: finalFindings.get(key) ?? shown([...findings.of('job', key), ...findings.of('job', sweepKey ?? '')]),
    };
  }

  recap(run: Run): Recap | undefined {
    const own = sampleOf(run).filter(({ shared }) => !shared);
    const settledAt = run.identity.startedAt + this.state.grace;
    return recapOf(this.gridOf(run, own, TIMELINE_MINUTES), settledAt, run.endedAt !== undefined);
  }

  timeline(run: Run, { signals = TIMED_SIGNALS, minutes = TIMELINE_MINUTES, anyOne }: TimelinePart = {}): Timeline {
    const grid = this.gridOf(run, sampleOf(run), minutes);
    const series: Timeline['series'] = {};
    for (const name of signals) {
      if (!grid.mayHave(name)) continue;
      const values = grid.of(name).byMinute.map((value) => known(value) ?? null);
      if (!values.some((value) => value !== null)) continue;
      series[name] = values;
      if (anyOne) break;
    }
    return { from: grid.from * 60, series };
  }

  devices(run: Run): JobDetail['devices'] {
    const allocations = currentAllocations(run);
    const activities = this.gridOf(run, allocations, RECENT_MINUTES).rowMeans('activity');
    const leastBusy = allocations
      .map((allocation, at) => ({ allocation, activity: activities[at] || 0 }))
      .sort((a, b) => a.activity - b.activity)
      .slice(0, MOST_DEVICES_LISTED)
      .map(({ allocation }) => allocation);
    const grid = this.gridOf(run, leastBusy, RECENT_MINUTES);
    const means = new Map<SignalName, number[]>();
    for (const name of TIMED_SIGNALS) means.set(name, grid.rowMeans(name));
    return leastBusy.map(({ deviceState: { device }, role }, at) => {
      return { node: device.info.node, label: device.label, role, signals: signalsOfRow(means, at, device) };
    });
  }

  private gridOf({ endedAt }: Run, allocations: readonly Allocation[], minutes: number): Grid {
    const to = Math.min(this.context.endMinute, minuteOf(endedAt ?? Number.POSITIVE_INFINITY) + 1);
    const from = to - minutes;
    const rows = allocations.map((it) => ({
      device: it.deviceState.device,
      allocation: it,
      ...ownMinutes(it, from, to),
    }));
    return new Grid(rows, from, to);
  }

  private wastingGpus(run: Run): number | undefined {
    const own = currentAllocations(run).filter(({ shared }) => !shared);
    const means = this.gridOf(run, own, RECENT_MINUTES).rowMeans('efficiency');
    const rates = knownOf(own.map(({ deviceState }, at) => deviceState.device.share * (1 - (means[at] as number))));
    return rates.length > 0 ? sum(rates) : undefined;
  }

  private totals(run: Run): { totals: Totals; loads: Load[] } {
    const [from, to] = [this.state.firstOpenMinute, minuteOf(this.state.now) + 2];
    const totals = addTotals(emptyTotals(), run.totals);
    for (const stretch of this.unseenOf(run, from, to)) addTotals(totals, stretch.totals);
    const loads: Load[] = [];
    for (const [deviceState, allocations] of groupBy(run.allocations, (allocation) => allocation.deviceState)) {
      let busy = sum(allocations.map(({ busyHours }) => busyHours));
      let measured = sum(allocations.map((allocation) => allocation.measuredHours));
      const open = this.state.firstOpenMinuteOf(deviceState.device);
      const first = Math.max(open, Math.min(...allocations.map((allocation) => minuteOf(allocation.from))));
      const last = Math.min(to, Math.max(...allocations.map((allocation) => minuteOf(allocation.to))) + 1);
      for (const stretch of stretchesOf(deviceState, first, last, false)) {
        if (!stretch.allocation || !allocations.includes(stretch.allocation)) continue;
        addTotals(totals, stretch.totals);
        busy += stretch.totals.busySum;
        measured += measuredHours(stretch.totals);
      }
      loads.push({ node: deviceState.device.info.node, busy: busy / measured });
    }
    return { totals, loads };
  }
}
