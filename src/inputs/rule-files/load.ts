import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { FACTS } from '../../engine/facts/catalogue.js';
import { createEvaluator } from '../../engine/rules/evaluator.js';
import type { RuleOptions } from '../../engine/rules/rule.js';
import { hidingProblems, isAboutJobs, overrideProblems, ruleProblems } from '../../engine/rules/schema/check-rule.js';
import { overridesFileSchema, type RuleFile, type RuleSet, ruleSchema } from '../../engine/rules/schema/rule.js';
import type { Evaluator } from '../../engine/rules/verdict.js';
import type { Catalogue } from '../../engine/rules/vocabulary.js';
import { didYouMean, fileError, UserError } from '../../util/errors.js';
import { packageFile } from '../../util/files/package-files.js';
import { YamlFile } from '../../util/files/yaml-file.js';
import { matches } from '../../util/pattern.js';
import type { Problem } from '../../util/schema-issue.js';

const MAX_ENTRIES = 2000;

export const isCaseFile = (path: string): boolean => /\.test\.ya?ml$/i.test(path);

/** The files named, and the YAML files under the folders named: each once, in order of path and then of name. */
export function findYamlFiles(paths: readonly string[]): string[] {
  const files: string[] = [];
  const seen = new Set<string>();

  function visit(path: string): void {
    try {
      const stats = statSync(path);
      // A pipe has no real path.
      const identity = stats.isFIFO() ? path : realpathSync(path);
      if (seen.has(identity)) return;
      seen.add(identity);
      if (seen.size > MAX_ENTRIES) {
        throw new UserError(`${path}: more than ${MAX_ENTRIES} files and folders; name the folder of rules alone`);
      }
      if (!stats.isDirectory()) return void files.push(path);
      // Hidden entries are editors' leftovers, or the copies behind a Kubernetes ConfigMap's links.
      const entries = readdirSync(path, { withFileTypes: true }).filter(({ name }) => !name.startsWith('.'));
      const wanted = entries.filter(
        (entry) =>
          /\.ya?ml$/i.test(entry.name) ||
          (!entry.isFile() && statSync(join(path, entry.name), { throwIfNoEntry: false })?.isDirectory()),
      );
      for (const name of wanted.map((entry) => entry.name).sort()) visit(join(path, name));
    } catch (error) {
      throw fileError(path, error);
    }
  }

  for (const path of paths) visit(path);
  return files;
}

const anyMapping = z.record(z.string(), z.unknown(), { error: 'expected a rule (id: ...) or a list under overrides:' });

function refuse(file: YamlFile, problems: Iterable<Problem>, under: PropertyKey[] = []): void {
  for (const { path, message } of problems) throw file.errorAt({ path: [...under, ...path], message });
}

function holdsOverrides(file: YamlFile): boolean {
  const keys = Object.keys(file.read(anyMapping));
  if (keys.length === 0) refuse(file, [{ path: [], message: 'is empty; write a rule, or `overrides: []`' }]);
  if (keys.includes('cases')) refuse(file, [{ path: ['cases'], message: 'belong in a file named NAME.test.yaml' }]);
  return keys.some((key) => /^overrides?$/i.test(key));
}

/** An entry whose pattern names many rules counts once, as its author wrote it. */
export const countOverrides = ({ overrides }: RuleSet): number => new Set(overrides.map(({ source }) => source)).size;

/** Throws a UserError with the file, the line and the cause of the first problem. */
export function readRuleSet(paths: readonly string[], catalogue: Catalogue): RuleSet {
  const files = findYamlFiles(paths)
    .filter((path) => !isCaseFile(path))
    .map((path) => new YamlFile(path));
  const overrideFiles = files.filter(holdsOverrides);

  const rules = new Map<string, RuleSet['rules'][number]>();
  const filesOfRules = new Map<RuleFile, YamlFile>();
  for (const file of files.filter((each) => !overrideFiles.includes(each))) {
    const rule = { ...file.read(ruleSchema), path: file.path };
    const earlier = rules.get(rule.id);
    if (earlier) {
      const message = `${rule.id} is already defined in ${earlier.path}; choose another id, or change it with an override`;
      throw file.errorAt({ path: ['id'], message });
    }
    refuse(file, ruleProblems(rule, catalogue));
    rules.set(rule.id, rule);
    filesOfRules.set(rule, file);
  }
  // The last file is checked first, so that a cycle of `hides` is blamed on the site's file and not on a shipped one.
  for (const [rule, file] of [...filesOfRules].reverse()) refuse(file, hidingProblems(rule, rules));

  const overrides = overrideFiles.flatMap((file) =>
    file.read(overridesFileSchema).overrides.flatMap((override, index) => {
      const place = ['overrides', index];
      // A pattern passes over the rules that it cannot apply to, where an id would be refused.
      const onlyJobs = override.rule.includes('*') && isAboutJobs(override);
      const named = [...rules.values()].filter(
        ({ id, scope }) => matches(override.rule, id) && (scope === 'job' || !onlyJobs),
      );
      if (named.length === 0) {
        const hint = didYouMean(override.rule, rules.keys()) || '; `gpu-waste rules list` names them';
        refuse(file, [{ path: ['rule'], message: `unknown rule "${override.rule}"${hint}` }], place);
      }
      return named.map((rule) => {
        // Checking links named conditions in place, so each rule gets a copy.
        const own = { ...structuredClone(override), rule: rule.id };
        refuse(file, overrideProblems(own, rule, catalogue), place);
        return { ...own, source: `${file.path}: overrides[${index}]` };
      });
    }),
  );
  return { rules: [...rules.values()].sort((a, b) => a.rank - b.rank || (a.id < b.id ? -1 : 1)), overrides };
}

export const SHIPPED_RULES = packageFile('rules');

export function loadRuleSet(sitePaths: readonly string[] = []): RuleSet {
  return readRuleSet([SHIPPED_RULES, ...sitePaths], FACTS);
}

/** The shipped rules plus a site's files or folders. Throws a UserError that names the file, the line and the cause. */
export function loadEvaluator(sitePaths: readonly string[] = [], options?: RuleOptions): Evaluator {
  return createEvaluator(loadRuleSet(sitePaths), FACTS, options);
}
