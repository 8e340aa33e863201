import { MINUTE } from '../../../util/time.js';
import { type DeviceState, shareCovered } from '../../jobs/run.js';
import { RECONNECT_TIME } from '../../state.js';
import { type FleetNode, schedulableDevices } from '../../telemetry/fleet.js';
import { POST_EVERY } from '../../telemetry/pace.js';
import type { EvaluationContext } from '../evaluation-context.js';
import { COSTS, costing, definer, FactsOfView, listed, mergeFacts, type Subject } from '../fact.js';

interface NodeView {
  node: FleetNode;
  context: EvaluationContext;
  window: number;
}

const fact = definer<NodeView>();

const deviceStatesOf = ({ node, context }: NodeView): DeviceState[] =>
  node.devices.map((d) => context.state.registry.stateOf(d));

function silentFor({ node, context: { now, state } }: NodeView): number | undefined {
  const { lastHeardAt } = node.info;
  const couldNotHear = lastHeardAt < state.listeningSince && now - state.listeningSince < RECONNECT_TIME;
  const reportSeconds = node.devices[0]?.info.reportSeconds ?? 0;
  const silence = Math.max(0, now - lastHeardAt);
  if (couldNotHear) return undefined;
  if (node.info.takesPace && state.hasLargeFleet && silence < 2 * POST_EVERY.slow) return 0;
  // A sender that reports every five minutes is not silent between its reports.
  return reportSeconds > MINUTE && silence < 2 * reportSeconds ? 0 : silence;
}

function isInService({ node, context }: NodeView): boolean | undefined {
  const { cluster } = node.info;
  if (context.schedulerProblem(cluster)) return undefined;
  const listing = context.listingOf(node);
  // A node that has left its scheduler's list was scaled away.
  return listing ? !listing.drained : !context.state.clusters.all.get(cluster)?.schedule?.nodes.length;
}

function mismatchShare(view: NodeView): number | undefined {
  const { node, context, window } = view;
  if (context.schedulerProblem(node.info.cluster)) return undefined;
  const span = { from: context.endMinute * MINUTE - window, to: context.endMinute * MINUTE };
  return Math.max(0, ...deviceStatesOf(view).map(({ doubts }) => shareCovered(span, doubts)));
}

const mismatchOf = (view: NodeView): string | undefined => deviceStatesOf(view).find(({ doubt }) => doubt)?.doubt;

function jobsOn(view: NodeView): string | undefined {
  const allocations = deviceStatesOf(view).flatMap((state) => state.allocations);
  return listed(allocations.filter(({ over }) => !over).map(({ run }) => run.identity.id));
}

export const NODE_FACTS = mergeFacts<NodeView>(
  costing(COSTS.atHand, {
    'node.name': fact('text', "the node's name", ({ node }) => node.info.name),
    'node.gpus': fact('number', 'GPUs and MIG instances on the node', ({ node }) => schedulableDevices(node).length),
    'node.jobs': fact('text', "ids of the jobs that hold the node's GPUs", jobsOn),
    'node.silentFor': fact(
      'seconds',
      "time since the node's last report, once it has missed one; unknown just after an outage of gpu-waste",
      silentFor,
    ),
    'node.isInService': fact('flag', 'the node is not drained, down or gone from its scheduler', isInService),
    'node.clockError': fact('seconds', "how far the node's clock is off", ({ node }) =>
      Math.abs(node.info.clockCorrection),
    ),
    'node.problems': fact('number', "problems that the node's sender reports", ({ node }) => node.info.problems.length),
    'node.firstProblem': fact('text', 'the first problem that the node reports', ({ node }) => node.info.problems[0]),
    'node.mismatchShare': fact('ratio', 'share of the window in which GPU allocation and use disagreed', mismatchShare),
    'node.mismatch': fact('text', 'how GPU allocation and use disagree on the node', mismatchOf),
  }),
);

export function nodeSubject(node: FleetNode, context: EvaluationContext): Subject {
  return {
    scope: 'node',
    openRules: undefined,
    notes: undefined,
    labels: { cluster: node.info.cluster },
    factsOver: (window) => new FactsOfView(NODE_FACTS, { node, context, window }),
  };
}
