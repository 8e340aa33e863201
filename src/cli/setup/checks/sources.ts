import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';
import type { ExporterSource, PrometheusSource } from '../../../inputs/config.js';
import { Discovery, type Target } from '../../../inputs/exporters/discovery.js';
import { Catalogue } from '../../../inputs/exporters/formats/catalogue.js';
import { ScrapeReader } from '../../../inputs/exporters/scrape-reader.js';
import { scrapeOptions } from '../../../inputs/exporters/scraper.js';
import { HttpReader } from '../../../inputs/http-reader.js';
import { readHistory } from '../../../inputs/prometheus/history.js';
import { PartialAnswers } from '../../../inputs/prometheus/partial.js';
import type { SchedulerConfig } from '../../../inputs/schedulers/config.js';
import { loadAdapter, schedulerTitle } from '../../../inputs/schedulers/schedulers.js';
import { findGresConf, readGpuOrder } from '../../../inputs/slurm/gres-conf.js';
import type { ServiceStatus } from '../../../server/http/routes/reads.js';
import { describeError } from '../../../util/errors.js';
import { formatDuration, formatList, formatNumber, plural } from '../../../util/format.js';
import { sum } from '../../../util/statistics.js';
import { MINUTE, scaledClock } from '../../../util/time.js';
import { readService, type ServiceOptions } from '../../reports/service-client.js';
import { type Check, failure, passed, warning } from '../check.js';
import type { DoctorContext } from '../inventory.js';
import { SharedPrometheus } from './shared-prometheus.js';

/** Polls a scheduler once, and adds its schedule to the inventory. */
export async function checkScheduler({ inventory }: DoctorContext, config: SchedulerConfig): Promise<Check[]> {
  const name = schedulerTitle(config);
  const done = new AbortController();
  setMaxListeners(0, done.signal);
  try {
    const poll = await loadAdapter(config, { clock: scaledClock(), env: process.env, signal: done.signal });
    const { schedule, warnings } = await poll();
    const { running, pending } = schedule;
    inventory.schedules.set(schedule.cluster, schedule);
    for (const { user } of [...running.map(({ identity }) => identity), ...pending])
      if (user !== undefined) inventory.accounts.add(user);
    const nodes = schedule.nodes.filter(({ gpus }) => gpus > 0);
    const gpus = nodes.reduce((sum, node) => sum + node.gpus, 0);
    const jobs = `${plural(running.length, 'GPU job')} running and ${formatNumber(pending.length)} waiting`;
    const fix = config.type === 'slurm' ? 'check Gres= in slurm.conf' : 'check the device plugin, and gpuResources';
    const found =
      gpus > 0
        ? passed(name, `${plural(gpus, 'GPU')} on ${plural(nodes.length, 'node')}, ${jobs}`)
        : warning(name, `it answers, but no node has a GPU; ${fix}`);
    return [found, ...warnings.map((text) => warning(name, text))];
  } catch (error) {
    return [failure(name, error, 'check its entry under schedulers')];
  } finally {
    done.abort();
  }
}

/** Compares gpuOrder with gres.conf, where the Slurm that is polled is this host's. */
export function checkGresConf(config: SchedulerConfig): Check[] {
  if (config.type !== 'slurm' || config.gpuOrder === 'auto' || config.url !== undefined) return [];
  const path = findGresConf(config.slurmConf ?? process.env.SLURM_CONF);
  const found = path && readGpuOrder(path);
  if (!found || found.order === 'auto' || found.order === config.gpuOrder) return [];
  const cause = `it is ${config.gpuOrder}, but ${path} ${found.because}, so a job may get another's readings`;
  return [warning(`gpuOrder of cluster ${config.cluster}`, `${cause}; set it to ${found.order}`)];
}

/** An exporter alone does not say which GPU is which of Slurm's indexes. */
export function checkGpuOrder({ inventory }: DoctorContext, config: SchedulerConfig): Check[] {
  const isUnlabelled = inventory.isUnlabelled(config.cluster);
  const hasAgents = inventory.serviceCards.some(
    ({ cluster, signals }) => cluster === config.cluster && signals.idleShare,
  );
  if (config.type !== 'slurm' || config.gpuOrder !== 'auto' || !isUnlabelled || hasAgents) return [];
  const cause = 'no exporter names a job and no agent reports, so a job that holds part of a node may get no readings';
  const fix = 'set gpuOrder, install the prolog in deploy/slurm, or run the agent (see docs/slurm.md)';
  return [warning(`jobs' GPUs in cluster ${config.cluster}`, `${cause}; ${fix}`)];
}

const SCRAPES_AT_ONCE = 256;
const LOOK_BACK = 3 * MINUTE;

