// Times the way from waste to its DM in real time, in this build and in earlier ones, side by side on one paced fleet.
// npm run bench:delay -- [--gpus 2048] [--against COMMIT,...]
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { highest, median } from '../src/util/statistics.js';
import { MINUTE } from '../src/util/time.js';
import { Agents, noCounts } from './fleet/agents.js';
import { AGENT_TOKEN, serviceConfig, serviceEnv } from './fleet/gpu-waste.js';
import { type Onset, TurningSite, WASTES } from './fleet/onsets.js';
import { directChannel, startReceivers } from './fleet/receivers.js';
import { builtProgram } from './shared/built.js';
import { freePort } from './shared/free-port.js';
import { positiveInteger } from './shared/options.js';
import { hardware, Program, scratchFolder } from './shared/processes.js';
import { builtRelease, RELEASE } from './shared/release.js';

const HISTORY_MINUTES = 40;
/** The waste begins within the history, which shortens the run. No rule can hold this soon after it. */
const HEAD_START = 5 * MINUTE;
const LONGEST_WAIT = 20 * MINUTE;
const MOST_SECONDS_LATER = MINUTE;

const { gpus, against } = new Command('bench:delay')
  .option('--gpus <count>', 'the size of the fleet, which is paced from 2,000 on', positiveInteger, 2048)
  .option('--against <commits>', 'the earlier builds', (list) => list.split(','), [RELEASE])
  .parse()
  .opts<{ gpus: number; against: string[] }>();
const earlierPrograms = against.map((commit) => builtRelease(commit));
const now = (): number => Math.floor(Date.now() / 1000);
const site = new TurningSite(gpus, now() - HEAD_START);
const root = scratchFolder();

async function postHistory(port: number, until: number): Promise<void> {
  const headers = { authorization: `Bearer ${AGENT_TOKEN}`, 'content-type': 'application/json' };
  const ends = Array.from({ length: HISTORY_MINUTES }, (_, back) => until - back * MINUTE).reverse();
  const posts = site.nodes.map(async (_, serial) => {
    const bodies = ends.map((at) => site.body('common', serial, at, MINUTE));
    const body = JSON.stringify({ ...bodies[0], reports: bodies.flatMap(({ reports }) => reports) });
    const response = await fetch(`http://127.0.0.1:${port}/v1/reports`, { method: 'POST', headers, body });
    if (!response.ok) throw new Error(`the history was refused: ${response.status} ${await response.text()}`);
  });
  await Promise.all(posts);
}

/** Starts a build and its agents. `delayOf` gives the seconds from an onset to its owner's first DM, or NaN before that. */
async function start(name: string, program: string) {
  const firstMessages = new Map<string, number>();
  const receivers = await startReceivers((channel) => firstMessages.has(channel) || firstMessages.set(channel, now()));
  const [port, folder] = [await freePort(), mkdtempSync(join(root, 'service-'))];
  const configFile = join(folder, 'gpu-waste.yaml');
  writeFileSync(configFile, JSON.stringify(serviceConfig(folder, port, await freePort())));
  const service = new Program([process.execPath, program, 'serve', '--config', configFile], serviceEnv(receivers));
  await service.until((output) => /listening on/.test(output));
  const reportedUntil = now() - (now() % MINUTE);
  await postHistory(port, reportedUntil);
  const counts = noCounts();
  const agents = new Agents(site, { name, port, token: AGENT_TOKEN, feed: 'common', reportedUntil }, counts);
  const delayOf = ({ owner, at }: Onset): number => (firstMessages.get(directChannel(owner)) ?? Number.NaN) - at;
  return { name, agents, counts, delayOf };
}

const current = await start('this build', builtProgram);
const builds = [current];
for (const [at, program] of earlierPrograms.entries()) builds.push(await start(against[at] as string, program));

const areAllTold = (): boolean => builds.every(({ delayOf }) => site.onsets.every((onset) => delayOf(onset) >= 0));
console.error(`waiting for ${site.onsets.length} DMs from each build, which takes about 10 minutes`);
for (const deadline = now() + LONGEST_WAIT; !areAllTold() && now() < deadline; ) await sleep(1000);

const rows = WASTES.flatMap((waste) => {
  const onsets = site.onsets.filter((onset) => onset.waste === waste);
  return builds.map(({ name, delayOf }) => ({
    waste,
    build: name,
    told: `${onsets.filter((onset) => delayOf(onset) >= 0).length}/${onsets.length}`,
    'median s': median(onsets.map(delayOf)),
    'longest s': highest(onsets.map(delayOf)),
    'this build is later by at most': highest(onsets.map((onset) => current.delayOf(onset) - delayOf(onset))),
  }));
});
console.log(
  `${gpus} GPUs; ${current.agents.slowlyPaced} of ${site.nodes.length} nodes post once a minute; ${hardware()}`,
);
console.table(rows);
const problems = [
  !areAllTold() && 'a DM did not come, or came before its waste',
  builds.some(({ counts }) => counts.failed > 0) && 'a build refused a report',
  rows.some((row) => row['this build is later by at most'] > MOST_SECONDS_LATER) && 'a DM came over a minute later',
].filter(Boolean);
for (const problem of problems) console.error(`bench:delay: ${problem}`);
process.exit(problems.length > 0 ? 1 : 0);
