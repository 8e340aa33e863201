import { writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { analyze } from '../../../src/cli/analyze/analyze.js';
import { backtest } from '../../../src/cli/backtest/backtest.js';
import { sourcesConfigSchema } from '../../../src/inputs/config.js';
import { readHistory } from '../../../src/inputs/prometheus/history.js';
import { DAY, HOUR, MINUTE } from '../../../src/util/time.js';
import { ImportingLedger } from '../../server/history/imported-ledger.js';
import { lacksPrograms } from '../../support/availability.js';
import { tempFolder } from '../../support/program.js';
import { dcgmLines, eventually, startPrometheus } from '../../support/prometheus.js';
import {
  acme,
  gkeDevicePlugin,
  hami,
  jobstats,
  lines,
  nvidiaGpuExporter,
  SITE_FORMAT,
  uuidOf,
} from '../exporters/other-exporters.js';
import { refuseWith, runSources, serve } from '../running.js';

// One Prometheus with every exporter, no agent, and two starved jobs: a throttled pod, and a Slurm job with full cores.

const END = Math.floor(Date.now() / 1000 / MINUTE) * MINUTE;
const START = END - 40 * MINUTE;
const POD = { namespace: 'vision', pod: 'train-0', container: 'main' };
const target = (name: string, host: string) => ({ job: name, instance: `${host}:9000`, cluster: 'lab' });
const inPod = (name: string, host: string) => ({
  ...target(name, host),
  namespace: 'kube-system',
  pod: `${name}-x7k2p`,
  container: 'plugin',
});

function scrapeAt(seconds: number) {
  const duty = 25 + ((seconds / 30) % 7);
  const fields = { DEV_GPU_UTIL: duty, DEV_FB_USED: 30_000, DEV_FB_FREE: 50_000 };
  return [
    dcgmLines('kube01', 0, fields, { ...POD, UUID: uuidOf(8), ...target('dcgm', '10.0.0.8') }),
    lines({ uuid: uuidOf(8).slice(4), ...target('smi', '10.0.0.9') }, { nvidia_smi_power_draw_watts: 200 }),
    nvidiaGpuExporter(inPod('smi', 'desk01')),
    gkeDevicePlugin(inPod('plugin', '10.0.0.2')),
    hami(inPod('hami', '10.0.0.4'), ['fit-0']),
    acme(target('acme', '10.0.0.5')),
    ...[5, 6].map((number) => jobstats(number, '4821', duty, target('gpus', 'slurm01'))),
  ].join('');
}

function cgroupsAt(seconds: number) {
  const slurm = { jobid: '4821', ...target('cgroups', 'slurm01') };
  return [
    lines(
      { ...POD, ...target('kubelet', '10.1.0.8') },
      {
        container_cpu_usage_seconds_total: 1.98 * seconds,
        container_cpu_cfs_periods_total: 10 * seconds,
        container_cpu_cfs_throttled_periods_total: 8 * seconds,
        container_spec_cpu_quota: 200_000,
        container_spec_cpu_period: 100_000,
      },
    ),
    lines({ ...POD, pod: 'web-0', ...target('kubelet', '10.1.0.8') }, { container_cpu_usage_seconds_total: seconds }),
    lines(slurm, { cgroup_cpu_total_seconds: 3.9 * seconds, cgroup_cpus: 4 }),
    lines({ ...slurm, uid: 1001, username: 'ada' }, { cgroup_info: 1 }),
  ].join('');
}

const history = Array.from({ length: 80 }, (_, step) => [
  [START + step * 30, scrapeAt(step * 30)],
  [START + step * 30 + 11, cgroupsAt(step * 30)],
]).flat();

const sourcesOf = (source) => ({ prometheus: [source], formats: [SITE_FORMAT] });

async function bodiesOf(source) {
  const [parsed] = sourcesConfigSchema.parse(sourcesOf(source)).prometheus;
  const bodies = [];
  for await (const batch of readHistory(parsed, { from: START + 60, to: START + 120, env: {} })) bodies.push(...batch);
  return bodies.sort(
    (a, b) => a.reports[0].at - b.reports[0].at || `${a.source} ${a.node}`.localeCompare(`${b.source} ${b.node}`),
  );
}

function saved(name: string, content: unknown) {
  const path = `${tempFolder()}/${name}`;
  writeFileSync(path, JSON.stringify(content));
  return path;
}

describe.skipIf(lacksPrograms('prometheus', 'promtool'))('a real Prometheus with other exporters', () => {
  let prometheus;
  let direct;
  beforeAll(async () => {
    prometheus = await startPrometheus({ history });
    direct = await bodiesOf({ url: prometheus.url });
  }, 60_000);
  afterAll(() => prometheus?.stop());

  const forward = async (path: string) => (await fetch(prometheus.url + path)).text();

  it('gives each GPU its node and its job, and never the exporter for a job', () => {
    const last = direct.filter(({ reports }) => reports[0].at === START + 120);
    const summary = ({ source, node, reports }) => [
      source,
      node,
      ...reports[0].devices.map(({ holders }) => holders?.map((it) => it.pod ?? `${it.slurmJob} ${it.user}`).join()),
    ];
    expect(last.map(summary)).toEqual([
      ['prometheus', 'kube01', 'train-0'],
      ['prometheus/acme', 'node-c', '77 cy'],
      ['prometheus/gke-device-plugin', 'node-a', 'fit-0', undefined],
      ['prometheus/hami', 'node-b', 'fit-0'],
      ['prometheus/jobstats', 'slurm01', '4821 ada', '4821 ada'],
      ['prometheus/nvidia_gpu_exporter', 'desk01', undefined],
      ['prometheus/nvidia_gpu_exporter', 'kube01', undefined],
    ]);
  });

  it('names the cause of both starved jobs in a backtest, and blames nobody for a fraction', async () => {
    const causes = async (jobCpu: boolean) => {
      const config = saved('config.yaml', { sources: sourcesOf({ url: prometheus.url, jobCpu }) });
      const { messages } = JSON.parse(await backtest([], { config, period: '1h', threads: 1, json: true }));
      return Object.fromEntries(messages.map(({ job, cause }) => [job, cause]));
    };
    expect(await causes(true)).toEqual({ 'vision/train-0': 'cpu-limit', 4821: 'cpu-limit', 77: 'unknown' });
    expect(await causes(false)).toEqual({ 'vision/train-0': 'unknown', 4821: 'unknown', 77: 'unknown' });
  }, 60_000);

  it('is imported with the owners that its series name', async () => {
    const ledger = new ImportingLedger(END + DAY);
    const { prometheus: sources } = sourcesConfigSchema.parse(sourcesOf({ url: prometheus.url, cluster: 'lab' }));
    await ledger.import(prometheus.url, { from: START - HOUR, to: END + HOUR }, { sources });
    const owners = await ledger.text('top owners 7d');
    expect(owners).toContain('ada');
    expect(owners).toMatch(/\bcy\b/);
  }, 60_000);

  it('names the cause in a saved answer', async () => {
    const query = new URLSearchParams({ query: '{jobid="4821"}[1h]', time: String(END) });
    const file = saved('answer.json', JSON.parse(await forward(`/api/v1/query?${query}`)));
    expect(JSON.parse(await analyze([file], { json: true })).findings).toMatchObject([
      { rule: 'input-starvation', cause: 'cpu-limit' },
    ]);
  });

  it("is polled for jobs' CPU use, whichever of the GPUs' labels it is told to match", async () => {
    const { bodies } = runSources(sourcesOf({ url: prometheus.url, match: { cluster: 'lab', job: 'dcgm' } }), {
      scale: 1,
    });
    await eventually(() => expect(bodies).not.toEqual([]));
    expect(bodies[0].reports[0].devices[0].signals).toMatchObject({
      cpuCoresUsed: expect.closeTo(1.98),
      cpuCoresAllowed: 2,
      cpuThrottledShare: expect.closeTo(0.8),
    });
  });

  it('still gives the GPUs when the CPU series are forbidden', async () => {
    const { url } = await serve((request, response) =>
      /container_cpu|cgroup_/.test(request.url) ? refuseWith(403)(request, response) : forward(request.url),
    );
    const bodies = await bodiesOf({ url });
    expect(bodies).toHaveLength(direct.length);
    expect(JSON.stringify(bodies)).not.toContain('cpuCores');
  });

  it.each([true, false])(
    "reads the same behind Google's refusal of patterns for names (lists names: %s)",
    async (listsNames) => {
      const error =
        'invalid parameter "query": substitute queries failed: convert vector selector failed: =~ is an unsupported matchtype for the __name__ label: invalid argument';
      const server = await serve((request, response) => {
        if (decodeURIComponent(request.url).includes('__name__=~'))
          return refuseWith(400, JSON.stringify({ status: 'error', error }))(request, response);
        return !listsNames && request.url.includes('/label/')
          ? refuseWith(404)(request, response)
          : forward(request.url);
      });
      expect(await bodiesOf({ url: server.url })).toEqual(direct);
      expect(server.requests.filter(({ url }) => url.includes('__name__%3D'))).toHaveLength(1);
      expect(server.requests.length).toBeLessThan(listsNames ? 50 : 250);
    },
    60_000,
  );

  it.each(['toLowerCase', 'toUpperCase'])(
    'reads the same where Azure returns every string after %s',
    async (change) => {
      const { url } = await serve(async (request) => {
        const answer = JSON.parse(await forward(request.url));
        for (const series of answer.data.result) {
          const changed = Object.entries(series.metric).map(([name, value]) => [
            name === '__name__' ? name : name[change](),
            value[change](),
          ]);
          series.metric = Object.fromEntries(changed);
        }
        return JSON.stringify(answer);
      });
      // The case of a node's or a user's name cannot be recovered.
      const comparable = (bodies) =>
        JSON.parse(JSON.stringify(bodies).replace(/"(node|user)":"[^"]*"|GPU-S123/gi, (text) => text.toLowerCase()));
      expect(comparable(await bodiesOf({ url }))).toEqual(comparable(direct));
    },
  );
});

it("Amazon's refusal of an unsigned request names the proxy that signs", async () => {
  const { url } = await serve(refuseWith(403, '{"message":"Missing Authentication Token"}'));
  await expect(bodiesOf({ url })).rejects.toThrow(/HTTP 403: Missing Authentication Token; .*SigV4.*aws-sigv4-proxy/);
});
