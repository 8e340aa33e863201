import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { prometheusSourceSchema } from '../../../src/inputs/config.js';
import { PrometheusClient } from '../../../src/inputs/prometheus/client.js';
import type { Matcher } from '../../../src/inputs/prometheus/selector.js';
import { Random } from '../../../src/offline/simulator/random.js';
import { lacksPrograms } from '../../support/availability.js';
import { startPrometheus } from '../../support/prometheus.js';
import { serve } from '../running.js';

const START = Math.floor(Date.now() / 7_200_000 - 8) * 7200;
const END = START + 6 * 3600;
const EVERYTHING: Matcher[] = [['__name__', '=~', 'steady|noisy|odd']];
const ODD = [0, -0.5, 1, 1e-300, 1e300, 2 ** 53, 'NaN', '+Inf', 0.1, 0.1, 5e-324];

// The gaps change by amounts of every width that a chunk has, and the series span several chunks and blocks.
const random = new Random(1);
const GAPS = [15, 15, 15, 15.001, 14.999, 23.192, 6.809, 70, 400];
const history = [];
for (let step = 0, time = START; time < END; time += step === 40 ? 1500 : random.pick(GAPS), step++) {
  const values = { steady: 7, noisy: random.next() * 700, odd: random.pick(ODD) };
  const lines = Object.entries(values).map(([name, value]) => `${name}{gpu="${step >> 8}",node="nœud"} ${value}\n`);
  history.push([Number(time.toFixed(3)), lines.join('')]);
}

function clientOf(url) {
  const client = new PrometheusClient(prometheusSourceSchema.parse({ url }), {});
  onTestFinished(() => client.http.close());
  return client;
}

async function chunkReader(url, match = {}) {
  const client = clientOf(url);
  await client.preferChunks(match);
  return client;
}

describe.skipIf(lacksPrograms('prometheus', 'promtool'))('remote read from a real Prometheus', () => {
  let server;
  beforeAll(async () => {
    const flags = ['--storage.remote.read-max-bytes-in-frame=500'];
    server = await startPrometheus({ history, flags, config: { global: { external_labels: { team: 'platform' } } } });
    return server.stop;
  });

  /** Passes requests on to the server, and lets `amend` change the answers. */
  const behindProxy = (amend) =>
    serve(async (request, response) => {
      const body = request.method === 'POST' ? Buffer.concat(await request.toArray()) : undefined;
      const answer = await fetch(server.url + request.url, { method: request.method, body });
      response.setHeader('content-type', answer.headers.get('content-type'));
      response.end(amend(request.url, Buffer.from(await answer.arrayBuffer())));
    });

  it.each<[Matcher[], number, number]>([
    [EVERYTHING, START - 1, END],
    [EVERYTHING, START + 4000.25, START + 9000.5],
    [[...EVERYTHING, ['gpu', '!~', '0|7'], ['node', '=', 'nœud'], ['__name__', '!=', 'odd']], START, END],
  ])('gives what a query gives, without the external labels (%#)', async (matchers, from, to) => {
    const client = await chunkReader(server.url);
    const queried = await clientOf(server.url).samples(matchers, from, to);
    expect(queried.series.length).toBeGreaterThan(1);
    expect(await client.samples(matchers, from, to)).toEqual(queried);
    expect(client.readsChunks).toBe(true);
  });

  /** Reads the history an hour at a time, each time with leave to fetch three. Gives the number of remote reads. */
  async function readsOfHours(isCutShort = (_read) => false) {
    let reads = 0;
    const proxy = await behindProxy((path, body) =>
      path.endsWith('/read') && isCutShort(++reads) ? body.subarray(0, -9) : body,
    );
    const [client, querying] = [await chunkReader(proxy.url), clientOf(server.url)];
    for (let from = START; from < END; from += 3600) {
      for (const matchers of [EVERYTHING, [['__name__', '=', 'noisy']] as Matcher[]]) {
        const queried = await querying.samples(matchers, from, from + 3600);
        expect(await client.samples(matchers, from, from + 3600, from + 3 * 3600)).toEqual(queried);
      }
    }
    expect(client.readsChunks).toBe(true);
    return reads;
  }

  it('fetches the chunks of later reads with those of the first', async () => {
    expect(await readsOfHours()).toBe(4);
  });

  it('fetches for one read at a time once a longer answer has failed', async () => {
    expect(await readsOfHours((read) => read === 1)).toBe(13);
  });

  it('fetches again for a read that begins before what it has kept', async () => {
    const client = await chunkReader(server.url);
    await client.samples(EVERYTHING, START + 9000, START + 10_000, END);
    expect(await client.samples(EVERYTHING, START, START + 10_000)).toEqual(
      await clientOf(server.url).samples(EVERYTHING, START, START + 10_000),
    );
  });

  it('gives way to queries when its answer is cut short', async () => {
    const proxy = await behindProxy((path, body) => (path.endsWith('/read') ? body.subarray(0, -9) : body));
    const client = await chunkReader(proxy.url);
    expect(client.readsChunks).toBe(true);
    expect(await client.samples(EVERYTHING, START, END)).toEqual(
      await clientOf(server.url).samples(EVERYTHING, START, END),
    );
    expect(client.readsChunks).toBe(false);
  });

  it.each([
    ['reads from other servers, whose failures it would hide', 'global: {}\nremote_read: [{ url: x }]', {}],
    ['has an external label that its series have too', 'global: { external_labels: { gpu: "0" } }', {}],
    ['is to be matched by an external label', 'global: { external_labels: { site: a } }', { site: 'a' }],
    ['shows no config', '', {}],
  ])('is not used with a server that %s', async (_, yaml, match) => {
    const proxy = await behindProxy((path, body) =>
      path.includes('/config') ? JSON.stringify({ data: { yaml } }) : body,
    );
    expect((await chunkReader(proxy.url, match)).readsChunks).toBe(false);
  });
});
