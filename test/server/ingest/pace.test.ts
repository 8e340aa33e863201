import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { compactBytes } from '../../../bench/shared/compact.js';
import { watches, watchKey } from '../../../src/alerting/watch/watches.js';
import { Core } from '../../../src/engine/core.js';
import { loadEvaluator } from '../../../src/inputs/rule-files/load.js';
import { configSchema } from '../../../src/server/config.js';
import { eventIn, postedEntry } from '../../../src/server/ingest/log-entry.js';
import { Pacer } from '../../../src/server/ingest/pacer.js';
import { startService } from '../../../src/server/service.js';
import { MemoryRecords } from '../../../src/store/memory-records.js';
import { silentLog } from '../../../src/util/log.js';
import { ManualClock } from '../../../src/util/time.js';
import { newSite, STORE_KINDS } from '../../store/stores.js';
import { tempFolder } from '../../support/program.js';
import { steadyBody } from '../../support/service.js';

const START = Date.UTC(2026, 2, 2, 9) / 1000;
const BUSY = { duty: 1, smActive: 0.8, memoryUsedBytes: 6e10, memoryTotalBytes: 8.5e10 };
const IDLE = { ...BUSY, duty: 0, smActive: 0 };
const TOKEN = 'a-token-for-this-test-alone';
const AGENT = { cluster: 'default', source: 'agent', accepts: ['pace', 'compact'] };

/** Posts go to the last replica, which with Redis is a follower. */
async function startSite(kind: string, settings = {}) {
  const site = await newSite(kind);
  const clock = new ManualClock(START);
  const config = { ...configSchema.parse({ listen: '127.0.0.1:0', ...settings }), ...site.config };
  const replicas = [];
  onTestFinished(() => Promise.all(replicas.map((replica) => replica.stop())));
  while (replicas.length < (kind === 'redis' ? 2 : 1))
    replicas.push(await startService({ config, env: site.env, clock, log: silentLog, print() {} }));

  const bodyOf = (serial: number, { signals = BUSY, minutes = 1, seconds = 15 } = {}) => ({
    ...steadyBody({
      node: `gpu${serial}`,
      job: { id: `${serial}`, user: 'user1' },
      gpus: 8,
      until: clock.time,
      ...{ signals, minutes, seconds },
    }),
    ...AGENT,
  });
  async function post(body) {
    const request =
      body instanceof Uint8Array
        ? { body, headers: { 'content-type': 'application/msgpack', authorization: `Bearer ${TOKEN}` } }
        : { body: JSON.stringify(body) };
    return (await fetch(`${replicas.at(-1).url}/v1/reports`, { method: 'POST', ...request })).json();
  }
  const get = async (path: string) => (await fetch(replicas[0].url + path)).json();
  return { clock, leader: replicas[0], bodyOf, post, get };
}

describe.each(STORE_KINDS)('with the %s store', (kind) => {
  it('a small site is offered the compact body and no pace, and other senders get the plain receipt', async () => {
    const { leader, bodyOf, post, get } = await startSite(kind);
    expect(await post({ ...bodyOf(1), accepts: undefined })).toEqual({ accepted: 4, dropped: 0 });
    expect(await post(bodyOf(1))).toEqual({ accepted: 4, dropped: 0, compact: true });
    expect(await post(compactBytes(bodyOf(2, { signals: IDLE, minutes: 40 })))).toEqual({
      accepted: 160,
      dropped: 0,
      compact: true,
    });
    await leader.tick();
    expect((await get('/v1/jobs')).jobs).toMatchObject([
      { id: '2', gpus: 8, findings: [{ rule: 'idle-gpus' }] },
      { id: '1', findings: [] },
    ]);
  });

  it('a compact body names no owner that its token may not, by name or by uid', async () => {
    const tokenFile = join(tempFolder(), 'token');
    writeFileSync(tokenFile, TOKEN);
    const { leader, bodyOf, post, get } = await startSite(kind, { agentTokens: [{ tokenFile, users: ['user2'] }] });
    const byUid = bodyOf(2);
    for (const report of byUid.reports)
      report.devices = [{ index: 0, signals: BUSY, processes: [{ pid: 7, uid: 1001 }] }];
    for (const body of [bodyOf(1), byUid]) expect(await post(compactBytes(body))).toMatchObject({ accepted: 4 });
    await leader.tick();
    expect((await get('/v1/jobs')).jobs.map(({ user }) => user)).toEqual([null, null]);
  });

  it('a large fleet posts once a minute, but for the nodes of jobs with a finding or a watch', async () => {
    const { clock, leader, bodyOf, post } = await startSite(kind);
    const watch = { person: 'U1', since: START, job: { cluster: 'default', id: '2', user: 'user1' } };
    await leader.messaging.alerting.records.commit([watches.put(watchKey(watch), watch)]);
    const serials = [...Array(256).keys()];
    const history = (serial: number) =>
      bodyOf(serial, { signals: serial === 1 ? IDLE : BUSY, minutes: 40, seconds: 60 });
    await Promise.all(serials.map((serial) => post(compactBytes(history(serial)))));
    await leader.tick();
    await leader.tick();

    clock.time += 15;
    const paces = (await Promise.all(serials.map((serial) => post({ ...bodyOf(serial), reports: [] })))).map(
      ({ pace }) => pace,
    );
    expect(serials.filter((serial) => paces[serial].every !== 60)).toEqual([1, 2]);
    expect(paces[1].every).toBe(15);
    // Every post of a minute has come before the minute is judged, at 20 seconds past.
    expect(new Set(paces.map(({ offset }) => offset))).toEqual(
      new Set(kind === 'redis' ? [0.5, 2.833, 5.167, 7.5, 9.833, 12.167] : [0.5, 7.5]),
    );
    expect(await post({ ...bodyOf(3), accepts: ['profile'] })).toEqual({ accepted: 4, dropped: 0 });
  }, 30_000);
});

it('a paced node is not silent between its posts, even to a rule that allows only a minute', async () => {
  const file = join(tempFolder(), 'impatient.yaml');
  writeFileSync(file, 'overrides:\n  - { rule: node-silent, params: { silence: 1m } }\n');
  const core = new Core(loadEvaluator([file]));
  for (let serial = 0; serial < 256; serial++) {
    const body = steadyBody({ node: `gpu${serial}`, signals: BUSY, gpus: 8, minutes: 1, until: START });
    core.apply({
      kind: 'reports',
      receivedAt: START,
      body: { ...body, ...AGENT, accepts: serial === 0 ? [] : ['pace'] },
    });
  }
  const silentAt = async (now: number) => (await core.tick(now)).filter(({ kind }) => kind === 'opened').length;
  expect([await silentAt(START + 70), await silentAt(START + 150)]).toEqual([1, 255]);
});

it('nothing is offered until a leader of this release has stored a plan', async () => {
  const pacer = new Pacer(new MemoryRecords(), new ManualClock(START));
  expect([await pacer.takesCompact(), await pacer.termsFor({ ...AGENT, node: 'gpu1' })]).toEqual([false, {}]);
});

it("a logged body is read back with its time of arrival and its token's tie", () => {
  const bytes = compactBytes({ ...steadyBody({ minutes: 1, until: START }), ...AGENT });
  const tie = { token: 'abc', toNode: true };
  expect(eventIn(postedEntry(START + 1, bytes, tie))).toMatchObject({
    receivedAt: START + 1,
    body: { tie, reports: [{ at: START, seconds: 60 }] },
  });
  expect(eventIn(postedEntry(START + 1, bytes, undefined)).body.tie).toBeUndefined();
});
