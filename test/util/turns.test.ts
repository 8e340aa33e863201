import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Yielder } from '../../src/engine/yielder.js';
import { nextFreeTurn, noteConnection } from '../../src/util/turns.js';

test('waiting connections are accepted within a few slices of a long pass, and not one for each slice', async () => {
  const accepted = [];
  const server = createServer((socket) => accepted.push(socket)).on('connection', noteConnection);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const clients = Array.from({ length: 100 }, () => connect(server.address().port, '127.0.0.1'));
  onTestFinished(() => {
    for (const socket of [...clients, ...accepted]) socket.destroy();
    server.close();
  });
  await Promise.all(clients.map((client) => once(client, 'connect')));

  const yielder = new Yielder();
  for (let slice = 0; slice < 5; slice++) await yielder.after(1000);
  expect(accepted).toHaveLength(100);
});

test('background work goes on though a connection comes in every turn', async () => {
  let turns = 0;
  let timer;
  const connectAgain = () => {
    noteConnection();
    if (++turns < 1000) timer = setImmediate(connectAgain);
  };
  connectAgain();
  await nextFreeTurn();
  clearImmediate(timer);
  expect(turns).toBeGreaterThan(10);
  expect(turns).toBeLessThan(100);
});
