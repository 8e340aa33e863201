import fc from 'fast-check';
import { Engine } from 'json-rules-engine';
import { afterEach, expect, it, vi } from 'vitest';
import { Predicate, withEngineRuns } from '../../../src/engine/rules/predicate.js';
import { OPERATORS } from '../../../src/engine/rules/schema/condition.js';
import { Vocabulary } from '../../../src/engine/rules/vocabulary.js';
import { readRuleSet } from '../../../src/inputs/rule-files/load.js';
import { catalogue, check, evaluatorOf, folderOf, is, job, param, rule, stateOf } from './support.js';

afterEach(() => vi.restoreAllMocks());

// Few distinct values, so that ties are common and most subjects meet a remembered answer.
const ratio = fc.constantFrom(0, 0.2, 0.5, 0.7, 1);
const ratioFact = fc.constantFrom('duty.mean', 'duty.p10', 'smActive.p90');
const word = fc.constantFrom('jax', 'nccl', 'vllm', '');
const ratios = fc.array(ratio, { minLength: 1, maxLength: 3 });
const one = fc.constant;
const params = { low: 0.2, long: '10m', tool: 'jax', tools: ['jax', 'vllm'] };
const paramFacts = { 'params.low': 0.2, 'params.long': 600, 'params.tool': 'jax', 'params.tools': ['jax', 'vllm'] };

const exact = ['equal', 'notEqual'];
const ordered = [...exact, 'lessThan', 'lessThanInclusive', 'greaterThan', 'greaterThanInclusive'];
const forms = [
  { operators: ordered, fact: ratioFact, values: [ratio, fc.record({ fact: ratioFact }), one(param('low'))] },
  { operators: ordered, fact: one('job.age'), values: [one(600), one(param('long'))] },
  { operators: exact, fact: one('job.name'), values: [word, one(param('tool'))] },
  { operators: exact, fact: one('job.shared'), values: [fc.boolean()] },
  { operators: ['in', 'notIn'], fact: ratioFact, values: [ratios] },
  {
    operators: ['in', 'notIn'],
    fact: one('job.name'),
    values: [fc.array(word, { minLength: 1 }), one({ fact: 'job.hints' }), one(param('tools'))],
  },
  {
    operators: ['contains', 'doesNotContain'],
    fact: one('job.hints'),
    values: [word, one({ fact: 'job.name' }), one(param('tool'))],
  },
];

/** Throws for an operator that the rule schema allows and that has no form above. */
const comparisonWith = (operator) =>
  fc.oneof(
    ...forms
      .filter(({ operators }) => operators.includes(operator))
      .map(({ fact, values }) => fc.record({ fact, operator: one(operator), value: fc.oneof(...values) })),
  );
const comparison = fc.oneof(...OPERATORS.map(comparisonWith));

function conditions(depth) {
  if (depth === 0) return comparison;
  const inner = conditions(depth - 1);
  const parts = fc.array(inner, { minLength: 1, maxLength: 3 });
  return fc.oneof(comparison, fc.record({ all: parts }), fc.record({ any: parts }), fc.record({ not: inner }));
}

const orElse = (usual, ...rare) => fc.oneof({ arbitrary: usual, weight: 20 }, fc.constantFrom(undefined, ...rare));
const reading = orElse(ratio, Number.NaN, Number.POSITIVE_INFINITY, -0, 0.2 + 1e-16, Number.MIN_VALUE);
const subject = fc.record({
  'duty.mean': reading,
  'duty.p10': reading,
  'smActive.p90': reading,
  'job.age': orElse(fc.constantFrom(599, 600, 601)),
  'job.name': orElse(word),
  'job.hints': orElse(fc.array(word, { maxLength: 2 })),
  'job.shared': orElse(fc.boolean()),
});

/** An engine with no cache. It is denied numbers that are no readings, and a missing fact makes it refuse to decide. */
async function plainVerdict(when, values) {
  const engine = new Engine([{ conditions: { all: [structuredClone(when)] }, event: { type: 'holds' } }]);
  const isReading = ([, value]) => (typeof value === 'number' ? Number.isFinite(value) : value !== undefined);
  try {
    const { events } = await engine.run({
      ...Object.fromEntries(Object.entries(values).filter(isReading)),
      ...paramFacts,
    });
    return events.length > 0 ? 'holds' : 'false';
  } catch (error) {
    expect(error).toMatchObject({ code: 'UNDEFINED_FACT' });
    return 'unknown';
  }
}

async function compareVerdicts(condition, numRuns) {
  const seen = new Set();
  const property = fc.asyncProperty(
    condition,
    fc.array(subject, { minLength: 30, maxLength: 30 }),
    async (when, all) => {
      const evaluator = evaluatorOf(rule({ params, checks: [check(when)] }));
      for (const values of all) {
        const expected = await plainVerdict(when, values);
        seen.add(expected);
        expect(await stateOf(evaluator, values)).toBe(expected);
        expect((await evaluator.explain(job(values)))[0].state).toBe(expected);
      }
    },
  );
  await fc.assert(property, { seed: 20_260_101, numRuns });
  return [...seen].sort();
}

