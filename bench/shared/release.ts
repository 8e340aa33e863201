import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));

/** The commit of release 1.0.0. */
export const RELEASE = '2ab437b';

/**
 * Builds a commit from git's history with this checkout's packages, and returns the path of its `cli/main.js`. The
 * build is kept for later runs, in a folder that git ignores.
 */
export function builtRelease(commit = RELEASE): string {
  const git = (...args: string[]): Buffer =>
    execFileSync('git', args, { cwd: root, maxBuffer: 2 ** 30, stdio: 'pipe' });
  let id: string;
  try {
    id = git('rev-parse', '--verify', '--short=12', `${commit}^{commit}`).toString().trim();
  } catch {
    throw new Error(
      `Commit ${commit} is not in this checkout's history. A shallow clone needs \`git fetch --unshallow\`.`,
    );
  }
  const folder = join(root, `dist-release-${id}`);
  if (!existsSync(folder)) {
    // It gets its name only when it is whole, so that a build that was interrupted is never used.
    const building = mkdtempSync(`${folder}-`);
    try {
      // Without its tests, which the test runner would otherwise find.
      execFileSync('tar', ['-x', '-C', building], { input: git('archive', id, '.', ':!test', ':!bench', ':!biome*') });
      symlinkSync('../node_modules', join(building, 'node_modules'));
      const env = { ...process.env, GPU_WASTE_DIST: 'dist' };
      execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: building, env, stdio: ['ignore', 2, 2] });
      renameSync(building, folder);
    } finally {
      rmSync(building, { recursive: true, force: true });
    }
  }
  return join(folder, 'dist/cli/main.js');
}
