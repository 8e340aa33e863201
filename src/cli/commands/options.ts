import { type Command, InvalidArgumentError } from 'commander';

/** Commander's parser for an option that may be repeated. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const MOST_THREADS = 64;

export function threadCount(value: string): number {
  const count = Number(value);
  if (Number.isInteger(count) && count >= 1 && count <= MOST_THREADS) return count;
  throw new InvalidArgumentError(`Give a whole number from 1 to ${MOST_THREADS}.`);
}

/** Adds the options that tell a command where the running service is. */
export const withServiceOptions = (command: Command): Command =>
  command
    .option('--url <url>', 'the running service (default: GPU_WASTE_URL, or http://127.0.0.1:8080)')
    .option('-c, --config <file>', "find the service by its config's listen address");
