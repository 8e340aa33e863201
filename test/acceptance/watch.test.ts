import { chmodSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { gpuJob, lacksKubernetes, startKubernetes } from '../support/kubernetes.js';
import { tempFolder } from '../support/program.js';
import { eventually, startServiceProcess } from '../support/service.js';
import { startSlack } from '../support/slack.js';
import { lacksSlurm, startSlurm } from '../support/slurm.js';
import { lacksAccounting } from '../support/slurm-accounting.js';

/** Slurm looks for jobs past their limit twice a minute. */
const LONGEST_WAIT = 90_000;

async function startWatching(scheduler, users) {
  const slack = await startSlack({ users });
  const config = { ...slack.config, evaluateEvery: '500ms', schedulers: [scheduler] };
  const service = await startServiceProcess({ config, env: slack.env });
  await eventually(() => /reading its jobs/.test(service.logged));

  /** The texts of a job's thread, once the last of them matches. */
  const thread = (user, id, last) =>
    eventually(
      async () => {
        const root = (await slack.dms(user)).find(({ text }) => text.includes(`Job ${id} `));
        const texts = root && [root, ...(await slack.replies(root))].map(({ text }) => text);
        if (!last.test(texts?.at(-1) ?? ''))
          throw new Error(`job ${id} has no ${last} last in ${JSON.stringify(texts)}`);
        return texts;
      },
      LONGEST_WAIT,
      250,
    );
  return { slack, service, thread };
}

const headlines = (texts) => texts.map((text) => text.split('\n')[0].replace(/^\S+ Job \S+ (\(\S+\) )?/, ''));

describe.concurrent('watching', { timeout: 150_000 }, () => {
  it.skipIf(lacksSlurm() || lacksAccounting())(
    'a failure, a time limit, a preemption and a completion on a real Slurm',
    async () => {
      const preempting = ['PreemptType=preempt/partition_prio', 'PreemptMode=REQUEUE'];
      const slurm = await startSlurm({ settings: preempting, accounting: true });
      await slurm.run(['scontrol', 'create', 'PartitionName=first', 'Nodes=n2', 'PriorityTier=9']);
      const logs = tempFolder();
      chmodSync(logs, 0o777);
      const submit = (name, script, flags = []) =>
        slurm.submit(['--gpus=1', '--nodelist=n1', `--job-name=${name}`, `--output=${logs}/%x-%j.out`, ...flags], {
          script,
        });

      const late = await submit('late', 'sleep 600', ['--time=2']);
      await slurm.becomes(late, 'RUNNING');
      const [byCommands, byRest] = await Promise.all(
        [slurm.throughCommands, slurm.throughRest].map((way) => startWatching({ ...way, pollEvery: '1s' }, ['daemon'])),
      );
      await byRest.slack.command('daemon', 'watch all');
      await byCommands.slack.command('daemon', `watch ${late}`);
      // Slurm takes no limit under a minute, but lets an operator move a job's end.
      await slurm.run(['scontrol', 'update', `job=${late}`, 'EndTime=now+10']);

      /** A run that is stopped before both services and accounting know of it would have no news, or no cause. */
      const startKnown = async (flags) => {
        const id = await slurm.start([...flags, '--requeue']);
        await eventually(async () => /RUNNING/.test(await slurm.run(['sacct', '--jobs', String(id)])));
        for (const { service } of [byCommands, byRest]) {
          await eventually(async () => (await service.jobs()).some((job) => job.id === String(id)));
          await service.evaluated();
        }
        return id;
      };
      const good = await submit('good', `until [ -e ${logs}/done ]; do sleep 0.3; done`, ['--hold']);
      const bad = await submit('bad', 'exit 3', ['--hold']);
      const victim = await startKnown(['--gpus=4', '--nodelist=n2']);
      for (const id of [good, bad, victim]) await byCommands.slack.command('daemon', `watch ${id}`);
      for (const id of [good, bad, victim]) await byCommands.thread('daemon', id, /being watched/);
      await slurm.run(['scontrol', 'release', `${good},${bad}`]);
      await slurm.submit(['--partition=first', '--gpus=4'], { user: 'nobody' });
      for (const { thread } of [byCommands, byRest]) await thread('daemon', good, /has started/);

      await byCommands.service.kill();
      await slurm.run(['touch', `${logs}/done`]);
      byCommands.service = await byCommands.service.startAgain();

      for (const { thread, slack } of [byCommands, byRest]) {
        const newsOf = async (id, last) =>
          (await thread('daemon', id, last)).filter((text) => !/being watched/.test(text));
        expect(headlines(await newsOf(good, /has finished/))).toEqual(['has started', 'has finished']);
        expect((await newsOf(bad, /failed/)).at(-1)).toMatch(
          new RegExp(`exit code 3\n.*\nLog: ${logs}/bad-${bad}.out$`),
        );
        // "watch all" tells of its start only if a poll happened to find it still queued.
        expect(headlines(await newsOf(victim, /run again/)).join()).toMatch(/^(has started,)?was preempted$/);
        expect(headlines(await newsOf(late, /was stopped/))).toEqual([
          expect.stringMatching(/^reaches its time limit in /),
          expect.stringMatching(/^was stopped at its time limit/),
        ]);
        expect(await slack.dms('daemon')).toHaveLength(4);
      }

      const lost = await startKnown(['--gpus=1', '--nodelist=n1']);
      await byCommands.slack.command('daemon', `watch ${lost}`);
      await byCommands.thread('daemon', lost, /being watched/);
      await slurm.run(['scontrol', 'update', 'nodename=n1', 'state=down', 'reason=test']);
      for (const { thread } of [byCommands, byRest]) await thread('daemon', lost, /stopped by a node failure/);
    },
  );

  it.skipIf(lacksKubernetes())('a Job that runs out of memory on a real API server', async () => {
    const cluster = await startKubernetes();
    await cluster.addNode('n1');
    await cluster.addNamespace('ml');
    const metadata = { annotations: { 'gpu-waste/owner': 'user1' } };
    await cluster.api(
      'POST',
      '/apis/batch/v1/namespaces/ml/jobs',
      gpuJob('fit', { metadata, spec: { backoffLimit: 0 } }),
    );
    const scheduler = { type: 'kubernetes', kubeconfig: cluster.kubeconfig, updateEvery: '1s' };
    const { slack, thread } = await startWatching(scheduler, ['user1']);
    await slack.command('user1', 'watch ml/fit');
    await thread('user1', 'ml/fit', /when it starts/);

    const [pod] = await cluster.runPods('ml', ['n1']);
    await thread('user1', 'ml/fit', /has started/);
    const state = { terminated: { reason: 'OOMKilled', exitCode: 137, finishedAt: new Date().toISOString() } };
    const status = { phase: 'Failed', containerStatuses: [{ name: pod.spec.containers[0].name, state }] };
    await cluster.api('PATCH', `/api/v1/namespaces/ml/pods/${pod.metadata.name}/status`, { status });
    const texts = await thread('user1', 'ml/fit', /failed/);
    expect(headlines(texts)).toEqual(['is being watched', 'has started', 'failed: it ran out of host memory']);
    expect(texts[2]).toContain(`kubectl logs -n ml ${pod.metadata.name}`);
  });
});
