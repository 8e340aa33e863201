import { Engine, type TopLevelCondition } from 'json-rules-engine';
import PQueue from 'p-queue';
import { sum } from '../../util/statistics.js';
import { COSTS, type FactInfo, type Facts } from '../facts/fact.js';
import {
  type Comparison,
  type Condition,
  comparisonsOf,
  isReference,
  type Literal,
  type Operator,
  partsOf,
} from './schema/condition.js';
import { inUnit, type Vocabulary } from './vocabulary.js';

const MOST_ANSWERS = 4096;
/** A cache key has one digit in base 3 for each comparison, and a double holds this many such digits exactly. */
const MOST_DIGITS = 33;

/** The engine would let `not` and `notEqual` fire on NaN, so a number that is no reading counts as unknown. */
export function known(facts: Facts, name: string, info?: FactInfo): Literal | undefined {
  const value = facts.get(name, info);
  return typeof value === 'number' && !Number.isFinite(value) ? undefined : value;
}

/** One side of a comparison: a fact to read, or a value fixed when the rule was loaded. */
export interface Operand {
  name: string;
  fixed: Literal | undefined;
  info: FactInfo | undefined;
}

export function operandNamed(name: string, vocabulary: Vocabulary): Operand {
  // V8 interns an object's keys, and finds an interned string in a map several times quicker than one cut from a file.
  const [interned = name] = Object.keys({ [name]: 0 });
  return { name: interned, fixed: vocabulary.params.get(name)?.value, info: vocabulary.facts.get(name) };
}

export function valueFor({ name, fixed, info }: Operand, facts: Facts): Literal | undefined {
  return fixed ?? known(facts, name, info);
}

export function operandsOf({ fact, value }: Comparison, vocabulary: Vocabulary): { left: Operand; right: Operand } {
  const right = isReference(value)
    ? operandNamed(value.fact, vocabulary)
    : { name: '', fixed: inUnit(value, vocabulary.unitOf(fact) ?? 'text'), info: undefined };
  return { left: operandNamed(fact, vocabulary), right };
}

/** Reduces two values to 0, 1 or 2, keeping all that an operator's result depends on. Undefined if it cannot. */
type Relation = (left: Literal, right: Literal) => number | undefined;

const equality: Relation = (left, right) => Number(left === right);
const order: Relation = (left, right) =>
  typeof left === 'number' && typeof right === 'number' ? 1 + Math.sign(left - right) : undefined;
const membership: Relation = (item, list) =>
  typeof list === 'object' ? Number(list.includes(item as string)) : undefined;

/** The operators that the cache understands. A condition with any other is run by the engine for every subject. */
const RELATIONS: Partial<Record<Operator, Relation>> = {
  equal: equality,
  notEqual: equality,
  lessThan: order,
  lessThanInclusive: order,
  greaterThan: order,
  greaterThanInclusive: order,
  in: membership,
  notIn: membership,
  contains: (list, item) => membership(item, list),
  doesNotContain: (list, item) => membership(item, list),
};

interface Operands {
  left: Operand;
  right: Operand;
  relation: Relation | undefined;
}

function forEngine(condition: Condition, vocabulary: Vocabulary): Condition {
  if ('all' in condition) return { all: condition.all.map((part) => forEngine(part, vocabulary)) };
  if ('any' in condition) return { any: condition.any.map((part) => forEngine(part, vocabulary)) };
  if ('not' in condition) return { not: forEngine(condition.not, vocabulary) };
  return { ...condition, value: operandsOf(condition, vocabulary).right.fixed ?? condition.value };
}

/** Adds up the costs of the facts that were read. */
export interface Effort {
  spent: number;
}

const UNCOUNTED: Effort = { spent: 0 };

/** For each operator, whether it holds for each of the three results of its relation. */
const OUTCOMES: Partial<Record<Operator, readonly boolean[]>> = {
  equal: [false, true],
  notEqual: [true, false],
  lessThan: [true, false, false],
  lessThanInclusive: [true, true, false],
  greaterThan: [false, false, true],
  greaterThanInclusive: [false, true, true],
  in: [false, true],
  notIn: [true, false],
  contains: [false, true],
  doesNotContain: [true, false],
};

/** A condition with its negations moved into its comparisons, and the cheapest of its parts first. */
interface Plan {
  /** Reads only as many facts as it must. Undefined if one of them is unknown, and true where it cannot tell. */
  follow(facts: Facts, effort: Effort): boolean | undefined;
  cost: number;
  /** If it gives true, it has read every fact and understood every comparison, so the condition is sure to hold. */
  proves: boolean;
}

function planOfComparison(comparison: Comparison, vocabulary: Vocabulary, negated: boolean): Plan {
  const { left, right } = operandsOf(comparison, vocabulary);
  const costOf = ({ fixed, info }: Operand): number => (fixed === undefined ? (info?.cost ?? COSTS.search) : 0);
  const cost = costOf(left) + costOf(right);
  const relation = RELATIONS[comparison.operator];
  const outcomes = OUTCOMES[comparison.operator]?.map((holds) => holds !== negated) ?? [];
  const [{ name, info }, { fixed: threshold }] = [left, right];
  // Most comparisons are of a fact with a number, and these run millions of times.
  if (relation === order && left.fixed === undefined && typeof threshold === 'number') {
    const [below, at, above] = outcomes;
    const follow: Plan['follow'] = (facts, effort) => {
      effort.spent += cost;
      const value = facts.get(name, info);
      if (typeof value !== 'number') return value === undefined ? undefined : true;
      if (!Number.isFinite(value)) return undefined;
      return value < threshold ? below : value > threshold ? above : at;
    };
    return { follow, cost, proves: true };
  }
  const follow: Plan['follow'] = (facts, effort) => {
    effort.spent += cost;
    const first = valueFor(left, facts);
    const second = first === undefined ? undefined : valueFor(right, facts);
    if (first === undefined || second === undefined) return undefined;
    const related = relation?.(first, second);
    return related === undefined || outcomes[related] !== false;
  };
  return { follow, cost, proves: relation !== undefined };
}

