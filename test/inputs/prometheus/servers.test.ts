import { describe, expect, it, onTestFinished } from 'vitest';
import { prometheusSourceSchema } from '../../../src/inputs/config.js';
import { readHistory } from '../../../src/inputs/prometheus/history.js';
import { lacksPrograms } from '../../support/availability.js';
import { dcgmLines, eventually, startPrometheus, startVictoriaMetrics } from '../../support/prometheus.js';
import { refuseWith, runSources, serve } from '../running.js';

const START = Math.floor(Date.now() / 7_200_000 - 4) * 7200;
const FIELDS = { DEV_GPU_UTIL: 50, DEV_FB_USED: 1, DEV_FB_FREE: 3, PROF_SM_ACTIVE: 0.25, DEV_GPU_TEMP: 60 };
const SIGNALS = { duty: 0.5, memoryUsedBytes: 2 ** 20, memoryTotalBytes: 4 * 2 ** 20, smActive: 0.25 };

// Twenty minutes of two nodes. Halfway, the jobs change and gpu02's exporter dies, with no staleness marker.
const SCRAPES = Array.from({ length: 40 }, (_, step) =>
  (step < 20 ? ['gpu01', 'gpu02'] : ['gpu01']).map((node, place) => ({
    at: START + step * 30 + place * 7,
    node,
    job: step < 20 ? '1' : '2',
  })),
).flat();
const history = SCRAPES.map(({ at, node, job }) => [
  at,
  [0, 1, 8, 9]
    .map((gpu) => dcgmLines(node, gpu, FIELDS, { hpc_job: job, site: `site "${node}"`.replaceAll('"', '\\"') }))
    .join(''),
]);

async function historyOf(source, options = {}) {
  const bodies = [];
  const range = { from: START, to: START + 3600, env: {}, ...options };
  for await (const batch of readHistory(prometheusSourceSchema.parse(source), range)) bodies.push(...batch);
  return bodies;
}

const expected = (scrapes) =>
  scrapes.map(({ at, node, job }) => {
    const device = expect.objectContaining({ signals: SIGNALS, holders: [{ slurmJob: job }] });
    const reports = [{ at, seconds: 30, devices: [device, device, device, device] }];
    return { version: 1, cluster: 'default', source: 'prometheus', node, reports };
  });

async function started(starting) {
  const server = await starting;
  onTestFinished(server.stop);
  return server;
}

describe.skipIf(lacksPrograms('prometheus', 'promtool'))('a real Prometheus', () => {
  it('gives every scrape once and in order, and nothing after a series ends', async () => {
    const { url } = await started(startPrometheus({ history }));
    const shares = [];
    expect(await historyOf({ url }, { onProgress: (share) => shares.push(share) })).toEqual(expected(SCRAPES));
    expect(shares).toEqual(shares.toSorted());
    expect(shares.at(-1)).toBe(1);
    expect(await historyOf({ url: `${url}/api/v1/`, match: { site: 'site "gpu02"' } })).toEqual(
      expected(SCRAPES.filter(({ node }) => node === 'gpu02')),
    );
  });

  it.each([100, 12])('is asked for less when it allows %i samples a query', async (limit) => {
    const { url } = await started(startPrometheus({ history, flags: [`--query.max-samples=${limit}`] }));
    expect(await historyOf({ url, remoteRead: false }, { to: START + 290 })).toEqual(expected(SCRAPES.slice(0, 20)));
  });

  it('is quoted when no query is small enough', async () => {
    const { url } = await started(startPrometheus({ history, flags: ['--query.max-samples=1'] }));
    await expect(historyOf({ url })).rejects.toThrow(/^Prometheus at 127.0.0.1:\d+: HTTP 422: .*too many samples/);
  });
});

describe.skipIf(lacksPrograms('victoria-metrics'))('a real VictoriaMetrics', () => {
  it.each([1000, 6])('gives the same history when it allows %i series a query', async (limit) => {
    const flags = [`-search.maxUniqueTimeseries=${limit}`, `-search.maxExportSeries=${limit}`];
    const { url } = await started(startVictoriaMetrics({ history, flags }));
    await eventually(async () => expect(await historyOf({ url }, { to: START + 1200 })).toEqual(expected(SCRAPES)));
  });
});

describe('a failing server', () => {
  const answerWith = (result) => JSON.stringify({ status: 'success', data: { resultType: 'matrix', result } });

  it.each([
    [refuseWith(401), 'HTTP 401; check tokenFile'],
    [refuseWith(404), 'HTTP 404; check the path'],
    [() => '<html>Grafana</html>', 'the answer is not from a query API; check the url'],
  ])('gets one line (%#)', async (answer, message) => {
    const server = await serve(answer);
    await expect(historyOf({ url: server.url })).rejects.toThrow(message);
    expect(server.requests).toHaveLength(1);
  });

  it('is asked again after a passing failure, with the token and the tenant', async () => {
    const server = await serve((...call) => (server.requests.length === 1 ? refuseWith(429)(...call) : answerWith([])));
    const source = { url: `${server.url}/prometheus`, headers: { 'X-Scope-OrgID': 'lab' } };
    expect(await historyOf(source, { env: { GPU_WASTE_PROMETHEUS_TOKEN: 'secret' } })).toEqual([]);
    expect(server.requests[1]).toMatchObject({
      url: expect.stringMatching(/^\/prometheus\/api\/v1\/query\?/),
      headers: { authorization: 'Bearer secret', 'x-scope-orgid': 'lab' },
    });
  });

  it('is told to operators, and caught up with afterwards', async () => {
    const metric = { __name__: 'DCGM_FI_DEV_GPU_UTIL', gpu: '0', Hostname: 'gpu01' };
    const times = [];
    let down = false;
    const server = await serve((request, response) => {
      if (down) return refuseWith(503)(request, response);
      const query = new URL(request.url, server.url).searchParams;
      const [to, span] = [Number(query.get('time')), Number(/\[(\d+)s\]$/.exec(query.get('query'))[1])];
      const values = times.filter((time) => time <= to && time >= to - span).map((time) => [time, '50']);
      return answerWith(values.length > 0 ? ['junk', { metric, values }] : []);
    });
    const sources = runSources({ prometheus: [{ url: server.url }] }, { scale: 60 });
    await eventually(() => expect(sources.problems().join()).toContain('no new GPU series'));
    down = true;
    const outageStart = Math.ceil(Date.now() / 1000);
    times.push(...[0, 0.5, 1, 1.5].map((offset) => outageStart + offset));
    await eventually(() => {
      expect(sources.problems().join()).toContain('HTTP 503');
      expect(Date.now() / 1000).toBeGreaterThan(outageStart + 3);
    });
    down = false;
    await eventually(() => expect(sources.bodies.map(({ reports }) => reports[0].at)).toEqual(times));
  });
});
