import { expect, test } from 'vitest';
import { noteEvidence } from '../../../src/engine/jobs/placement.js';
import { NO_EVIDENCE } from '../../../src/engine/jobs/run.js';
import { START } from '../support.js';

const trainer = { pid: 7, user: 'user1', slurmJob: '1', startedAt: START, memoryBytes: 1e9, hints: ['vllm'] };

function evidenceAfter(...reports) {
  const deviceState = { evidence: NO_EVIDENCE };
  for (const [at, report] of reports.entries())
    noteEvidence(deviceState, { report, to: START + 15 * at, clockCorrection: 0 });
  return deviceState.evidence;
}

test.each([
  ['memory', [{ ...trainer, memoryBytes: 2e9 }]],
  ['memory, to unknown', [{ ...trainer, memoryBytes: undefined }]],
  ['PID', [{ ...trainer, pid: 8 }]],
  ['user', [{ ...trainer, user: 'user2' }]],
  ['job', [{ ...trainer, slurmJob: '2' }]],
  ['start', [{ ...trainer, startedAt: START + 5 }]],
  ['hints', [{ ...trainer, hints: undefined }]],
  ['number, up', [trainer, { ...trainer, pid: 8 }]],
  ['number, down', []],
])("a change in the processes' %s leaves nothing of the earlier report", (_, processes) => {
  const { usedBy } = evidenceAfter({ processes: [trainer] }, { processes });
  expect(usedBy).toEqual(evidenceAfter({ processes }).usedBy);
  expect(usedBy).not.toEqual(evidenceAfter({ processes: [trainer] }).usedBy);
});

test('a new holder replaces the old one, and an unchanged one is still fresh', () => {
  const heldBy = (slurmJob) => ({ holders: [{ slurmJob }] });
  expect(evidenceAfter(heldBy('1'), heldBy('2'))).toEqual({ heldBy: ['2'], heldAt: START + 15 });
  expect(evidenceAfter(heldBy('1'), heldBy('1'))).toEqual({ heldBy: ['1'], heldAt: START + 15 });
});
