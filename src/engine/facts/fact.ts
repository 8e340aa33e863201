import { formatList } from '../../util/format.js';
import { insert } from '../../util/statistics.js';
import type { NumberUnit } from '../telemetry/signals.js';

export const SCOPES = ['job', 'device', 'node', 'cluster'] as const;
export type Scope = (typeof SCOPES)[number];

/** `list` is a list of words, for `contains` and `doesNotContain`. */
export type FactUnit = NumberUnit | 'text' | 'flag' | 'list';
export type FactValue = number | string | boolean | readonly string[];

/** About how much work it is to read a fact: one that is at hand, one from a series, and one that needs a search. */
export const COSTS = { atHand: 1, series: 6, search: 40 };

export interface FactInfo {
  unit: FactUnit;
  meaning: string;
  /** Every value that a text fact can take, where they are few. */
  values?: readonly string[];
  /** One of `COSTS`; `search` if left out. It decides only the order in which facts are read. */
  cost?: number;
  /** Set for `duty.p90` and its like, so that lists can name each series and each statistic once. */
  series?: { name: string; meaning: string; statistic: string };
}

export interface FactDefinition<View> extends FactInfo {
  /** Undefined means unknown. */
  read(view: View): FactValue | undefined;
}

export type FactGroup<View> = Record<string, FactDefinition<View>>;

/** A subject's facts over one window, each computed when first asked for. */
export interface Facts {
  /** `info` is the fact's entry in the catalogue, which saves looking it up. */
  get(name: string, info?: FactInfo): FactValue | undefined;
}

/** Why a subject cannot be judged over a window now, in words for `why`: the grace, too little data, a stale scheduler. */
export interface Withheld {
  withheld: string;
}

/** What a site's overrides can select on. */
export interface SubjectLabels {
  cluster: string;
  partition?: string;
  qos?: string;
  namespace?: string;
  team?: string;
  user?: string;
  name?: string;
}

/** A job, device, node or cluster, as the rules see it in one evaluation. */
export interface Subject {
  scope: Scope;
  labels: SubjectLabels;
  /** The rules that have a finding open for this subject. */
  openRules?: readonly string[];
  /** The evaluator's notes on what last ruled out each rule, where the subject can keep them. They only save time. */
  notes?: number[];
  /** `grace` replaces the site's start-up grace for a job. */
  factsOver(windowSeconds: number, grace?: number): Facts | Withheld;
}

type Shared = { compute: unknown; result: unknown; before: Shared | undefined };

/** The object that a subject's facts are read from. It caches the results that several facts share. */
export class View {
  /** The latest result. A view has few, so a list is quicker than a map. */
  private shared: Shared | undefined;

  /** Runs `compute` once for this view, and returns the same result from then on. */
  once<Result>(compute: (view: this) => Result): Result {
    for (let known = this.shared; known; known = known.before)
      if (known.compute === compute) return known.result as Result;
    const result = compute(this);
    this.shared = { compute, result, before: this.shared };
    return result;
  }
}

export type Define<Subject, Inputs extends unknown[] = [view: Subject]> = (
  unit: FactUnit,
  meaning: string,
  read: (...inputs: Inputs) => FactValue | undefined,
  values?: readonly string[],
) => FactDefinition<Subject>;

/** Returns a function that defines facts about one kind of view. A fact that reads as NaN is unknown. */
export function definer<Subject>(): Define<Subject> {
  return (unit, meaning, read, values) => ({ unit, meaning, read, ...(values && { values }) });
}

export type Compute<Subject, Result> = (view: Subject) => Result | undefined;

/** Like `definer`, for facts that read the result of `compute`. They are all unknown when it has none. */
export function definerFrom<Subject extends View, Result>(
  compute: Compute<Subject, Result>,
): Define<Subject, [Result, Subject]> {
  return (unit, meaning, read, values) => {
    const readResult = (view: Subject): FactValue | undefined => {
      const result = view.once(compute);
      return result === undefined ? undefined : read(result, view);
    };
    return definer<Subject>()(unit, meaning, readResult, values);
  };
}

/** The distinct names as a list in words, for a text fact. It is unknown when there are none. */
export const listed = (names: readonly (string | undefined)[]): string | undefined =>
  formatList([...new Set(names.flatMap((name) => name ?? []))]) || undefined;

export function mergeFacts<Subject>(...groups: FactGroup<Subject>[]): ReadonlyMap<string, FactDefinition<Subject>> {
  // With every field in its place the definitions have one V8 hidden class, which makes reading them quicker.
  const uniform = ({ unit, meaning, read, values, series, cost = COSTS.search }: FactDefinition<Subject>) => ({
    unit,
    meaning,
    read,
    values,
    series,
    cost,
  });
  return new Map(groups.flatMap((group) => Object.entries(group)).map(([name, fact]) => [name, uniform(fact)]));
}

/** Gives a cost to those of the group's facts that have none. */
export function costing<Subject>(cost: number, group: FactGroup<Subject>): FactGroup<Subject> {
  return Object.fromEntries(Object.entries(group).map(([name, definition]) => [name, { cost, ...definition }]));
}

export class FactsOfView<Subject> implements Facts {
  private searched: Map<string, FactValue | null> | undefined;

  constructor(
    private readonly definitions: ReadonlyMap<string, FactDefinition<Subject>>,
    private readonly view: Subject,
  ) {}

  get(name: string, info?: Partial<FactDefinition<Subject>>): FactValue | undefined {
    const definition = info?.read ? (info as FactDefinition<Subject>) : this.definitions.get(name);
    // Reading the cheaper facts again is less work than keeping them.
    if (!definition || definition.cost !== COSTS.search) return this.read(definition);
    this.searched ??= new Map();
    const known = this.searched.get(name);
    return (known === undefined ? insert(this.searched, name, this.read(definition) ?? null) : known) ?? undefined;
  }

  private read(definition: FactDefinition<Subject> | undefined): FactValue | undefined {
    const value = definition?.read(this.view);
    return typeof value === 'number' && !Number.isFinite(value) ? undefined : value;
  }
}
