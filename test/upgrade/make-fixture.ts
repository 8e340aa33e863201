import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compactBytes } from '../../bench/shared/compact.js';
import { KINDS } from '../../bench/shared/kinds/all.js';
import { COMPACT_TYPE } from '../../src/engine/telemetry/compact-body.js';
import { SimulatedCluster } from '../../src/offline/simulator/cluster.js';
import { CURRENT_FORMAT } from '../../src/store/format.js';
import { factsOf, startSite } from './site.js';

// `npx tsx test/upgrade/make-fixture.ts` writes format-N.backup and format-N.json for the current format, from a
// simulated cluster.
// Run it when the format gains a number. The files of a released format are never made again: they are the promise.
// The token in the JSON file opens nothing but a store restored from this backup.

const START = Date.UTC(2026, 0, 5, 9) / 1000;
/** Three minutes past a checkpoint, so that the backup has both a snapshot and a log. */
const MINUTES = 153;

const folder = mkdtempSync(join(tmpdir(), 'gpu-waste-'));
const site = await startSite({ dataDir: join(folder, 'data'), now: START });
const { service, clock } = site;

const job = (id, kind, gpus, minutes) => ({
  id,
  kind,
  gpus,
  user: `user${id}`,
  team: 'team1',
  submittedAt: START,
  seconds: minutes * 60,
});
const cluster = new SimulatedCluster({
  kinds: KINDS,
  start: START,
  reportSeconds: 30,
  partitions: [{ nodes: 2, gpusPerNode: 4 }],
  jobs: [
    job('1', 'never-started', 1, 45),
    job('2', 'tiny-kernels', 1, 130),
    job('3', 'tuned-training', 2, 600),
    job('4', 'never-started', 2, 600),
    job('5', 'starved-of-cores', 2, 600),
    job('6', 'tuned-training', 8, 600),
  ],
});

const [, token] = /GPU_WASTE_TOKEN=(\S+)/.exec(await service.messaging.command('user3', 'token'));

/** One node posts compact bodies, so that the log has both kinds of entry. */
async function send(body) {
  if (body.node !== cluster.nodes[0].name) return service.submit(body);
  const request = { method: 'POST', headers: { 'content-type': COMPACT_TYPE }, body: compactBytes(body) };
  const answer = await (await fetch(`${service.url}/v1/reports`, request)).json();
  if (answer.error) throw new Error(answer.error);
}

while (cluster.now < START + MINUTES * 60) {
  const events = cluster.step();
  clock.time = cluster.now;
  await Promise.all(events.map(({ body, schedule }) => (body ? send(body) : service.submitSchedule(schedule))));
  if (cluster.now > START + 600) await site.postProgress(token, { job: '3', steps: cluster.now - START });
  await service.tick();
  if (cluster.now === START + 3600) await service.messaging.command('user4', 'snooze 4 7d');
}

const file = (ending) => fileURLToPath(new URL(`format-${CURRENT_FORMAT}.${ending}`, import.meta.url));
const told = [...new Set(site.printed.flatMap((text) => /DM to (\w+)/.exec(text)?.[1] ?? []))].sort().join();
writeFileSync(
  file('json'),
  `${JSON.stringify({ now: clock.time, token, told, facts: await factsOf(site) }, null, 2)}\n`,
);

// Stopping the service would write a snapshot and empty the log, so the backup is taken by a second process first.
const program = fileURLToPath(new URL('../../src/cli/main.ts', import.meta.url));
const command = ['--import', import.meta.resolve('tsx'), program, 'backup', file('backup')];
execFileSync(process.execPath, command, { cwd: folder, env: {}, stdio: 'inherit' });
await service.stop();
rmSync(folder, { recursive: true });
