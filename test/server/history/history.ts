import { HOUR, MINUTE } from '../../../src/util/time.js';
import { startHttp } from '../../support/prometheus.js';

/** A job on one GPU of a node, with a steady duty. Its times are whole minutes. */
export interface PastJob {
  id: string;
  node: string;
  from: number;
  to: number;
  duty: number;
  labels?: Record<string, string>;
  /** The steady values of further metrics, by name. */
  metrics?: Record<string, number>;
}

/** The times of a job's scrapes. Each covers the minute before it. */
const scrapesOf = ({ from, to }: PastJob) =>
  Array.from({ length: (to - from) / MINUTE }, (_, at) => from + (at + 1) * MINUTE);

export const hoursOf = (jobs: PastJob[], share = (_: PastJob) => 1) =>
  jobs.reduce((sum, job) => sum + (share(job) * (job.to - job.from)) / HOUR, 0);

/** The same scrapes as the bodies that the service's own poller would hand over, in order. */
export const bodiesOf = (jobs: PastJob[], identity = (job: PastJob) => ({ holders: [{ slurmJob: job.id }] })) =>
  jobs
    .flatMap((job) =>
      scrapesOf(job).map((at) => {
        const device = {
          uuid: `GPU-${job.node}`,
          index: 0,
          model: 'H100',
          signals: { duty: job.duty },
          ...identity(job),
        };
        return {
          version: 1,
          cluster: 'lab',
          node: job.node,
          source: 'prometheus',
          reports: [{ at, seconds: MINUTE, devices: [device] }],
        };
      }),
    )
    .sort((a, b) => a.reports[0].at - b.reports[0].at);

/** Answers queries as Prometheus would. `amend` may change an answer, given the time that was asked for. */
export async function serveHistory(jobs: PastJob[], amend = (answer, _span) => answer) {
  const server = await startHttp((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, server.url);
    if (pathname !== '/api/v1/query') return response.writeHead(404).end();
    const [, names, seconds] = /__name__=~"([^"]*)".*\[(\d+)s\]$/.exec(query.get('query'));
    const to = Number(query.get('time'));
    const from = to - Number(seconds);
    const result = jobs.flatMap((job) => {
      const times = scrapesOf(job).filter((at) => at > from && at <= to);
      const labels = { gpu: '0', UUID: `GPU-${job.node}`, modelName: 'H100', Hostname: job.node, hpc_job: job.id };
      return Object.entries({ DCGM_FI_DEV_GPU_UTIL: job.duty * 100, ...job.metrics })
        .filter(([name]) => times.length > 0 && names.split('|').includes(name))
        .map(([name, value]) => ({
          metric: { __name__: name, ...labels, ...job.labels },
          values: times.map((at) => [at, String(value)]),
        }));
    });
    return JSON.stringify(amend({ status: 'success', data: { resultType: 'matrix', result } }, { from, to }));
  });
  return server;
}
