// The whole path on one GPU: a job, the agent, the service, a profile, and the DM in a stand-in for Slack.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { userInfo } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { HEALTHY, isPlanted, PLANTED, type Program, pathOf } from '../profiles/programs.js';
import { startProcess } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { eventually, startServiceProcess } from '../support/service.js';
import { startSlack } from '../support/slack.js';

/** Reports come every second, so the rules see them as they would see the usual ones of 15 s. */
const TIME_SCALE = 15;
const TOKENS = {
  GPU_WASTE_AGENT_TOKEN: 'an-agent-token-for-this-test',
  GPU_WASTE_API_TOKEN: 'an-api-token-for-this-test',
};
const healthy = HEALTHY.find(({ name }) => name === 'healthy_workers');
const starved = PLANTED.find(({ name }) => name === 'decode_in_workers');

const millisecondsOf = (scaledMinutes: number) => (scaledMinutes * 60_000) / TIME_SCALE;

/** Runs the program as the Slurm job `id` until `meanwhile` is done. */
async function asJob(id: string, program: Program, { python, env }, meanwhile) {
  const job = spawn(python, [pathOf(program)], {
    env: { ...env, SLURM_JOB_ID: id, RUN_SECONDS: '600' },
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const exited = once(job, 'exit');
  const end = () => job.exitCode === null && job.signalCode === null && process.kill(-job.pid, 'SIGKILL');
  process.once('exit', end);
  try {
    return await meanwhile();
  } finally {
    end();
    process.off('exit', end);
    await exited;
  }
}

/** Gives what went wrong, and the messages and jobs as the service had them. */
export async function throughService(launch: { python: string; env: NodeJS.ProcessEnv }) {
  const account = userInfo().username;
  const slack = await startSlack({ users: [account] });
  const dmsAbout = async (id: string) => (await slack.dms(account)).filter(({ text }) => text.includes(`Job ${id}`));
  const dmAbout = (id: string, pattern: RegExp, scaledMinutes: number) =>
    eventually(
      async () => (await dmsAbout(id)).find(({ text }) => pattern.test(text)),
      millisecondsOf(scaledMinutes),
      500,
    ).catch(() => undefined);
  try {
    const service = await startServiceProcess({
      env: { ...TOKENS, ...slack.env },
      config: { ...slack.config, timeScale: TIME_SCALE, profiling: 'auto' },
    });
    const options = ['--server', service.url, '--report-interval', '1s', '--profiling'];
    startProcess('gpu-waste-agent', options, { ...launch.env, ...TOKENS });

    const line = /(\S+\.py):(\d+)/;
    const [told, jobs] = await asJob('4821', starved, launch, async () => [
      await dmAbout('4821', line, 45),
      await service.jobs(),
    ]);
    const [, file, number] = line.exec(told?.text ?? '') ?? [];
    jobs.push(
      ...(await asJob('4822', healthy, launch, async () => {
        await sleep(millisecondsOf(30));
        return service.jobs();
      })),
    );
    const problems = [
      !told && 'the starved job got no DM with a line',
      told && !isPlanted(starved, { file, line: Number(number) }) && `the DM blamed ${file}:${number}`,
      told && !/input pipeline/.test(told.text) && 'the DM did not name the input pipeline',
      told && !(await dmAbout('4821', /Ended\./, 5)) && 'the DM was not edited when its job ended',
      !jobs.some(({ id }) => id === '4822') && 'the healthy job was not seen',
      (await dmsAbout('4822')).length > 0 && 'the healthy job got a DM',
    ].filter(Boolean);
    const messages = [told, ...(await slack.dms(account))].map((message) => message?.text);
    return { problems, record: { messages, jobs, log: service.logged } };
  } finally {
    await cleanUp();
  }
}
