import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { build } from 'rolldown';

// Plain JavaScript, because set-up.mjs and prepare.mjs run it without a loader for TypeScript.
// Types are checked by `npm run typecheck`; skipping that here keeps `npm start` quick.
const outDir = process.env.GPU_WASTE_DIST ?? 'dist';
rmSync(outDir, { recursive: true, force: true });
execFileSync('node_modules/.bin/tsc', ['--project', 'tsconfig.build.json', '--noCheck', '--outDir', outDir], {
  stdio: 'inherit',
});

/**
 * Replaces a compiled module with its bundle. Loading hundreds of modules takes a fifth of a second and 10 MB that the
 * program never gets back, and V8 reads an imported constant anew at each use. Packages stay outside.
 */
function bundle(name) {
  return build({
    input: { [name]: `${outDir}/${name}.js` },
    platform: 'node',
    external: (id) => !id.startsWith('.') && !isAbsolute(id),
    output: {
      dir: outDir,
      // Each command still loads only its own code. `packageFile` and `startThread` count on being this deep.
      chunkFileNames: 'cli/chunks/[name]-[hash].js',
      // V8 keeps each file's text in memory, and one character beyond Latin-1 doubles its size.
      charset: 'ascii',
      comments: false,
    },
  });
}

for (const name of ['cli/main', 'inputs/prometheus/history-thread', 'offline/backtest/thread']) await bundle(name);
chmodSync(`${outDir}/cli/main.js`, 0o755);
