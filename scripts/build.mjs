import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { buildSync } from 'esbuild';

// Plain JavaScript, because set-up.mjs and prepare.mjs run it without a loader for TypeScript.
// Types are checked by `npm run typecheck`; skipping that here keeps `npm start` quick.
const outDir = process.env.GPU_WASTE_DIST ?? 'dist';
rmSync(outDir, { recursive: true, force: true });
execFileSync('node_modules/.bin/tsc', ['--project', 'tsconfig.build.json', '--noCheck', '--outDir', outDir], {
  stdio: 'inherit',
});
// The program itself is bundled, since loading hundreds of modules takes a fifth of a second and 10 MB that it never
// gets back. Packages stay outside, names stay as they are, and each command still loads only its own code.
buildSync({
  entryPoints: [`${outDir}/cli/main.js`],
  outdir: `${outDir}/cli`,
  allowOverwrite: true,
  // `packageFile` counts on being this deep.
  chunkNames: 'chunks/[name]-[hash]',
  ...{ bundle: true, splitting: true, packages: 'external', platform: 'node', format: 'esm' },
});
chmodSync(`${outDir}/cli/main.js`, 0o755);
