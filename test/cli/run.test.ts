import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { fixFor } from '../../src/cli/run/fix.js';
import { partToJudge } from '../../src/cli/run/sampler.js';
import { parseFolded } from '../../src/engine/profiles/folded.js';
import { readStacks } from '../../src/engine/profiles/reading.js';
import { loadFrames } from '../../src/inputs/profiles/frames.js';
import { buildAgent, builtAgent, lacksAgentTools, scriptedNode } from '../support/agent.js';
import { lacks, lacksPrograms } from '../support/availability.js';
import { builtProgram, cleanEnv, projectFile, runProgram, tempFolder } from '../support/program.js';

const tools = projectFile('.tools/torch/bin');
const table = loadFrames();

/** A folder of shell scripts, for the PATH. */
function scripts(bodies: Record<string, string>) {
  const folder = tempFolder();
  for (const [name, body] of Object.entries(bodies))
    writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return folder;
}

async function started(script: string, env = {}) {
  const child = spawn(process.execPath, [builtProgram, 'run', '--', '/bin/sh', '-c', script], { env: cleanEnv(env) });
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  return child;
}

describe('the command under gpu-waste run', () => {
  it('keeps its arguments, input, output and status when nothing can record, and leaves no files', () => {
    const env = { PATH: tempFolder(), TMPDIR: tempFolder() };
    const script = 'read line; printf "%s|" "$line" "$@"; echo oops >&2; exit 42';
    const { stdout, stderr, status } = runProgram(['run', '--', '/bin/sh', '-c', script, 'sh', '--json', 'a b', '$x'], {
      input: 'in\n',
      env,
    });
    expect([stdout, status, readdirSync(env.TMPDIR)]).toEqual(['in|--json|a b|$x|', 42, []]);
    expect(stderr).toMatch(/^oops\n\ngpu-waste: the command ran for .*neither gpu-waste-agent nor nvidia-smi/s);
  });

  it('runs with no folder for temporary files, and keeps descriptors above 2', () => {
    const script = `echo given | "$0" "$1" run -- sh -c 'cat <&5; exit 3' 5<&0 </dev/null`;
    const { stdout, status } = spawnSync('sh', ['-c', script, process.execPath, builtProgram], {
      env: cleanEnv({ TMPDIR: '/no/such' }),
    });
    expect([String(stdout), status]).toEqual(['given\n', 3]);
  });

  it('ends as a shell would if it cannot start, and does not start after a wrong option', () => {
    expect(runProgram(['run', '--', 'no-such-program'])).toMatchObject({ status: 127, stdout: '' });
    expect(runProgram(['run', '--', tempFolder()])).toMatchObject({ status: 126 });
    expect(runProgram(['run', '--record', builtProgram, '--', 'echo', 'ran'])).toMatchObject({ status: 1, stdout: '' });
  });

  it("gets a scheduler's signals, and its death by one is ours too", async () => {
    const child = await started('trap "echo warned" USR1; echo ready; for i in $(seq 600); do sleep 0.1; done');
    child.kill('SIGUSR1');
    expect(String(await once(child.stdout, 'data'))).toBe('warned\n');
    child.kill('SIGTERM');
    expect(await once(child, 'exit')).toEqual([null, 'SIGTERM']);
  });

  it.skipIf(lacksPrograms('python3'))('has the terminal, and gets its Ctrl-C once', () => {
    const job = `import signal, sys, time
seen = []
signal.signal(signal.SIGINT, lambda *_: seen.append(1))
print("ready", flush=True)
while not seen: time.sleep(0.01)
time.sleep(0.5)
print("seen", len(seen), sys.stdin.isatty(), sys.stdout.isatty())`;
    const terminal = `import os, pty, sys
def read(fd):
    data = os.read(fd, 1024)
    if b"ready" in data: os.write(fd, b"\\x03")
    return data
pty.spawn(sys.argv[1:], read)`;
    const args = ['-c', terminal, process.execPath, builtProgram, 'run', '--', 'python3', '-c', job];
    const { stdout } = spawnSync('python3', args, { env: cleanEnv(), timeout: 50_000 });
    expect(String(stdout)).toMatch(/seen 1 True True.*the command ran for/s);
  });

  it('leaves no recorder behind, even if it is killed', async () => {
    const folder = tempFolder();
    const bin = scripts({
      'nvidia-smi': `trap ': > ${folder}/ended; exit' TERM; : > ${folder}/began; for i in $(seq 600); do sleep 0.1; done`,
    });
    const child = await started('echo ready; read line', { PATH: `${bin}:/usr/bin:/bin`, TMPDIR: folder });
    await expect.poll(() => existsSync(join(folder, 'began')), { timeout: 30_000 }).toBe(true);
    child.kill('SIGKILL');
    await expect.poll(() => existsSync(join(folder, 'ended')), { timeout: 30_000 }).toBe(true);
  });
});

