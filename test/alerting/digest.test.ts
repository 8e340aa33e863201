import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { disputes } from '../../src/alerting/feedback/feedback.js';
import { DAY, HOUR, WEEK } from '../../src/util/time.js';
import { MONDAY_NOON } from './fleet.js';
import { RecordingRig } from './rig.js';

// Over weeks of fake time the mailbox would be polled millions of times, and each tick reads it anyway.
vi.mock('../../src/store/watch-table.js', () => ({ watchTable: () => () => {} }));

beforeEach(() => vi.useFakeTimers({ now: MONDAY_NOON * 1000, toFake: ['Date', 'setTimeout', 'clearTimeout'] }));
afterEach(() => vi.useRealTimers());

/** A rig whose clock keeps pace with the wall's, unless `scale` says otherwise. */
function openRig(notify = {}, scale = 1) {
  const rig = Object.assign(new RecordingRig(), { notify });
  rig.clock.scale = scale;
  return rig.takeOver();
}

const digests = (rig) => rig.to('CONCALL').filter(({ content }) => content.kind === 'answer');
const digestTimes = (rig) => digests(rig).map(({ at }) => new Date(at * 1000).toISOString().slice(0, 16));

/** node-cron follows the wall clock, so that is moved together with the rig's. */
async function pass(rig, seconds: number) {
  for (let passed = 0; passed < seconds; passed += HOUR) {
    await vi.advanceTimersByTimeAsync(HOUR * 1000);
    await rig.tick(HOUR);
  }
}

/** Sets both clocks without running any timer. */
function setClock(rig, bySeconds: number) {
  rig.clock.time += bySeconds;
  vi.setSystemTime(rig.clock.time * 1000);
}

test('goes once a week in the local zone, with the precision of each rule', async () => {
  const rig = await openRig({ digest: '0 9 * * 2', timeZone: 'America/New_York' });
  for (const id of ['1', '2']) rig.fleet.waste(id);
  await rig.tick(0);
  await rig.records.commit([disputes.put(rig.sent[0].content.groupId, { at: rig.clock.now(), rule: 'idle-gpus' })]);
  await pass(rig, WEEK + 2 * DAY);
  // New York's clocks go forward between the two.
  expect(digestTimes(rig)).toEqual(['2026-03-03T14:00', '2026-03-10T13:00']);
  expect(digests(rig)[0].text).toMatch(/idle-gpus +2 +1 +50%/);
});

test.each([
  ['goes once when the service was down across its hour', 5 * HOUR, 1],
  ['goes once when the service was down across two of its hours', 8 * DAY, 1],
  ['is left out when it would be days late', 5 * DAY, 0],
])('%s', async (_, downFor, count) => {
  const rig = await openRig({ digest: '0 13 * * 1' });
  await rig.tick(0);
  await rig.leading.stop();
  setClock(rig, downFor);
  await rig.takeOver();
  await rig.tick(0);
  await rig.restart();
  await pass(rig, 2 * HOUR);
  expect(digests(rig)).toHaveLength(count);
});

test('goes once when the leader stops between the timer and the next evaluation', async () => {
  const rig = await openRig({ digest: '0 13 * * 1' });
  await rig.tick(0);
  await vi.advanceTimersByTimeAsync(HOUR * 1000);
  rig.clock.time += HOUR;
  await rig.restart();
  await pass(rig, 2 * HOUR);
  expect(digests(rig)).toHaveLength(1);
});

test.each([false, true])('goes once when the clock is set back across its hour (restarted: %s)', async (restarts) => {
  const rig = await openRig({ digest: '0 13 * * 1' });
  await pass(rig, 2 * HOUR);
  setClock(rig, -3 * HOUR);
  if (restarts) await rig.restart();
  await pass(rig, 5 * HOUR);
  expect(digests(rig)).toHaveLength(1);
});

test('goes once in the night when daylight saving repeats its hour', async () => {
  const rig = await openRig();
  setClock(rig, Date.UTC(2026, 10, 1, 3) / 1000 - MONDAY_NOON);
  await Object.assign(rig, { notify: { digest: '30 1 * * 0', timeZone: 'America/New_York' } }).restart();
  for (let hour = 0; hour < 6; hour++) {
    await pass(rig, HOUR);
    await rig.restart();
  }
  expect(digests(rig)).toHaveLength(1);
});

test('a new schedule sends nothing for the days before it was set', async () => {
  const rig = await openRig({ digest: '0 9 * * 1' });
  await pass(rig, 2 * DAY);
  await Object.assign(rig, { notify: { digest: '0 9 * * 2' } }).restart();
  await pass(rig, HOUR);
  expect(digests(rig)).toEqual([]);
});

test('follows a clock that timeScale speeds up', async () => {
  const rig = await openRig({ digest: '0 13 * * *' }, 60);
  await rig.pass(2 * DAY, HOUR);
  expect(digestTimes(rig)).toEqual(['2026-03-02T13:00', '2026-03-03T13:00']);
});
