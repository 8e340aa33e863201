import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

let lastPort = randomInt(11_000, 30_000);

/**
 * Never gives one port twice. They are below the range that the kernel hands out, where any socket might take the port
 * before its server has started.
 */
export async function freePort(): Promise<number> {
  const port = ++lastPort;
  const server = createServer();
  const isFree = await new Promise((resolve) =>
    server.once('error', () => resolve(false)).listen(port, '127.0.0.1', () => server.close(() => resolve(true))),
  );
  return isFree ? port : freePort();
}
