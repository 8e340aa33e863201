import { parseJson } from '../../util/files/decode.js';

// Nearly all of a query's answer is samples, `[1700000000.5,"0.25"]`. `JSON.parse` would make an array and a string of
// each, so they are read here, and it gets the rest. A list that is written in any other way is left to it as well.

const VALUES = '"values":[[';
const [QUOTE, COMMA, POINT, ZERO, OPEN, CLOSE] = [...'",.0[]'].map((sign) => sign.charCodeAt(0)) as number[];
/** A number of up to this many digits, divided by a power of ten, is exactly what `Number` makes of it. */
const EXACT_DIGITS = 15;
const POWERS_OF_TEN = Array.from({ length: EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

class SampleScanner {
  at = 0;
  private numbers = new Float64Array(1024);

  constructor(private readonly text: string) {}

  /** Reads from a list's first sample to just after its end. Undefined unless all its samples are plain and in order. */
  list(from: number): Float64Array | undefined {
    this.at = from;
    let count = 0;
    do {
      if (!this.skips(OPEN)) return undefined;
      const time = this.decimal();
      if (!this.skips(COMMA) || !this.skips(QUOTE)) return undefined;
      const value = this.decimal();
      if (!this.skips(QUOTE) || !this.skips(CLOSE) || Number.isNaN(time + value)) return undefined;
      if (count > 0 && time < (this.numbers[count - 2] as number)) return undefined;
      if (count === this.numbers.length) this.grow();
      this.numbers[count++] = time;
      this.numbers[count++] = value;
    } while (this.skips(COMMA));
    return this.skips(CLOSE) ? this.numbers.slice(0, count) : undefined;
  }

  private skips(sign: number | undefined): boolean {
    if (this.text.charCodeAt(this.at) !== sign) return false;
    this.at++;
    return true;
  }

  /** Digits with at most one point, or else NaN. */
  private decimal(): number {
    const { text, at: start } = this;
    let [at, point, digits] = [start, -1, 0];
    for (; ; at++) {
      const code = text.charCodeAt(at);
      const digit = code - (ZERO as number);
      if (digit >= 0 && digit <= 9) digits = digits * 10 + digit;
      else if (code === POINT && point < 0 && at > start) point = at;
      else break;
    }
    this.at = at;
    if (at === start) return Number.NaN;
    if (at - start > EXACT_DIGITS) return Number(text.slice(start, at));
    return point < 0 ? digits : digits / (POWERS_OF_TEN[at - point - 1] as number);
  }

  private grow(): void {
    const larger = new Float64Array(2 * this.numbers.length);
    larger.set(this.numbers);
    this.numbers = larger;
  }
}

/** The answer's JSON, in which a series may have a number for its `values`: the place of its samples in `lists`. */
export function parseMatrix(text: string): { json: unknown; lists: Float64Array[] } {
  const scanner = new SampleScanner(text);
  const lists: Float64Array[] = [];
  const rest: string[] = [];
  let copied = 0;
  for (let at = text.indexOf(VALUES); at >= 0; at = text.indexOf(VALUES, scanner.at)) {
    const firstSample = at + VALUES.length - 1;
    const list = scanner.list(firstSample);
    if (!list) continue;
    rest.push(text.slice(copied, firstSample - 1), String(lists.push(list) - 1));
    copied = scanner.at;
  }
  return { json: parseJson(rest.join('') + text.slice(copied)), lists };
}
