import { MINUTE } from '../../../util/time.js';
import { type DeviceState, shareCovered } from '../../jobs/run.js';
import { IDLE_LEVEL } from '../../telemetry/activity.js';
import { activityOf } from '../../telemetry/activity-cache.js';
import { COLUMN_STARTS } from '../../telemetry/activity-columns.js';
import type { Device } from '../../telemetry/device.js';
import { type FleetNode, isPartitioned, PRESENT_FOR } from '../../telemetry/fleet.js';
import { DEVICE_FAULTS } from '../../telemetry/report.js';
import type { EvaluationContext } from '../evaluation-context.js';
import {
  COSTS,
  costing,
  definer,
  type Facts,
  FactsOfView,
  listed,
  mergeFacts,
  type Subject,
  type SubjectLabels,
} from '../fact.js';
import { Grid } from '../grid.js';
import { firstSeriousXidAt, seriousXids, throttleCause, XID_ACTIONS, xidAction } from '../hardware-faults.js';
import { DEVICE_SERIES_FACTS } from '../series-facts.js';

interface DeviceView {
  device: Device;
  deviceState: DeviceState;
  node: FleetNode;
  grid: Grid;
  independent: false;
  context: EvaluationContext;
}

const fact = definer<DeviceView>();

const MOSTLY_KNOWN = 0.9;
const WORK = COLUMN_STARTS.work;

/** A sender that names jobs may stop mentioning a GPU when its job ends, and MIG instances come and go. */
function isMissing({ device, node }: DeviceView): boolean {
  const { lastSeenAt, namedByJob, gpuInstance } = device.info;
  if (node.info.lastSeenAt - lastSeenAt <= PRESENT_FOR) return false;
  const replaced = (): boolean =>
    node.devices.some(({ info }) => info.index === device.info.index && info.firstSeenAt >= lastSeenAt);
  return !namedByJob && gpuInstance === undefined && !isPartitioned(device, node) && !replaced();
}

/** Duty can be a spot reading, which under a lighter load may miss every burst for ten minutes. */
const TELLING_LOAD = { profilingStuck: 5 * IDLE_LEVEL, presenceStuck: 0.5 };

/** Counts only minutes under load, so that a stuck counter does not look fixed when its GPU goes idle. */
function stuckShare({ device, grid }: DeviceView, column: number, tellingLoad: number): number {
  const activity = activityOf(device).prepare(grid.from, grid.to);
  let [loaded, stuck] = [0, 0];
  for (let minute = grid.from; minute < grid.to; minute++) {
    const load = activity.at(WORK, minute);
    const isStuck = activity.at(column, minute);
    if (Number.isNaN(load) ? isStuck === 0 : load < tellingLoad) continue;
    loaded++;
    stuck += isStuck;
  }
  return loaded >= grid.minutes / 2 ? stuck / loaded : Number.NaN;
}

function freeShare({ deviceState, grid, context }: DeviceView): number | undefined {
  if (context.schedulerProblem(deviceState.device.info.cluster)) return undefined;
  const window = { from: grid.from * MINUTE, to: grid.to * MINUTE };
  const free = shareCovered(window, deviceState.free);
  // Time in which the scheduler was silent does not show that somebody held it.
  return free + shareCovered(window, deviceState.allocations) >= MOSTLY_KNOWN ? free : undefined;
}

const xidsOf = ({ device, grid }: DeviceView): string[] => seriousXids(device, grid.from * MINUTE);
const faultOf = ({ device }: DeviceView): string => device.info.fault ?? 'none';
const isDrained = ({ node, context }: DeviceView): boolean => context.listingOf(node)?.drained ?? false;
const usersOf = ({ deviceState }: DeviceView): string | undefined =>
  listed(deviceState.evidence.usedBy?.map(({ user }) => user) ?? []);

/** This is below 0 for a report that is dated a little after the evaluation, so that the finding still gets its date. */
function faultSeenFor(view: DeviceView): number {
  const { device, grid, context } = view;
  const lastReport = device.info.fault || isMissing(view) ? device.info.lastSeenAt : Number.POSITIVE_INFINITY;
  return context.now - Math.min(lastReport, firstSeriousXidAt(device, grid.from * MINUTE));
}

export const DEVICE_FACTS = mergeFacts<DeviceView>(
  costing(COSTS.atHand, {
    'device.node': fact('text', "name of the device's node", ({ node }) => node.info.name),
    'device.label': fact('text', "the GPU's index, such as 3, or 3.1 for a MIG instance", ({ device }) => device.label),
    'device.uuid': fact('text', "UUID of the device's card", ({ device }) => device.info.uuid),
    'device.model': fact('text', "short name of the device's card, such as H100", ({ device }) => device.modelName),
    'device.share': fact('ratio', "the device's share of a card; 1 without MIG", ({ device }) => device.share),
    'device.fault': fact('text', 'the fault that the device is reported to have', faultOf, ['none', ...DEVICE_FAULTS]),
    'device.isMissing': fact('flag', 'the node has been reporting without the device for 5 minutes', isMissing),
    'device.seriousXids': fact('number', 'different XID errors that need an operator', (view) => xidsOf(view).length),
    'device.seriousXidNames': fact('text', 'the serious XID errors, with their meanings', (view) =>
      listed(xidsOf(view)),
    ),
    'device.xidAction': fact(
      'text',
      'what its serious XID errors call for',
      ({ device, grid }) => xidAction(device, grid.from * MINUTE),
      XID_ACTIONS,
    ),
    'device.faultSeenFor': fact(
      'seconds',
      'time since the first serious XID in the window, or since the last report of a faulty or missing device',
      faultSeenFor,
    ),
    'device.throttleCause': fact('text', 'what throttles the device now', ({ device }) => throttleCause(device)),
    'device.freeShare': fact('ratio', 'share of the window in which the device was known to be unallocated', freeShare),
    'device.jobs': fact('text', 'ids of the jobs that hold the device', ({ deviceState }) =>
      listed(deviceState.allocations.map(({ over, run }) => (over ? undefined : run.identity.id))),
    ),
    'device.users': fact('text', 'users with a process on the device; known only where a scheduler is polled', usersOf),
    'node.isDrained': fact('flag', "the device's node takes no new work", isDrained),
    'sensors.profilingStuck': fact('ratio', 'share of loaded minutes with SM or DRAM activity at exactly 0', (view) =>
      stuckShare(view, COLUMN_STARTS.profilingStuck, TELLING_LOAD.profilingStuck),
    ),
    'sensors.dutyStuck': fact('ratio', 'share of loaded minutes with duty or engine activity at exactly 0', (view) =>
      stuckShare(view, COLUMN_STARTS.presenceStuck, TELLING_LOAD.presenceStuck),
    ),
    ...DEVICE_SERIES_FACTS,
  }),
);

export class DeviceSubject implements Subject {
  readonly scope = 'device';
  readonly labels: SubjectLabels;
  openRules: Subject['openRules'];
  readonly notes = undefined;

  /** With `minutes`, every rule is given that many, whatever its own window. */
  constructor(
    private readonly device: Device,
    private readonly node: FleetNode,
    private readonly context: EvaluationContext,
    private readonly minutes?: number,
  ) {
    this.labels = { cluster: node.info.cluster };
  }

  factsOver(window: number): Facts {
    const { device, node, context } = this;
    const deviceState = context.state.registry.stateOf(device);
    const to = context.endMinute;
    const from = to - (this.minutes ?? window / MINUTE);
    const grid = new Grid([{ device, from, to }], from, to);
    return new FactsOfView(DEVICE_FACTS, { device, deviceState, node, grid, independent: false, context });
  }
}
