import type { JobKind } from '../telemetry/report.js';
import type { JobIdentity } from './identity.js';

/** These programs do nothing but serve. `server` is the hint for any other process that listens for requests. */
const SERVERS = ['server', 'triton-server', 'tgi', 'ollama'];
/** These are libraries too, which batch inference and reinforcement learning load without serving anything. */
const ENGINES = ['vllm', 'sglang', 'tensorrt-llm', 'llama-cpp'];
const TRAINING_FRAMEWORKS = ['pytorch', 'jax', 'tensorflow'];

/** The names that `analyze --framework` takes, and the hint that each stands for. */
export const FRAMEWORKS: ReadonlyMap<string, string> = new Map([
  ...[...TRAINING_FRAMEWORKS, 'deepspeed', ...ENGINES, ...SERVERS.slice(1)].map((name) => [name, name] as const),
  ...['rl', 'verl', 'openrlhf'].map((name) => [name, 'rl'] as const),
  ...['simulation', 'gromacs', 'lammps', 'namd', 'amber', 'openmm'].map((name) => [name, 'simulation'] as const),
]);

// Without the agent, a job's name is all that tells what it runs. `ood` is left out: it is also "out of distribution".
const HINTS_BY_NAME = Object.entries({
  jupyter: 'jupyter jupyterlab jupyterhub notebook ipykernel',
  interactive: 'interactive vscode codeserver ondemand desktop rstudio',
  vllm: 'vllm',
  sglang: 'sglang',
  'triton-server': 'tritonserver',
  tgi: 'tgi',
  ollama: 'ollama',
  server: 'serve server serving kserve mlserver torchserve',
  jax: 'jax',
  rl: 'rl rlhf ppo grpo verl openrlhf rollout rollouts',
  simulation: 'gromacs gmx mdrun lammps lmp namd amber pmemd openmm vasp cp2k qmcpack cfd md simulation',
}).map(([hint, words]) => ({ hint, words: words.split(' ') }));

/** A Deployment's pod is NAME-TEMPLATEHASH-SUFFIX, without vowels. A CronJob's has only digits in the middle. */
const DEPLOYMENT_POD = /-(?!\d+-)(?=[a-z]*\d)[bcdfghj-np-tv-xz24-9]{8,10}-[a-z0-9]{5}$/;

export interface JobTraits {
  kind: JobKind;
  hints: string[];
  /** It is a server, or runs an inference engine and shows no sign of training. */
  isInference: boolean;
  /** The job's framework takes most of the memory at start, so memory used says nothing about memory needed. */
  preallocates: boolean;
}

/** What a person has said of a job, which outranks every guess. `hint` is one of the values of `FRAMEWORKS`. */
export interface StatedTraits {
  kind?: JobKind;
  hint?: string;
}

function hintsOfName(name: string): string[] {
  const words = name
    .toLowerCase()
    .replace('code-server', 'codeserver')
    .split(/[^a-z0-9]+/);
  return HINTS_BY_NAME.filter((entry) => entry.words.some((word) => words.includes(word))).map(({ hint }) => hint);
}

export const namesAServer = (name: string): boolean => hintsOfName(name).some((hint) => SERVERS.includes(hint));

/** What an exporter's labels say of a pod, where the API server is not read. */
export const hintsOfPod = (pod: string, container = ''): string[] =>
  hintsOfName(container).concat(DEPLOYMENT_POD.test(pod) ? 'server' : []);

/** What kind of work a job is, from its scheduler, the hints that its nodes gave, and its name. */
export function traitsOf({ kind, name = '' }: JobIdentity, seen: readonly string[], stated?: StatedTraits): JobTraits {
  const isRival = (hint: string): boolean => [hint, stated?.hint ?? ''].every((it) => TRAINING_FRAMEWORKS.includes(it));
  // A trainer that listens exports its metrics, or has a page from which to control it.
  const shown = seen.includes('training') ? seen.filter((hint) => hint !== 'server') : seen;
  const found = [...shown, ...hintsOfName(name)].filter((hint) => !isRival(hint));
  // Without `slice`, V8 would keep room for 17 hints in every job.
  const hints = [...new Set(found.concat(stated?.hint ?? []))].slice();
  const has = (...wanted: string[]): boolean => wanted.some((hint) => hints.includes(hint));

  const interactive = has('jupyter', 'interactive') || /^(ba|z)sh$/.test(name);
  // Reinforcement learning runs an inference engine for its rollouts, sometimes behind a server of its own.
  const trains = has('rl', 'deepspeed');
  const guessed = interactive ? 'interactive' : has(...SERVERS) && !trains ? 'serving' : 'batch';
  // Schedulers call every ordinary job a batch job, so that says less than the job's own processes and name.
  const decided = stated?.kind ?? (kind === undefined || kind === 'batch' ? guessed : kind);
  return {
    kind: decided,
    hints,
    isInference: decided === 'serving' || (has(...ENGINES, ...SERVERS) && !trains),
    preallocates: has('jax', 'tensorflow', 'vllm', 'sglang', 'tensorrt-llm', 'tgi'),
  };
}
