import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { compactBytes } from '../../bench/shared/compact.js';
import { cellOf } from '../../src/engine/telemetry/columns.js';
import { unpackCompact } from '../../src/engine/telemetry/compact-body.js';
import { reportBodySchema } from '../../src/engine/telemetry/report.js';
import { validCompactBody } from '../../src/server/http/compact-bodies.js';
import { buildAgent, lacksAgentTools, scriptedNode, startProcess } from '../support/agent.js';
import { projectFile, runProgram } from '../support/program.js';
import { eventually, startServiceProcess } from '../support/service.js';
import { startSlack } from '../support/slack.js';

const H100 =
  'gpu name=NVIDIA_H100_80GB_HBM3 gpm=1 nvlink=1 duty=100 sm=82 occupancy=25 tensor=45 dram=30 fp64=0 fp32=10 fp16=2 ' +
  'decoder=0 total=81559 reserved=479 used=60000 pcie_tx=100 pcie_rx=200 nvlink_tx=0 nvlink_rx=0 ' +
  'watts=380 limit=700 clock=1980 max_clock=1980 reasons=0';

const startTrainer = () => startProcess('sleep', ['600'], { SLURM_JOB_ID: '4821' }).pid;
const once = async (node) => JSON.parse((await node.run('--once', '--report-interval', '500ms')).stdout);

describe.skipIf(lacksAgentTools())('the node agent, on a scripted driver', () => {
  beforeAll(buildAgent, 300_000);

  it("prints a body that the server's schema takes without dropping anything", async () => {
    const node = scriptedNode([
      `${H100} uuid=GPU-a minor=1 bus=00000000:1B:00.0 pids=${startTrainer()} process_mib=59000`,
      `${H100} uuid=GPU-b mig=1`,
      'mig uuid=MIG-a gi=0 name=NVIDIA_H100_80GB_HBM3_MIG_3g.40gb duty=50 sm=nan total=40448 used=20',
      `${H100} uuid=GPU-c error=15`,
    ]);
    const body = await eventually(async () => {
      const printed = await once(node);
      expect(printed.reports[0].devices).toMatchObject([
        { signals: { duty: 1, smActive: 0.82 }, processes: [{ slurmJob: '4821', command: 'sleep' }] },
        { gpuInstance: 0, migProfile: '3g.40gb', signals: { engineActive: 0.5 } },
        { index: 2, fault: 'lost' },
      ]);
      return printed;
    });
    expect(reportBodySchema.parse(body)).toMatchObject(body);
  });

  it('gets the owner of a job with one-second gaps the starvation DM', async () => {
    const token = { GPU_WASTE_AGENT_TOKEN: 'a-token-for-this-test-alone' };
    const use = `busy=1 gap=1 pids=${startTrainer()}`;
    const node = scriptedNode([`${H100} uuid=GPU-a ${use}`, `${H100} uuid=GPU-b ${use}`], token);
    const owner = await eventually(async () => (await once(node)).reports[0].devices[0].processes[0].user);
    const slack = await startSlack({ users: [owner] });
    const service = await startServiceProcess({
      env: { ...token, ...slack.env },
      config: { ...slack.config, timeScale: 60, grace: '1m' },
    });
    const agent = node.start('--server', service.url, '--cluster', 'lab', '--report-interval', '2s');

    const dm = JSON.stringify(await eventually(async () => (await slack.dms(owner))[0], 100_000));
    expect(dm).toMatch(/Job 4821 .*The GPUs sit idle \d+% of the time/);
    expect(dm).toMatch(/with gaps of about [01](\.\d)? s, and run at \d+% SM activity/);
    expect(await service.jobs()).toMatchObject([
      { id: '4821', cluster: 'lab', user: owner, gpus: 2, findings: [{ rule: 'input-starvation' }] },
    ]);
    agent.kill();
  }, 150_000);

  it('follows a pace with reports on the clock, in compact bodies as the benchmarks write them', async () => {
    const node = scriptedNode([
      `${H100} uuid=GPU-a pids=${startTrainer()} process_mib=59000`,
      `${H100} uuid=GPU-b mig=1`,
      'mig uuid=MIG-a gi=0 name=NVIDIA_H100_80GB_HBM3_MIG_3g.40gb duty=50 sm=nan total=40448 used=20',
    ]);
    const posts = [];
    const server = createServer(async (request, response) => {
      posts.push(await buffer(request));
      response.end(JSON.stringify({ compact: true, pace: { every: 4, offset: 0.3 } }));
    });
    onTestFinished(() => void server.close().closeAllConnections());
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    const agent = node.start('--server', `http://127.0.0.1:${server.address().port}`, '--report-interval', '1s');

    const isWhole = ({ reports }) => reports.length === 1 && reports[0].ends.length === 4;
    const isOnTheClock = ({ reports: [{ ends }] }) =>
      ends.every((end, at) => Math.abs((end % 4) - ((at + 1) % 4)) < 0.2);
    const posted = await eventually(() =>
      posts.slice(1).find((it) => isWhole(unpackCompact(it)) && isOnTheClock(unpackCompact(it))),
    );
    agent.kill();
    const json = reportBodySchema.parse(JSON.parse(posts[0]));
    const [own] = validCompactBody(posted).reports;
    const reports = own.columns.ends.map((at) => ({ ...json.reports[0], at, seconds: 1 }));
    const [written] = validCompactBody(compactBytes({ ...json, reports })).reports;
    expect(own.devices).toEqual(written.devices);
    expect(own.groups).toEqual(written.groups);
    // The scripted driver's readings stay the same, unlike those of the real host.
    for (const name of ['duty', 'smActive', 'memoryTotalBytes', 'powerWatts', 'throttleReasons'])
      for (const row of [0, 1]) {
        const place = { row, rows: 2, interval: 3, intervals: 4 };
        expect(cellOf(own.columns.devices, name, place)).toBe(cellOf(written.columns.devices, name, place));
      }
    expect(cellOf(own.columns.devices, 'duty', { row: 0, rows: 2, interval: 3, intervals: 4 })).toBe(1);
  }, 60_000);

  it('records a run that analyze reads', async () => {
    const node = scriptedNode([`${H100} uuid=GPU-a pids=${startTrainer()}`, `${H100} uuid=GPU-b duty=0 sm=0`]);
    const untilRecorded = 'until [ "$(grep -c smActive run.jsonl)" -ge 4 ]; do sleep 0.1; done';
    await node.run('record', 'run.jsonl', '--report-interval', '500ms', '--', 'sh', '-c', untilRecorded);

    const { stdout, stderr } = runProgram(['analyze', join(node.folder, 'run.jsonl'), '--json']);
    expect(stderr).toBe('');
    expect(JSON.parse(stdout).devices).toMatchObject([
      { index: 0, mean: { duty: 1, smActive: expect.closeTo(0.82) } },
      { index: 1, mean: { duty: 0, smActive: 0 } },
    ]);
  });

  it('takes the options that the DaemonSet and the systemd unit give it', async () => {
    const read = (name: string) => readFileSync(projectFile(`deploy/agent/${name}`), 'utf8');
    const { version } = JSON.parse(readFileSync(projectFile('package.json'), 'utf8'));
    const inPod = parse(read('daemonset.yaml')).spec.template.spec.containers[0].args;
    const inUnit = /^GPU_WASTE_AGENT_OPTIONS=(.*)$/m.exec(read('agent.env'))[1].split(' ');
    // With --version the options are checked, and nothing is contacted.
    for (const options of [inPod, inUnit]) {
      expect((await scriptedNode([]).run('--version', ...options)).stdout).toBe(`${version}\n`);
    }
  });
});
