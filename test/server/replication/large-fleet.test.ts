import { expect, it, onTestFinished, vi } from 'vitest';
import { prepareRankings } from '../../../src/reporting/queries/prepare-rankings.js';
import { configSchema } from '../../../src/server/config.js';
import { startService } from '../../../src/server/service.js';
import { silentLog } from '../../../src/util/log.js';
import { ManualClock } from '../../../src/util/time.js';
import { newSite, STORE_KINDS } from '../../store/stores.js';
import { steadyBody } from '../../support/service.js';

vi.mock('../../../src/reporting/queries/prepare-rankings.js', { spy: true });

const NODES = 256;
const GPUS = NODES * 8;

it.each(STORE_KINDS)('a large fleet is counted once as of each checkpoint, with the %s store', async (kind) => {
  const site = await newSite(kind);
  const clock = new ManualClock(Date.UTC(2026, 2, 2, 9) / 1000);
  const config = { ...configSchema.parse({ listen: '127.0.0.1:0' }), ...site.config };
  const [replicas, log] = [[], { ...silentLog, warn: vi.fn() }];
  vi.mocked(prepareRankings).mockClear().mockRejectedValueOnce(new Error('gone'));
  onTestFinished(() => Promise.all(replicas.map((replica) => replica.stop())));
  while (replicas.length < (kind === 'redis' ? 2 : 1)) {
    replicas.push(await startService({ config, env: site.env, clock, log, print() {} }));
  }

  async function pass(minutes: number) {
    clock.time += minutes * 60;
    const signals = { duty: 1, smActive: 0.8 };
    const post = async (_, serial: number) => {
      const job = { id: `${serial}`, user: 'user1' };
      const span = { minutes, seconds: minutes * 60, until: clock.time };
      const body = JSON.stringify(steadyBody({ node: `gpu${serial}`, job, signals, gpus: 8, ...span }));
      return (await fetch(`${replicas[0].url}/v1/reports`, { method: 'POST', body })).json();
    };
    expect(await Promise.all(Array.from({ length: NODES }, post))).toEqual(
      Array(NODES).fill({ accepted: 1, dropped: 0 }),
    );
    await replicas[0].tick();
  }

  async function expectMinutes(minutes: number) {
    for (const { url } of replicas) {
      const answer = await (await fetch(`${url}/v1/answers/top?words=7d`)).text();
      expect(answer).toContain(`Jobs held ${Math.round((GPUS * minutes) / 60).toLocaleString('en')} GPU-hours`);
    }
  }

  await pass(3);
  await expectMinutes(3);
  await pass(42);
  await expectMinutes(45);
  await pass(3);
  await expectMinutes(45);
  // By now the first minutes are sealed, and have moved into the ledger.
  await pass(42);
  await expectMinutes(90);

  // Each of the two checkpoints prepared the rankings, and the first one's failure did not stop the leader.
  expect(prepareRankings).toHaveBeenCalledTimes(2);
  expect(log.warn).toHaveBeenCalledWith('cannot prepare the rankings: gone');
});
