import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { poll } from '../../src/util/poll.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

it('waits as long as each check asks, unless it is woken', async () => {
  const check = vi.fn().mockResolvedValueOnce(100).mockResolvedValue(5000);
  const poller = poll(check);
  await vi.advanceTimersByTimeAsync(4000);
  expect(check).toHaveBeenCalledTimes(2);
  poller.wake();
  await vi.advanceTimersByTimeAsync(10);
  expect(check).toHaveBeenCalledTimes(3);
  poller.stop();
  poller.wake();
  await vi.advanceTimersByTimeAsync(20_000);
  expect(check).toHaveBeenCalledTimes(3);
});

it.each([
  ['wake', 2],
  ['stop', 1],
])('never runs two checks at once, and heeds a %s that comes during one', async (call, checks) => {
  let finish;
  const check = vi.fn(() => new Promise((resolve) => (finish = resolve)));
  const poller = poll(check);
  await vi.advanceTimersByTimeAsync(10);
  poller[call]();
  await vi.advanceTimersByTimeAsync(10);
  expect(check).toHaveBeenCalledTimes(1);
  finish(call === 'wake' ? 5000 : 0);
  await vi.advanceTimersByTimeAsync(10);
  expect(check).toHaveBeenCalledTimes(checks);
});
