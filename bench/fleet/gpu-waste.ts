import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { JobSummary } from '../../src/engine/views.js';
import { builtProgram } from '../shared/built.js';
import { freePort } from '../shared/free-port.js';
import { Program, startRedis, withTsx } from '../shared/processes.js';
import type { FleetRequest } from './nodes.js';
import { SIGNING_SECRET, timeCommand } from './receivers.js';
import { CLUSTER, type Feed, type Flagged, REPORT_SECONDS } from './site.js';
import type { Setting, System } from './system.js';

export const AGENT_TOKEN = 'agent-token-for-benchmarks';
const DURABLE = ['--appendonly', 'yes', '--appendfsync', 'always'];
const HISTORY = new URL('history.ts', import.meta.url);

/** `replicas` is Redis with a second replica, which takes all the posts. */
export type StoreKind = 'embedded' | 'redis' | 'replicas';

export async function findingsAt(url: string): Promise<Flagged[]> {
  const found: Flagged[] = [];
  for (let next: string | undefined = '/v1/jobs'; next; ) {
    const page = (await (await fetch(url + next)).json()) as { jobs: JobSummary[]; next?: string };
    for (const { id, findings } of page.jobs) found.push(...findings.map(({ rule }) => ({ id, rule })));
    next = page.next;
  }
  return found;
}

async function isInFirstTerm(url: string): Promise<boolean> {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split('\n');
  return lines.includes('gpu_waste_leader 1') && lines.includes('gpu_waste_leader_terms_total 1');
}

/** Release 1.0.0 takes this config and this environment too. */
export const serviceConfig = (folder: string, port: number, slackPort: number) => ({
  listen: `127.0.0.1:${port}`,
  dataDir: join(folder, 'data'),
  owners: { emailDomain: 'example.org' },
  notify: { quietHours: 'off' },
  slack: { oncallChannel: 'C0123456789', listen: `127.0.0.1:${slackPort}` },
});

export const serviceEnv = (receivers: string): NodeJS.ProcessEnv => ({
  // The systemd unit, the chart and the Compose file set this.
  MALLOC_ARENA_MAX: '1',
  GPU_WASTE_AGENT_TOKEN: AGENT_TOKEN,
  SLACK_API_URL: `http://${receivers}/api/`,
  SLACK_BOT_TOKEN: 'xoxb-for-benchmarks',
  SLACK_SIGNING_SECRET: SIGNING_SECRET,
});

/** Starts the built `gpu-waste serve` with every default, on a store that already holds the last hour. */
export async function startGpuWaste(store: StoreKind, feed: Feed, setting: Setting): Promise<System> {
  const { name, folder, shape, exporters, receivers, fleet, options } = setting;
  const { redis, env } = store === 'embedded' ? {} : await startRedis(folder, DURABLE);
  const [port, slackPort] = [await freePort(), await freePort()];
  const targets = exporters.map((address) => `http://${address}/${name}`);
  const config = {
    ...serviceConfig(folder, port, slackPort),
    evaluateEvery: `${options.evaluateEvery}s`,
    sources: { exporters: feed === 'scraped' ? [{ cluster: CLUSTER, targets, every: `${REPORT_SECONDS}s` }] : [] },
  };
  const configFile = join(folder, 'gpu-waste.yaml');
  writeFileSync(configFile, JSON.stringify(config));
  const history = new Program([...withTsx(HISTORY), JSON.stringify({ shape, feed, configFile })], env);
  const reportedUntil = Number(await history.finished());

  const serve = (file: string, profileName: string): Promise<Program> => {
    const profiling = options.profile ? ['--cpu-prof', `--cpu-prof-name=${profileName}.cpuprofile`] : [];
    const service = new Program([process.execPath, ...profiling, builtProgram, 'serve', '--config', file], {
      ...env,
      ...serviceEnv(receivers),
    });
    return service.until((output) => /listening on/.test(output));
  };
  const programs = [await serve(configFile, name), ...(redis ? [redis] : [])];
  const postPort = store === 'replicas' ? await freePort() : port;
  if (store === 'replicas') {
    const followerFile = join(folder, 'follower.yaml');
    const slack = { ...config.slack, listen: `127.0.0.1:${await freePort()}` };
    writeFileSync(followerFile, JSON.stringify({ ...config, listen: `127.0.0.1:${postPort}`, slack }));
    programs.push(await serve(followerFile, `${name}-follower`));
  }
  if (feed !== 'scraped')
    fleet.send({ agentsFor: { name, port: postPort, token: AGENT_TOKEN, feed, reportedUntil } } satisfies FleetRequest);

  return {
    programs,
    timeCommand: (owner) => timeCommand(config.slack.listen, receivers, owner),
    findings: () => findingsAt(`http://${config.listen}`),
    hasKeptItsLeader: () => isInFirstTerm(`http://${config.listen}`),
  };
}
