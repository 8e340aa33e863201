export type Labels = Readonly<Record<string, string | undefined>>;

/** One line of Prometheus's text format. */
export interface Sample {
  name: string;
  /** The text between the braces. It repeats across lines and scrapes, so callers cache what they parse from it. */
  labelText: string;
  /** NaN where the line has no value, as in a list of series copied from Prometheus's own pages. */
  value: number;
}

const METRIC_NAME = /[a-zA-Z_:][\w:]*/y;
const LABEL_START = /[ \t]*([a-zA-Z_]\w*)[ \t]*=[ \t]*"/y;
const LABEL_END = /[ \t]*(?:,[ \t]*|$)/y;
const VALUE =
  /^[ \t]*([+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?|nan))(?:[ \t]+-?[\d.]+)?\s*(?:#.*)?$/is;

/** The index of the quote that ends the string whose text begins at `from`, or -1. */
function closingQuote(text: string, from: number): number {
  for (let at = from; at < text.length; at++) {
    if (text[at] === '\\') at++;
    else if (text[at] === '"') return at;
  }
  return -1;
}

function closingBrace(line: string, open: number): number {
  const first = line.indexOf('}', open);
  if (first < 0 || !line.includes('}', first + 1)) return first;
  for (let at = open; at > 0 && at < line.length; at++) {
    if (line[at] === '}') return at;
    if (line[at] === '"') at = closingQuote(line, at + 1);
  }
  return -1;
}

function parseValue(text: string): number | undefined {
  const written = VALUE.exec(text)?.[1];
  if (written === undefined) return text.trim() === '' ? Number.NaN : undefined;
  const value = Number(written);
  if (!Number.isNaN(value) || !/inf/i.test(written)) return value;
  return written.startsWith('-') ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
}

function parseSample(line: string, name: string): Sample | undefined {
  let open = name.length;
  while (line[open] === ' ' || line[open] === '\t') open++;
  if (line[open] !== '{') {
    const value = open > name.length ? parseValue(line.slice(open)) : undefined;
    return value === undefined ? undefined : { name, labelText: '', value };
  }
  const close = closingBrace(line, open);
  const value = close < 0 ? undefined : parseValue(line.slice(close + 1));
  return value === undefined ? undefined : { name, labelText: line.slice(open + 1, close), value };
}

const [SPACE, OPEN, CLOSE, POINT, ZERO, NINE] = [32, 123, 125, 46, 48, 57];

/** Nearly every value is digits with at most one point, after one space, and needs no regular expression. */
function valueBetween(text: string, from: number, to: number): number | undefined {
  let at = text.charCodeAt(from) === SPACE ? from + 1 : to + 1;
  for (; at < to; at++) {
    const code = text.charCodeAt(at);
    if (code !== POINT && (code < ZERO || code > NINE)) break;
  }
  const plain = at === to && to > from + 1 ? Number(text.slice(from + 1, to)) : Number.NaN;
  return Number.isNaN(plain) ? parseValue(text.slice(from, to)) : plain;
}

/** The sample on a line whose labels, which begin at `open`, are the expected ones. */
function expectedSample(text: string, open: number, end: number, name: string, labelText: string): Sample | undefined {
  const close = open + 1 + labelText.length;
  const fits = close < end && text.charCodeAt(open) === OPEN && text.charCodeAt(close) === CLOSE;
  const value = fits && text.slice(open + 1, close) === labelText ? valueBetween(text, close + 1, end) : undefined;
  return value === undefined ? undefined : { name, labelText, value };
}

/**
 * Visits the samples whose name is wanted, and gives the numbers of the lines that could not be read, among them
 * those for which `visit` returned false. An unwanted line costs little more than finding its end.
 * `expected` may give well-formed labels that the next sample is likely to have, which are then compared and not parsed.
 */
export function scanExposition(
  text: string,
  wanted: (name: string) => boolean,
  visit: (sample: Sample) => boolean,
  expected?: () => string | undefined,
): number[] {
  const badLines: number[] = [];
  let name: string | undefined;
  let isWanted = false;
  for (let start = 0, end = 0, lineNumber = 1; start < text.length; start = end + 1, lineNumber++) {
    end = text.indexOf('\n', start);
    if (end < 0) end = text.length;
    while (start < end && text.charCodeAt(start) <= 0x20) start++;
    if (start === end || text[start] === '#') continue;
    // A metric's lines come together, so most have the name of the line before.
    if (
      name === undefined ||
      text.charCodeAt(start + name.length) !== OPEN ||
      text.slice(start, start + name.length) !== name
    ) {
      METRIC_NAME.lastIndex = start;
      name = METRIC_NAME.test(text) ? text.slice(start, METRIC_NAME.lastIndex) : undefined;
      isWanted = name !== undefined && wanted(name);
    }
    if (name === undefined) badLines.push(lineNumber);
    if (name === undefined || !isWanted) continue;
    const labelText = expected?.();
    const sample =
      (labelText && expectedSample(text, start + name.length, end, name, labelText)) ||
      parseSample(text.slice(start, end), name);
    if (!sample || !visit(sample)) badLines.push(lineNumber);
  }
  return badLines;
}

function unescaped(value: string): string {
  return value.includes('\\') ? value.replace(/\\([\\"n])/g, (_, char: string) => (char === 'n' ? '\n' : char)) : value;
}

/** Returns undefined where the text is broken, as it is when an exporter leaves a quote in a value unescaped. */
export function parseLabels(labelText: string): Record<string, string> | undefined {
  const labels: Record<string, string> = Object.create(null);
  const text = labelText.trim();
  for (let at = 0; at < text.length; at = LABEL_END.lastIndex) {
    LABEL_START.lastIndex = at;
    const name = LABEL_START.exec(text)?.[1];
    const end = name === undefined ? -1 : closingQuote(text, LABEL_START.lastIndex);
    LABEL_END.lastIndex = end + 1;
    if (name === undefined || end < 0 || !LABEL_END.test(text)) return undefined;
    labels[name] = unescaped(text.slice(LABEL_START.lastIndex, end));
  }
  return labels;
}
