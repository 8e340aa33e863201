import type { Command } from 'commander';
import { collect } from './options.js';

const EXAMPLES = `
Reads nvidia-smi CSV, nvidia-smi dmon, dcgmi dmon, CSV under DCGM's names,
Prometheus range JSON and the agent's records, plain or gzipped.

Examples:
  nvidia-smi --query-gpu=timestamp,index,name,utilization.gpu,memory.used,memory.total,power.draw \\
    --format=csv -l 1 > gpu.csv
  gpu-waste analyze gpu.csv --gpus 0,1
  gpu-waste analyze --compare before.csv after.csv
  dcgmi dmon -e 203,1002,1003,1004,1005 -c 600 | gpu-waste analyze -`;

const V8_FLAGS = [
  // With memory to spare, V8 lets the heap grow to four times what is in use. Much less costs many more collections.
  '--heap-growing-percent=150',
  '--semi-space-growth-factor=1',
  // A log's first rows are kept to be sorted, so V8 would put all later ones in the old generation.
  '--no-allocation-site-pretenuring',
  // Little survives a scavenge, and waking threads for it costs more than it saves.
  '--no-parallel-scavenge',
  // Compiling takes a seventh of a long log's time. With less inlining it takes less, and the code is as quick.
  '--max-inlined-bytecode-size-cumulative=300',
];

export function registerAnalyze(program: Command): void {
  program
    .command('analyze')
    .alias('analyse')
    .description("diagnose a job from its own GPU log, with the service's rules and no service")
    .argument('<files...>', "the log, one for each of the job's nodes, or - for standard input")
    .option('--gpus <indexes>', "the job's GPUs, where the log covers others too, such as 0,2 or 4-7")
    .option('--interval <duration>', 'the time between samples, for a log without timestamps, such as 1s or 50ms')
    .option('--columns <names>', 'the header of a log that has none, as given to --query-gpu')
    .option('--kind <kind>', 'judge the log as this kind of job: serving, batch or interactive')
    .option('--framework <name>', 'fit the advice to what the job runs, such as pytorch, jax, vllm, verl or lammps')
    .option('--compare', 'take two logs, from before and after a fix, and say whether it helped')
    .option('--explain', 'say for every rule why it holds, or why not')
    .option('--rules <path>', "a file or folder of the site's rules; may be repeated", collect)
    .option('-c, --config <file>', "take the rules, the grace and the floor from the service's config")
    .option('--json', 'print JSON')
    .addHelpText('after', EXAMPLES)
    .action(async (files: string[], options) => {
      const { analyze } = await import('../analyze/analyze.js');
      (await import('node:v8')).setFlagsFromString(V8_FLAGS.join(' '));
      process.stdout.write(`${await analyze(files, options)}\n`);
    });
}
