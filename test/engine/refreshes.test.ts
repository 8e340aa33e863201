import { expect, test } from 'vitest';
import { Findings } from '../../src/engine/findings/lifecycle.js';
import { MINUTE } from '../../src/util/time.js';

test('findings that opened together are refreshed over several minutes, and none is passed over', () => {
  const findings = new Findings();
  const rule = { id: 'idle-gpus', title: 'Idle', rank: 1, window: 600, hides: [] };
  const verdicts = [{ rule, state: 'holds', diagnose: () => ({ confidence: 'high', headline: 'is idle' }) }];
  const changedAt = (minute: number) =>
    Array.from({ length: 1000 }, (_, serial) => `job${serial}`).filter((subject) => {
      const judgement = { verdicts, now: (1000 + minute) * MINUTE, windowEnd: 0 };
      return findings.review('job', subject, () => ({ scope: 'job', subject }), judgement).length > 0;
    });
  const byMinute = Array.from({ length: 10 }, (_, minute) => changedAt(minute));
  expect(byMinute.map(({ length }) => length)).toEqual([1000, 0, 0, 0, 0, 250, 250, 250, 250, 0]);
  expect(new Set(byMinute.slice(5).flat()).size).toBe(1000);
});

test('a change is marked as a refresh only if its headline has stayed', () => {
  const findings = new Findings();
  const rule = { id: 'idle-gpus', title: 'Idle', rank: 1, window: 600, hides: [] };
  const marks = ['is idle', 'is idle', 'has stopped'].flatMap((headline, step) => {
    const verdicts = [{ rule, state: 'holds', diagnose: () => ({ confidence: 'high', headline }) }];
    const judgement = { verdicts, now: (1000 + 5 * step) * MINUTE, windowEnd: 0 };
    return findings.review('job', '1', () => ({ scope: 'job', subject: '1' }), judgement);
  });
  expect(marks.map(({ isRefresh }) => isRefresh)).toEqual([undefined, true, undefined]);
});
