import type { Holder } from '../../engine/telemetry/report.js';
import { QueryError, type Samples } from './client.js';
import { CONTAINER_METRICS, SLURM_JOB_METRICS } from './job-cpu.js';
import { inGroups, literally, type MetricQueries } from './metric-names.js';
import type { Matcher } from './selector.js';

/** A `match` on one of these picks the GPUs' exporter, and says nothing about another exporter's series. */
const OF_THE_EXPORTER = /^(job|instance|service|endpoint|namespace|pod|container|app(_kubernetes_io_\w+)?)$/;

const matching = (label: string, pattern: string): Matcher => [label, '=~', pattern];

/**
 * Fetches the CPU series of the jobs that hold GPUs, and none of a cluster's many other containers. They only add to
 * the GPUs' readings, so a server that will not give them leaves them unknown.
 */
export async function* fetchJobCpu(
  queries: MetricQueries,
  holders: readonly Holder[],
  match: Record<string, string>,
  [from, to]: [number, number],
): AsyncGenerator<Samples> {
  const ofCluster = Object.entries(match)
    .filter(([label]) => !OF_THE_EXPORTER.test(label))
    .map(([label, value]) => matching(label, `${literally(value)}|`));

  async function* fetch(metrics: string[], matchers: Matcher[], label: string, ids: string[]): AsyncGenerator<Samples> {
    try {
      yield* queries.samples(metrics, [matching(label, ids.join('|')), ...matchers, ...ofCluster], from, to);
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      if (error.failure !== 'size' || ids.length === 1) return;
      yield* fetch(metrics, matchers, label, ids.slice(0, ids.length >> 1));
      yield* fetch(metrics, matchers, label, ids.slice(ids.length >> 1));
    }
  }

  const pods = new Set(holders.flatMap((holder) => ('pod' in holder ? literally(holder.pod) : [])));
  const jobs = new Set(holders.flatMap((holder) => ('slurmJob' in holder ? literally(holder.slurmJob) : [])));
  for (const ids of inGroups(pods))
    yield* fetch([...CONTAINER_METRICS.keys()], [['container', '!=', ''], matching('resource', 'cpu|')], 'pod', ids);
  for (const ids of inGroups(jobs))
    yield* fetch(
      [...SLURM_JOB_METRICS.keys()],
      [
        ['step', '=', ''],
        ['task', '=', ''],
      ],
      'jobid',
      ids,
    );
}
