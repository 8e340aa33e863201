/** In the order of their numbers in the remote-read protocol. */
export const MATCH_OPERATORS = ['=', '!=', '=~', '!~'] as const;

export type Matcher = readonly [label: string, operator: (typeof MATCH_OPERATORS)[number], value: string];

/** PromQL for the series that all the matchers accept. A single metric is named before the braces, as some servers need. */
export function selectorOf(matchers: readonly Matcher[]): string {
  const name = matchers.find(([label, operator]) => label === '__name__' && operator === '=');
  const rest = matchers
    .filter((matcher) => matcher !== name)
    .map(([label, operator, value]) => label + operator + JSON.stringify(value));
  return (name?.[2] ?? '') + (rest.length > 0 ? `{${rest}}` : '');
}