describe('the verdict of gpu-waste run', () => {
  it('falls back to nvidia-smi, judges only the visible GPUs, and outlasts a py-spy that hangs', () => {
    const rows = Array.from(
      { length: 120 },
      (_, at) => `${1_767_225_600 + (at >> 1)}, ${at % 2}, NVIDIA H100, ${at % 2 ? 98 : 0} %, 9000 MiB`,
    );
    const marker = join(tempFolder(), 'logged');
    const bin = scripts({
      'gpu-waste-agent': 'exit 1',
      'py-spy': 'trap "" INT; exec sleep 50',
      'nvidia-smi': `echo "timestamp, index, name, utilization.gpu [%], memory.used [MiB]\n${rows.join('\n')}"; : > ${marker}; exec sleep 50`,
    });
    const env = { PATH: `${bin}:/usr/bin:/bin`, CUDA_VISIBLE_DEVICES: '1' };
    const { stderr, status } = runProgram(
      ['run', '--', 'sh', '-c', `until [ -e ${marker} ]; do sleep 0.1; done; sleep 1`],
      { env },
    );
    expect(status).toBe(0);
    expect(stderr).toMatch(/GPU 1 · .*No finding.*There are no stacks/s);
    expect(stderr).not.toContain('GPU 0');
  });

  it.skipIf(lacksAgentTools() || lacks('py-spy', existsSync(join(tools, 'py-spy'))))(
    "joins the agent's counters to the stacks, and gives the cause, the line and the fix",
    async () => {
      await buildAgent();
      const { folder } = scriptedNode(['gpu uuid=GPU-a name=NVIDIA_H100 duty=20 total=81000 used=30000']);
      const program = 'import time\ndef get_batch():\n    time.sleep(0.1)\nfor _ in range(110):\n    get_batch()\n';
      writeFileSync(join(folder, 'train.py'), program);
      const env = {
        PATH: `${tools}:${dirname(builtAgent)}`,
        LD_LIBRARY_PATH: projectFile('native/bin/fake'),
        FAKE_NVML_SCRIPT: join(folder, 'script'),
      };
      const options = ['--result', 'result.json', '--record', 'gpus.log', '--flame-graph', 'graph.html'];
      const { stderr } = runProgram(['run', ...options, '--', 'python', 'train.py'], { env, cwd: folder });
      expect(stderr).toMatch(/is waiting on its input pipeline.*num_workers=.*`train.py:3`, `get_batch`/s);
      const { analysis, profile } = JSON.parse(readFileSync(join(folder, 'result.json'), 'utf8'));
      expect(analysis.findings).toMatchObject([{ cause: 'data-loader' }]);
      expect(profile.hotspots[0].share).toBeCloseTo(0.8, 1);
      expect(readdirSync(folder)).toEqual(expect.arrayContaining(['gpus.log', 'graph.html']));
    },
  );

  const loads = '<module> (a.py:1);get_batch (a.py:2) 50';
  const waits = '<module> (a.py:3);backward (torch/_tensor.py:1) 50';

  it.each([
    [[loads], 'pytorch', 'num_workers=4'],
    [[loads], 'jax', 'prefetch'],
    [['<module> (a.py:1);save (torch/serialization.py:1) 50'], 'pytorch', 'Save less often'],
    [['<module> (a.py:1);trace_dispatch (bdb.py:1) 50'], undefined, 'PYTHONBREAKPOINT=0'],
    [[loads, waits], 'pytorch', 'restart from the last checkpoint'],
    [[`${loads}\n${waits}`, waits], 'pytorch', 'That rank waits for its input'],
    [[waits], 'pytorch', '[]'],
  ])('takes a fix from the rule files without counters: %j, %s', async (ranks, framework, words) => {
    const reading = readStacks(
      ranks.map((text, rank) => ({ rank, stacks: parseFolded(text) })),
      table,
    );
    expect(JSON.stringify(await fixFor(reading, framework))).toContain(words);
  });

  it('leaves out the start-up, and all but the hang of a run that hung', () => {
    const imports = '<module> (a.py:1);_find_and_load (<frozen importlib._bootstrap>:1) 50';
    const works = `${loads}\n${waits}`;
    const judged = (...texts: string[]) =>
      partToJudge(
        texts.map((text, from) => ({ from, stacks: parseFolded(text) })),
        table,
      ).windows.map(({ from }) => from);
    expect(judged(imports, works, works, works)).toEqual([1, 2, 3]);
    expect(judged(imports, works, loads, loads, works)).toEqual([2, 3]);
  });
});