function planOf(condition: Condition, vocabulary: Vocabulary, negated = false): Plan {
  if ('not' in condition) return planOf(condition.not, vocabulary, !negated);
  if ('fact' in condition) return planOfComparison(condition, vocabulary, negated);
  const parts = partsOf(condition).map(([, part]) => planOf(part, vocabulary, negated));
  if (parts.length === 1) return parts[0] as Plan;
  parts.sort((a, b) => a.cost - b.cost);
  const needsAll = 'all' in condition !== negated;
  const follow: Plan['follow'] = (facts, effort) => {
    for (let at = 0; at < parts.length; at++) {
      const result = (parts[at] as Plan).follow(facts, effort);
      if (result !== needsAll) return result;
    }
    return needsAll;
  };
  return { follow, cost: sum(parts.map(({ cost }) => cost)), proves: needsAll && parts.every(({ proves }) => proves) };
}

/** A run of json-rules-engine that has yet to be made. */
export type EngineRun = () => Promise<void>;

/**
 * A rule's condition, with a cache of json-rules-engine's answers to it. A run of the engine costs tens of
 * microseconds, and its answer depends only on whether each fact is below, at or above its threshold (or in its list).
 * Subjects that are alike in this share one run.
 */
export class Predicate {
  private readonly comparisons: Operands[];
  private readonly plan: Plan;
  private readonly cache = new Map<number, boolean>();
  /** Answers that cannot be shared. Each is valid only for the facts of the one evaluation that asked for it. */
  private readonly uncached = new WeakMap<Facts, boolean>();
  private engine: Engine | undefined;
  /** The facts that the condition reads, without params. */
  readonly factNames: readonly string[];

  constructor(
    readonly condition: Condition,
    private readonly vocabulary: Vocabulary,
  ) {
    this.comparisons = comparisonsOf(condition).map(({ comparison }, at) => ({
      relation: at < MOST_DIGITS ? RELATIONS[comparison.operator] : undefined,
      ...operandsOf(comparison, vocabulary),
    }));
    this.plan = planOf(condition, vocabulary);
    const operands = this.comparisons.flatMap(({ left, right }) => [left, right]);
    this.factNames = [...new Set(operands.filter(({ fixed }) => fixed === undefined).map(({ name }) => name))];
  }

  /** False only if the condition is sure to be false or unknown, which one cheap fact can often show. */
  mayHold(facts: Facts, effort = UNCOUNTED): boolean {
    return this.plan.follow(facts, effort) === true;
  }

  /** For a caller to whom false and unknown are the same. */
  isTrue(facts: Facts, pending: EngineRun[]): boolean {
    return this.mayHold(facts) && this.holds(facts, pending) === true;
  }

  /** What `isTrue` gives, but without reading the facts again for the engine where they leave no doubt. */
  isSurelyTrue(facts: Facts, pending: EngineRun[], effort = UNCOUNTED): boolean {
    return this.mayHold(facts, effort) && (this.plan.proves || this.holds(facts, pending) === true);
  }

  /** Undefined when a fact is unknown, or when the engine must run first. That run is then added to `pending`. */
  holds(facts: Facts, pending: EngineRun[]): boolean | undefined {
    // The key becomes NaN if the cache does not understand one of the comparisons.
    let key = 0;
    for (const comparison of this.comparisons) {
      const left = valueFor(comparison.left, facts);
      if (left === undefined) return undefined;
      const right = valueFor(comparison.right, facts);
      if (right === undefined) return undefined;
      key = key * 3 + (comparison.relation?.(left, right) ?? Number.NaN);
    }
    const answer = Number.isNaN(key) ? this.uncached.get(facts) : this.cache.get(key);
    if (answer === undefined) pending.push(this.engineRun(key, facts));
    return answer;
  }

  private engineRun(key: number, facts: Facts): EngineRun {
    const values: Record<string, Literal | undefined> = {};
    for (const [name, { value }] of this.vocabulary.params) values[name] = value;
    for (const name of this.factNames) values[name] = facts.get(name);
    return async () => {
      if (this.cache.has(key)) return;
      const conditions = { all: [forEngine(this.condition, this.vocabulary)] } as TopLevelCondition;
      this.engine ??= new Engine([{ conditions, event: { type: 'holds' } }]);
      const holds = (await this.engine.run(values)).events.length > 0;
      if (Number.isNaN(key)) this.uncached.set(facts, holds);
      else this.cache.set(key, holds);
      if (this.cache.size > MOST_ANSWERS) this.cache.delete(this.cache.keys().next().value as number);
    };
  }
}

// When two runs of json-rules-engine overlap, one may skip rules without an error, so only one runs at a time.
const engineQueue = new PQueue({ concurrency: 1 });

/**
 * Calls the synchronous `attempt`, makes the engine runs that it asked for, and repeats until it asks for none. It
 * nearly always asks for none, and its result then comes without a promise.
 */
export function withEngineRuns<T>(attempt: (pending: EngineRun[]) => T): T | Promise<T> {
  const pending: EngineRun[] = [];
  const result = attempt(pending);
  return pending.length === 0 ? result : engineQueue.addAll(pending).then(() => withEngineRuns(attempt));
}
