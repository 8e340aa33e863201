// Runs the planted and healthy programs on a real GPU, beside the agent and nvidia-smi. It fails if the agent's readings
// differ from nvidia-smi's, if fewer than 90% of the planted causes are found, or if a healthy program is blamed.
// Last, as the programs `service` and `progress`, it follows jobs through the agent and the service to a DM.
// npm run test:gpu -- [--seconds 45] [--python python3] [PROGRAM...]

import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { Command } from 'commander';
import { positiveInteger } from '../../bench/shared/options.js';
import { analyze } from '../../src/cli/analyze/analyze.js';
import { packageFile } from '../../src/util/files/package-files.js';
import { HEALTHY, PLANTED, type Program, pathOf } from '../profiles/programs.js';
import { readingProblems, verdictProblems } from './checks.js';
import { STAGES, throughService } from './service.js';

const QUERY = 'timestamp,index,name,utilization.gpu,memory.used,memory.total,power.draw';
const LONGEST_START_SECONDS = 300;
/** Starts a rank of the program for each number, as torchrun would, but with no port. */
const LAUNCH = 'for rank in $RANKS; do RANK=$rank "$0" "$1" <&3 & done 3<&0; wait';

const command = new Command('test:gpu')
  .argument('[programs...]', 'only these, by name')
  .option('--seconds <count>', 'how long each runs after it has warmed up', positiveInteger, 45)
  .option('--python <path>', 'a Python with PyTorch for CUDA, and with py-spy', 'python3')
  .option('--any-device', 'go on without CUDA, to try this script itself on a scripted driver')
  .parse();
const { seconds, python, anyDevice } = command.opts();

function stop(message: string): never {
  console.error(`test:gpu: ${message}`);
  process.exit(1);
}

const inPython = (code: string) => spawnSync(python, ['-c', code], { encoding: 'utf8' });
const works = (program: string, ...args: string[]) => spawnSync(program, args).status === 0;

if (!works('nvidia-smi', '-L')) stop('nvidia-smi finds no GPU on this machine, so nothing was tested');
const gpus = Number(inPython('import torch; print(torch.cuda.device_count())').stdout) || 0;
if (gpus === 0 && !anyDevice) stop(`${python} has no PyTorch that sees a GPU; name another with --python`);
if (works('go', 'version')) execFileSync('make', ['-s', '-C', packageFile('native'), 'agent'], { stdio: 'inherit' });
const pythonFolder = dirname(inPython('import sys; print(sys.executable)').stdout.trim());
process.env.PATH = [packageFile('native/bin'), process.env.PATH, pythonFolder].join(delimiter);
if (!works('gpu-waste-agent', '--once'))
  stop('gpu-waste-agent reads no GPU; install it or Go, and try "gpu-waste-agent check"');
if (!works('py-spy', '--version')) stop('py-spy is absent; install it with: pip install py-spy');

const EXTRAS = {
  trainer: 'import transformers, accelerate',
  progress: 'import transformers, accelerate',
  lightning: 'import lightning',
  jax: `import jax; assert ${anyDevice ? 'True' : 'jax.default_backend() == "gpu"'}`,
  decode_in_workers: 'import scipy',
};
const lacksExtra = ({ name }: Pick<Program, 'name'>) =>
  Object.entries(EXTRAS).some(([word, code]) => name.includes(word) && inPython(code).status !== 0);

/** The environment of a job on the first GPUs. */
function envOf(ranks: number) {
  const visible = process.env.CUDA_VISIBLE_DEVICES?.split(',') ?? Array.from({ length: gpus || 1 }, (_, at) => at);
  return {
    ...process.env,
    CUDA_DEVICE_ORDER: 'PCI_BUS_ID',
    CUDA_VISIBLE_DEVICES: visible.slice(0, ranks).join(),
    GLOO_SOCKET_IFNAME: 'lo',
    NCCL_SOCKET_IFNAME: 'lo',
    HF_HUB_OFFLINE: '1',
    OMP_NUM_THREADS: '1',
  };
}

