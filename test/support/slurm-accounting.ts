import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { lacksPrograms } from './availability.js';
import { Daemon } from './daemon.js';
import { freePort } from './program.js';

export const lacksAccounting = () => lacksPrograms('slurmdbd', 'mariadbd');

const listens = (port: number) =>
  new Promise((resolve, reject) => {
    const socket = connect(port, '127.0.0.1', () => resolve(socket.destroy())).on('error', reject);
  });

/**
 * Starts slurmdbd and its database on loopback, for the Slurm in `folder`, whose munged must be up. `wrapper` is the
 * command that contains a daemon. Gives the lines that slurm.conf needs.
 */
export async function startAccounting(folder: string, wrapper: string[]) {
  const [databasePort, port] = [await freePort(), await freePort()];
  const [data, socket] = [join(folder, 'database'), join(folder, 'database.sock')];
  const flags = [`--datadir=${data}`, `--socket=${socket}`, '--bind-address=127.0.0.1', `--port=${databasePort}`];
  // A server that starts deletes every temporary table in its tmpdir, even those of another test's server.
  const common = [`--tmpdir=${folder}`, '--innodb-log-file-size=8M', '--innodb-flush-method=nosync'];
  // slurmdbd keeps its tree of accounts with stored procedures, which need the system tables.
  await promisify(execFile)('mariadb-install-db', [
    '--no-defaults',
    '--user=root',
    `--datadir=${data}`,
    '--skip-test-db',
    ...common,
  ]);
  await new Daemon(['mariadbd', '--no-defaults', '--user=root', '--skip-grant-tables', ...flags, ...common]).ready(() =>
    listens(databasePort),
  );

  const munge = `socket=${folder}/munge.sock`;
  const lines = [
    `AuthInfo=${munge}`,
    'AuthAltTypes=auth/jwt',
    `AuthAltParameters=jwt_key=${folder}/jwt.key`,
    'DbdHost=localhost',
    'DbdAddr=127.0.0.1',
    `DbdPort=${port}`,
    'CommunicationParameters=NoInAddrAny',
    `PidFile=${folder}/slurmdbd.pid`,
    'StorageType=accounting_storage/mysql',
    'StorageHost=127.0.0.1',
    `StoragePort=${databasePort}`,
    'StorageLoc=slurm',
  ];
  writeFileSync(join(folder, 'slurmdbd.conf'), `${lines.join('\n')}\n`, { mode: 0o600 });
  const env = { SLURM_CONF: join(folder, 'slurm.conf') };
  await new Daemon([...wrapper, 'slurmdbd', '-D'], { env }).ready(() => listens(port));
  return [
    'AccountingStorageType=accounting_storage/slurmdbd',
    'AccountingStorageHost=127.0.0.1',
    `AccountingStoragePort=${port}`,
    `AccountingStoragePass=${folder}/munge.sock`,
    'AccountingStorageTRES=gres/gpu',
  ];
}