it.each(OPERATORS)('gives the verdicts of an uncached engine for %s', async (operator) => {
  expect(await compareVerdicts(comparisonWith(operator), 15)).toEqual(['false', 'holds', 'unknown']);
});

it('gives the verdicts of an uncached engine for nested all, any and not', async () => {
  expect(await compareVerdicts(conditions(3), 100)).toEqual(['false', 'holds', 'unknown']);
});

it('a skim leaves out only rules that do not hold, whatever their vetoes and checks', async () => {
  const some = (minLength) => fc.array(conditions(2), { minLength, maxLength: 2 });
  const rules = fc.record({ overruling: some(0), vetoes: some(0), checks: some(1) });
  const seen = { held: 0, leftOut: 0 };
  const property = fc.asyncProperty(rules, fc.array(subject, { minLength: 20, maxLength: 20 }), async (parts, all) => {
    const checks = [
      ...parts.overruling.map((when) => check(when, { overrules: true })),
      ...parts.checks.map((when) => check(when)),
    ];
    const unless = parts.vetoes.map((when) => ({ when, because: 'It is fine.' }));
    const evaluator = evaluatorOf(rule({ params, checks, unless }));
    for (const values of all) {
      const holds = async (when) => (await plainVerdict(when, values)) === 'holds';
      const [overrules, isVetoed] = await Promise.all(
        [parts.overruling, parts.vetoes].map(async (list) => (await Promise.all(list.map(holds))).includes(true)),
      );
      const states = await Promise.all(parts.checks.map((when) => plainVerdict(when, values)));
      const expected = overrules || (!isVetoed && states.find((state) => state !== 'unknown') === 'holds');
      const [skimmed] = await evaluator.judge(job(values), true);
      expect(skimmed?.state === 'holds').toBe(expected);
      const [whileOpen] = await evaluator.judge({ ...job(values), openRules: ['slow'] }, true);
      expect(whileOpen.state).toBe(await stateOf(evaluator, values));
      seen.held += Number(expected);
      seen.leftOut += Number(!skimmed);
    }
  });
  await fc.assert(property, { seed: 20_260_101, numRuns: 40, endOnFailure: true });
  expect(Math.min(seen.held, seen.leftOut)).toBeGreaterThan(100);
});

// Rule files cannot have these conditions. In each, a cache that guessed would give both subjects the same key.
const fillers = Array.from({ length: 40 }, () => is('job.gpus', 'greaterThan', 0));
it.each([
  ['an operator that is new to it', is('duty.mean', 'everyValue:greaterThan', [0.3, 0.4]), 0.9, 0.1],
  ['an operator on values of another type', is('job.name', 'in', 'resnet'), 'net', 'gpt'],
  ['more comparisons than fit a key', { all: [...fillers, is('duty.mean', 'greaterThan', 0.5)] }, 0.9, 0.1],
])('goes round the cache for %s', async (_, when, matching, other) => {
  const [file] = readRuleSet([folderOf(rule())], catalogue).rules;
  const predicate = new Predicate(when, new Vocabulary(file, catalogue));
  const holdsFor = (value) => {
    const facts = new Map(Object.entries({ 'job.gpus': 1, 'duty.mean': value, 'job.name': value }));
    return withEngineRuns((pending) => predicate.holds(facts, pending));
  };
  expect(await Promise.all([matching, other, matching].map(holdsFor))).toEqual([true, false, true]);
});

it('tells subjects apart by the first and by the last of 32 comparisons', async () => {
  const filler = Array.from({ length: 30 }, () => is('job.gpus', 'greaterThan', 0));
  const when = { all: [is('duty.p10', 'greaterThan', 0.5), ...filler, is('duty.mean', 'greaterThan', 0.5)] };
  const evaluator = evaluatorOf(rule({ checks: [check(when)] }));
  const state = (first, last) => stateOf(evaluator, { 'duty.p10': first, 'job.gpus': 1, 'duty.mean': last });
  expect([await state(1, 1), await state(1, 0.5), await state(0.5, 1)]).toEqual(['holds', 'false', 'false']);
});

it('runs the engine once for subjects that compare alike with the threshold, and never twice at a time', async () => {
  const run = Engine.prototype.run;
  const running = { now: 0, most: 0 };
  const spy = vi.spyOn(Engine.prototype, 'run').mockImplementation(function (facts) {
    running.most = Math.max(running.most, ++running.now);
    return run.call(this, facts).finally(() => running.now--);
  });
  const evaluator = evaluatorOf(rule());
  const duties = Array.from({ length: 1000 }, (_, index) => index / 1000);
  const states = await Promise.all(duties.map((duty) => stateOf(evaluator, { 'duty.mean': duty })));
  expect(states).toEqual(duties.map((duty) => (duty < 0.2 ? 'holds' : 'false')));
  expect(spy).toHaveBeenCalledTimes(3);
  expect(running.most).toBe(1);
});
