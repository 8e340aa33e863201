import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { lacks, lacksPrograms } from '../../support/availability.js';
import { tempFolder } from '../../support/program.js';
import { lazily, pasteTests } from './paste.js';
import { lacksFrameworks, PYTHON_BIN, pythonEnv } from './python.js';

// This is the real torchrun, told that the node has two GPUs. Slurm's nodes all have one host name here, so each would
// take the rendezvous endpoint for its own and race the others for the port, as nodes with names of their own never do.
const TORCHRUN = `#!${PYTHON_BIN}/python
import os, sys, torch, torch.distributed.run
if os.environ.get("SLURM_NODEID", "0") != "0":
    sys.argv.insert(1, "--rdzv-conf=is_host=0")
torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 2
torch.distributed.run.main()
`;

const SAYS_ITS_RANK = `import os
os.write(1, "rank {RANK} of {WORLD_SIZE}\\n".format(**os.environ).encode())
`;

export const ranksIn = (output: string) => output.match(/^rank .*/gm)?.sort();
export const FOUR_RANKS = [0, 1, 2, 3].map((rank) => `rank ${rank} of 4`);

/** A user's folder with train.py, and a PATH for it. */
export function project(script = SAYS_ITS_RANK) {
  const folder = tempFolder();
  mkdirSync(join(folder, 'bin'));
  writeFileSync(join(folder, 'bin/torchrun'), TORCHRUN, { mode: 0o755 });
  writeFileSync(join(folder, 'train.py'), script);
  return { folder, PATH: `${folder}/bin:${PYTHON_BIN}:${process.env.PATH}` };
}

/** Runs a script as on a machine of its own: it sees no other process, and has only loopback. */
async function bash(script: string, { folder, PATH } = project()) {
  const alone = ['--pid', '--kill-child', '--mount-proc', '--net', '--uts'];
  const setUp = 'hostname localhost; ip link set lo up; ip address add 127.0.0.2/8 dev lo';
  writeFileSync(join(folder, 'job.sh'), `${setUp}\n${script}\n`);
  const options = { cwd: folder, env: pythonEnv({ PATH }), timeout: 240_000, killSignal: 'SIGKILL' as const };
  return (await promisify(execFile)('unshare', [...alone, 'bash', '-e', 'job.sh'], options)).stdout;
}

const STUCK = `import os, sys, time
def wait_for_other_ranks():
    open(f"ready-{os.getpid()}", "w").close()
    time.sleep(float(sys.argv[1]))
wait_for_other_ranks()
`;

/** Starts a process that gets stuck for some seconds. Its namespace is new, so its PID can be chosen. */
const stuckAs = (pid: number, seconds = 600) => `echo ${pid - 1} >/proc/sys/kernel/ns_last_pid
python train.py ${seconds} &
until [ -e ready-${pid} ]; do sleep 0.05; done`;

// A CPU has no NCCL watchdog to write the dump, so this prints what the recorder holds and where the dump would go.
const DUMPS_ITS_COLLECTIVES = `import os, torch, torch.distributed as dist
dist.init_process_group("gloo")
dist.all_reduce(torch.ones(1))
print(torch._C._distributed_c10d._dump_fr_trace_json())
print("dump", os.environ.get("TORCH_NCCL_DEBUG_INFO_TEMP_FILE"))
print("mode", os.environ["TORCH_NCCL_ASYNC_ERROR_HANDLING"])
dist.destroy_process_group()
`;

const isAbsent = lazily(
  () =>
    lacksFrameworks() || lacksPrograms('unshare', 'ip', 'pgrep') || lacks('root, to trace', process.getuid?.() === 0),
);

export const shell = pasteTests(isAbsent, {
  async no_breakpoints(paste) {
    const job = project('breakpoint()\nprint("went on")\n');
    expect(await bash('python train.py </dev/null || true', job)).toContain('(Pdb)');
    expect(await bash(`${paste()}\npython train.py </dev/null`, job)).toBe('went on\n');
  },

  async pytorch_devices(paste) {
    expect(await bash(paste())).toBe('False\n');
  },
  async jax_devices(paste) {
    expect(await bash(paste())).toBe('[CpuDevice(id=0)]\n');
  },
  async tensorflow_devices(paste) {
    expect(await bash(paste())).toBe('[]\n');
  },

  async torchrun(paste) {
    expect(ranksIn(await bash(paste()))).toEqual(['rank 0 of 2', 'rank 1 of 2']);
  },
  async torchrun_on_each_node(paste) {
    const script = `MASTER_ADDR=localhost\nfor node in 1 2; do (:\n${paste()}\n) & done; wait`;
    expect(ranksIn(await bash(script))).toEqual(FOUR_RANKS);
  },
  async flight_recorder(paste) {
    const job = project(DUMPS_ITS_COLLECTIVES);
    const output = await bash(`${paste()}\ntorchrun --standalone train.py`, job);
    expect(output, 'torchrun sets mode 1 unless it is told otherwise').toContain('mode 3');
    expect(output).toContain('gloo:all_reduce');
    expect(output).toContain(`dump ${job.folder}/nccl_trace_rank_`);
  },

  async py_spy_dump(paste) {
    const output = await bash([stuckAs(4000), stuckAs(5000), paste({ 'ranks.pid': 5000 })].join('\n'), project(STUCK));
    expect(output).toMatch(/^Process 5000: .*wait_for_other_ranks \(train.py:\d\)/s);
  },
  async py_spy_dump_all(paste) {
    const output = await bash([stuckAs(4000), stuckAs(5000), paste()].join('\n'), project(STUCK));
    expect(output).toMatch(/Process 4000: .*wait_for_other_ranks.*Process 5000: .*wait_for_other_ranks/s);
  },
  async py_spy_record(paste) {
    const job = project(STUCK);
    // py-spy writes its graph when the process ends, which happens here once sampling has begun.
    const endsSoon = '(until grep -q Sampling log; do sleep 0.05; done; sleep 1; kill 4000) >/dev/null 2>&1 &';
    await bash([stuckAs(4000), endsSoon, 'exec >log', paste({ 'odd.pid': 4000, 'ranks.pid': 4000 })].join('\n'), job);
    expect(readFileSync(join(job.folder, 'rank.svg'), 'utf8')).toContain('wait_for_other_ranks');
  },
});