/** Runs one program under `gpu-waste run`, and gives its result and that of nvidia-smi's log. */
async function watch(program: Program, folder: string) {
  const { name, ranks = 1 } = program;
  const file = (suffix: string) => join(folder, `${name}.${suffix}`);
  const env = {
    ...envOf(ranks),
    RANKS: Array.from({ length: ranks }, (_, rank) => rank).join(' '),
    WORLD_SIZE: String(ranks),
    RENDEZVOUS: `file://${file('store')}`,
    RUN_SECONDS: String(seconds + LONGEST_START_SECONDS),
  };
  const devices = env.CUDA_VISIBLE_DEVICES;
  const [log, verdict] = [openSync(file('csv'), 'w'), openSync(file('txt'), 'w')];
  const smi = spawn('nvidia-smi', [`--query-gpu=${QUERY}`, '--format=csv', '-i', devices, '-lms', '200'], {
    stdio: ['ignore', log, 'inherit'],
  });
  const args = [
    'run',
    '--result',
    file('json'),
    '--record',
    file('jsonl'),
    '--',
    'sh',
    '-c',
    LAUNCH,
    python,
    pathOf(program),
  ];
  // Its input stays open, so that a breakpoint waits, and it has its own process group, so that hung ranks can be ended.
  const run = spawn(process.execPath, [packageFile('dist/cli/main.js'), ...args], {
    env,
    cwd: folder,
    detached: true,
    stdio: ['pipe', 'pipe', verdict],
  });
  const end = () => {
    smi.kill();
    if (run.exitCode === null && run.signalCode === null) process.kill(-run.pid, 'SIGTERM');
  };
  process.once('exit', end);
  let timer = setTimeout(end, LONGEST_START_SECONDS * 1000);
  run.stdout.on('data', (text) => {
    if (!String(text).includes('warmed up')) return;
    clearTimeout(timer);
    timer = setTimeout(end, seconds * 1000);
  });
  await once(run, 'exit');
  clearTimeout(timer);
  process.off('exit', end);
  smi.kill();
  for (const descriptor of [log, verdict]) closeSync(descriptor);
  const result = existsSync(file('json')) ? JSON.parse(readFileSync(file('json'), 'utf8')) : {};
  return { result, fromSmi: JSON.parse(await analyze([file('csv')], { json: true })) };
}

const all = [...PLANTED, ...HEALTHY];
const names = [...all.map(({ name }) => name), ...Object.keys(STAGES)];
const unknown = command.args.find((name) => !names.includes(name));
if (unknown) stop(`there is no program ${unknown}; choose among ${names.join(', ')}`);
const isChosen = (name: string) => command.args.length === 0 || command.args.includes(name);
const say = (name: string, problems: string[]) =>
  console.log(problems.length > 0 ? `WRONG    ${name}: ${problems.join('; ')}` : `ok       ${name}`);
process.on('SIGINT', () => process.exit(130));

const folder = mkdtempSync(join(tmpdir(), 'gpu-waste-'));
const tally = { planted: 0, found: 0, healthy: 0, blamed: 0, misread: 0 };
for (const program of all.filter(({ name }) => isChosen(name))) {
  if (lacksExtra(program)) {
    console.log(`skipped  ${program.name}: ${python} lacks its framework`);
    continue;
  }
  if (!program.phase && (program.ranks ?? 1) > gpus && !anyDevice) {
    console.log(`skipped  ${program.name}: ranks that share a GPU talk through the host, which is not healthy`);
    continue;
  }
  const { result, fromSmi } = await watch(program, folder);
  const [readings, verdicts] = [readingProblems(result.analysis, fromSmi), verdictProblems(program, result)];
  const isWrong = verdicts.length > 0;
  tally[program.phase ? 'planted' : 'healthy']++;
  if (program.phase ? !isWrong : isWrong) tally[program.phase ? 'found' : 'blamed']++;
  if (readings.length > 0) tally.misread++;
  say(program.name, [...readings, ...verdicts]);
}
const stagesPassed: boolean[] = [];
for (const stage of Object.keys(STAGES).filter(isChosen)) {
  if (lacksExtra({ name: stage })) {
    console.log(`skipped  ${stage}: ${python} lacks its framework`);
    continue;
  }
  const { problems, record } = await throughService(stage, { python, env: envOf(1) });
  writeFileSync(join(folder, `${stage}.json`), JSON.stringify(record, null, 2));
  say(stage, problems);
  stagesPassed.push(problems.length === 0);
}
const { planted, found, healthy, blamed, misread } = tally;
console.log(
  `\n${found} of ${planted} planted causes were found, and ${blamed} of ${healthy} healthy programs were blamed.`,
);
console.log(
  `The agent differed from nvidia-smi in ${misread} of ${planted + healthy} runs. The logs and verdicts are in ${folder}.`,
);
if (gpus === 0) console.log('No GPU was used, so this shows only that the script runs.');
const hasRun = planted + healthy > 0 || stagesPassed.length > 0;
const hasPassed = found >= 0.9 * planted && blamed === 0 && misread === 0 && stagesPassed.every(Boolean);
process.exitCode = hasRun && hasPassed ? 0 : 1;