/** Scrapes each target once, and adds what it gives to the inventory. */
export async function checkExporters({ inventory }: DoctorContext, source: ExporterSource): Promise<Check[]> {
  const name = `exporters of cluster ${source.cluster}`;
  let http: HttpReader | undefined;
  try {
    http = new HttpReader(source, process.env, scrapeOptions(source));
    const reader = http;
    const found = await new Discovery(source).find(inventory.schedules.get(source.cluster));
    const targets = found.targets.filter(({ drained }) => !drained);
    const checks = found.problems.map((problem) => failure(name, problem, 'check how its targets are found'));
    if (targets.length === 0)
      return checks.length > 0 ? checks : [failure(name, 'no targets were found', 'check how they are listed')];

    const down: string[] = [];
    const catalogue = new Catalogue(source.formats);
    const scrape = async ({ url }: Target): Promise<void> => {
      try {
        const { nodes } = new ScrapeReader(catalogue).read(await reader.scrape(url), Date.now() / 1000, 1);
        if (nodes.length === 0) throw new Error('no GPU series in its answer');
        for (const { report } of nodes) inventory.add(source.cluster, url.href, report);
      } catch (error) {
        down.push(`${url.host} (${describeError(error)})`);
      }
    };
    await new PQueue({ concurrency: SCRAPES_AT_ONCE }).addAll(targets.map((target) => () => scrape(target)));
    if (down.length === 0) return [...checks, passed(name, `readings from ${plural(targets.length, 'target')}`)];
    const cause = `no readings from ${formatNumber(down.length)} of ${plural(targets.length, 'target')}: ${formatList(down.sort(), 3)}`;
    return [...checks, failure(name, cause, 'check that the exporter runs there, and that its port is open')];
  } catch (error) {
    return [failure(name, error, 'check its entry under sources.exporters')];
  } finally {
    await http?.close();
  }
}

/** Reads the last minutes, and adds what they give to the inventory. */
export async function checkPrometheus({ inventory }: DoctorContext, source: PrometheusSource): Promise<Check[]> {
  const name = `Prometheus for cluster ${source.cluster}`;
  const to = Date.now() / 1000 - source.delay;
  const nodes = new Set<string>();
  const shared = new SharedPrometheus(source, inventory.schedules.get(source.cluster));
  const partial = new PartialAnswers();
  try {
    const options = { from: to - LOOK_BACK, to, env: process.env, onLabels: shared.add, onPartial: partial.add };
    for await (const bodies of readHistory(source, options)) {
      for (const { node, reports } of bodies) {
        nodes.add(node);
        for (const report of reports) inventory.add(source.cluster, node, report);
      }
    }
  } catch (error) {
    return [failure(name, error, 'check its url under sources.prometheus')];
  }
  const lacking = partial.describe();
  if (lacking) return [failure(name, lacking, 'check the stores behind it, since their GPUs go unmeasured')];
  if (nodes.size > 0) return [passed(name, `readings from ${plural(nodes.size, 'node')}`), ...shared.checks(name)];
  const cause = `it answers, but has no GPU series from the last ${formatDuration(LOOK_BACK)}`;
  return [failure(name, cause, 'check that it scrapes the exporters, then match')];
}

const SERVICE = 'service';
const MAX_PROBLEMS = 10;

function checkCluster({ cluster, nodes, silentNodes, problems }: ServiceStatus['clusters'][number]): Check {
  const name = `reports of cluster ${cluster}`;
  const notes = problems.slice(0, MAX_PROBLEMS);
  const fix = 'run "gpu-waste-agent check --server URL" there, or check its exporter';
  if (nodes === 0)
    return { ...warning(name, 'none has come; start the agents or exporters under this cluster name'), notes };
  if (silentNodes > 0)
    return { ...warning(name, `${formatNumber(silentNodes)} of ${plural(nodes, 'node')} fell silent; ${fix}`), notes };
  const heard = `from ${plural(nodes, 'node')}`;
  return notes.length > 0 ? { ...warning(name, `${heard}, but:`), notes } : passed(name, heard);
}

/** Only the running service knows what agents post. It need not run yet, unless `--url` names it. */
export async function checkService({ inventory }: DoctorContext, options: ServiceOptions): Promise<Check[]> {
  try {
    inventory.service = await readService<ServiceStatus>('status', 'clusters', options);
    const { clusters, problems, accounts } = inventory.service;
    for (const account of accounts) inventory.accounts.add(account);
    for (const { cluster, models, nodes, silentNodes } of clusters)
      if (silentNodes < nodes) inventory.serviceCards.push(...models.map((model) => ({ cluster, ...model })));
    const profiling = sum(clusters.map(({ profilingNodes = 0 }) => profilingNodes));
    if (clusters.length > 0) inventory.nodes = { all: sum(clusters.map(({ nodes }) => nodes)), profiling };
    const none = warning(SERVICE, 'it runs, but no GPU has reported; start the agents, or add sources');
    const runs = clusters.length > 0 ? passed(SERVICE, 'it runs') : none;
    return [runs, ...problems.map((it) => warning(SERVICE, it)), ...clusters.map(checkCluster)];
  } catch (error) {
    if (options.url !== undefined) return [failure(SERVICE, error, 'check --url')];
    const notes = ["Until it answers, the agents' reports are not checked."];
    return [{ ...warning(SERVICE, describeError(error)), notes }];
  }
}
