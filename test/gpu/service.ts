// The whole path on one GPU: a job, the agent, the service, and the DM in a stand-in for Slack.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { userInfo } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { HEALTHY, isPlanted, PLANTED, pathOf } from '../profiles/programs.js';
import { startProcess } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { projectFile } from '../support/program.js';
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

type Launch = { python: string; env: NodeJS.ProcessEnv };

/** Runs Python as the Slurm job `id` until `meanwhile` is done. */
async function asJob(id: string, args: string[], { python, env }: Launch, meanwhile) {
  const job = spawn(python, args, {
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

async function startSite({ env }: Launch) {
  const account = userInfo().username;
  const slack = await startSlack({ users: [account] });
  const service = await startServiceProcess({
    env: { ...TOKENS, ...slack.env },
    config: { ...slack.config, timeScale: TIME_SCALE, profiling: 'auto' },
  });
  const options = ['--server', service.url, '--report-interval', '1s', '--profiling'];
  startProcess('gpu-waste-agent', options, { ...env, ...TOKENS });
  const dmsAbout = async (id: string) => (await slack.dms(account)).filter(({ text }) => text.includes(`Job ${id}`));
  return {
    service,
    dmsAbout,
    command: async (words: string) => (await slack.command(account, words)).text,
    dmAbout: (id: string, pattern: RegExp, scaledMinutes: number) =>
      eventually(
        async () => (await dmsAbout(id)).find(({ text }) => pattern.test(text)),
        millisecondsOf(scaledMinutes),
        500,
      ).catch(() => undefined),
  };
}

/** Runs a healthy job for longer than the rules take to judge it. Gives what went wrong, and what the bot says of it. */
async function leftAlone(id: string, args: string[], launch: Launch, { service, command, dmsAbout }) {
  const [jobs, answer] = await asJob(id, args, launch, async () => {
    await sleep(millisecondsOf(30));
    return [await service.jobs(), await command(`job ${id}`)];
  });
  const dms = (await dmsAbout(id)).map(({ text }) => `the healthy job got a DM: ${text}`);
  return { answer, problems: [!jobs.some((job) => job.id === id) && 'the healthy job was not seen', ...dms] };
}

async function withProfile(launch: Launch, site) {
  const line = /(\S+\.py):(\d+)/;
  const told = await asJob('4821', [pathOf(starved)], launch, () => site.dmAbout('4821', line, 45));
  const [, file, number] = line.exec(told?.text ?? '') ?? [];
  const after = await leftAlone('4822', [pathOf(healthy)], launch, site);
  const problems = [
    !told && 'the starved job got no DM with a line',
    told && !isPlanted(starved, { file, line: Number(number) }) && `the DM blamed ${file}:${number}`,
    told && !/input pipeline/.test(told.text) && 'the DM did not name the input pipeline',
    told && !(await site.dmAbout('4821', /Ended\./, 5)) && 'the DM was not edited when its job ended',
    ...after.problems,
  ];
  return { problems, messages: [told?.text, after.answer] };
}

/** A trainer pads to the longest length that its model takes, and is then run with the fix. */
async function withProgress({ python, env }: Launch, site) {
  const [token] = /gwp_[\w-]+/.exec(await site.command('token'));
  const reporting = { GPU_WASTE_URL: site.service.url, GPU_WASTE_TOKEN: token, GPU_WASTE_EVERY: '2' };
  const launch = { python, env: { ...env, ...reporting, PYTHONPATH: projectFile('python') } };
  const script = projectFile('test/gpu/workloads/padded.py');
  const told = await asJob('4823', [script, 'max_length'], launch, () => site.dmAbout('4823', /padding/, 35));
  const after = await leftAlone('4824', [script, 'longest'], launch, site);
  const problems = [
    !/7[456]% of its tokens are padding/.test(told?.text) && 'no DM said that three quarters of the tokens are padding',
    !/Padding share of tokens/.test(after.answer) && 'the progress of the fixed job did not arrive',
    ...after.problems,
  ];
  return { problems, messages: [told?.text, after.answer] };
}

export const STAGES = { service: withProfile, progress: withProgress };

/** Gives what went wrong, and what the bot said. */
export async function throughService(stage: string, launch: Launch) {
  try {
    const site = await startSite(launch);
    const { problems, messages } = await STAGES[stage](launch, site);
    return { problems: problems.filter(Boolean), record: { messages, log: site.service.logged } };
  } finally {
    await cleanUp();
  }
}
