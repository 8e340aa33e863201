import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';

// Installs and builds a checkout, each only if it is out of date.
// It is plain JavaScript, because it runs before the packages, and so tsx, are installed.

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(what, command, ...args) {
  console.error(`${what}…`);
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  if (status === 0) return;
  console.error(`${what} failed${error ? `: ${error.message}` : ''}.`);
  process.exit(1);
}

const [major, minor] = process.versions.node.split('.').map(Number);
// On other versions npm leaves out the bundler's native part, and the build would fail without saying why.
if (!(major > 22 || (major === 22 && minor >= 12) || (major === 20 && minor >= 19))) {
  console.error(`Building gpu-waste needs Node.js 20.19, or 22.12 or newer; this is ${process.versions.node}.`);
  process.exit(1);
}

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  run('Installing packages', 'npm', 'ci', ...flags);
}

const builtAt = changedAt('dist/cli/main.js');
if (readdirSync('src', { recursive: true }).some((path) => changedAt(`src/${path}`) > builtAt)) {
  run('Building', process.execPath, 'scripts/build.mjs');
}
