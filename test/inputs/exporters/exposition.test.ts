import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseLabels, scanExposition } from '../../../src/inputs/exporters/exposition.js';

const SEEDED = { seed: 4, numRuns: 300 };

function parse(text: string, wanted = (_name: string) => true) {
  const samples = [];
  const badLines = scanExposition(text, wanted, ({ name, labelText, value }) => {
    const labels = parseLabels(labelText);
    if (labels) samples.push({ name, labels: { ...labels }, value });
    return labels !== undefined;
  });
  return { samples, badLines };
}

const awkwardText = fc.string({ unit: fc.constantFrom(...'a1 ,{}="\\#n\né🙂') });
const sample = fc.record({
  name: fc.stringMatching(/^[a-zA-Z_:][\w:]{0,12}$/),
  labels: fc.dictionary(fc.stringMatching(/^[a-zA-Z]\w{0,6}$/), awkwardText, { maxKeys: 4, noNullPrototype: true }),
  value: fc.double().map((value) => value + 0),
});
const style = fc.record({ space: fc.constantFrom('', ' ', '\t'), end: fc.constantFrom('', ' 1767225600000', '\r') });

function write({ name, labels, value }, { space, end } = { space: '', end: '' }) {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}=${space}${JSON.stringify(text)}`);
  const number = String(value)
    .replace(/^Infinity/, '+Inf')
    .replace('Infinity', 'Inf');
  return `${space}${name}${pairs.length > 0 ? `${space}{${pairs.join(`,${space}`)}}` : ''} ${number}${end}`;
}

describe('the text format', () => {
  it('reads back whatever is written in it', () => {
    fc.assert(
      fc.property(fc.array(sample), style, (samples, written) => {
        expect(parse(samples.map((one) => write(one, written)).join('\n'))).toEqual({ samples, badLines: [] });
      }),
      SEEDED,
    );
  });

  it('keeps the lines around a damaged one', () => {
    fc.assert(
      fc.property(sample, sample, fc.nat(40), awkwardText, (good, damaged, cut, junk) => {
        const middle = write(damaged).slice(0, cut) + junk.replaceAll('\n', '');
        const { samples, badLines } = parse([write(good), middle, write(good)].join('\n'));
        expect([samples[0], samples.at(-1)]).toEqual([good, good]);
        expect(badLines.filter((line) => line !== 2)).toEqual([]);
      }),
      SEEDED,
    );
  });

  it.each([
    'a{b="say "hi""} 1',
    'a{b="c"} ERROR - FAILED TO CONVERT TO STRING',
    'a{b="c" 1',
    'a{b=c} 1',
    'a{b="c"} 0x10',
    'a{b="c"} 0,5',
    '<html>',
  ])('refuses %s', (line) => {
    expect(parse(`# HELP a\n\n${line}`)).toEqual({ samples: [], badLines: [3] });
  });

  it('reads a missing value as unknown, not as 0', () => {
    expect(parse('a{b="c"}').samples[0].value).toBeNaN();
  });

  it('reads only the wanted names, histograms with exemplars among them', () => {
    const text = 'go_info{ broken\nvllm:latency_bucket{le="+Inf",} 7.0 # {trace_id="x"} 0.5\n';
    expect(parse(text, (name) => name.startsWith('vllm:'))).toEqual({
      samples: [{ name: 'vllm:latency_bucket', labels: { le: '+Inf' }, value: 7 }],
      badLines: [],
    });
  });

  it('takes __proto__ for a label like any other', () => {
    expect(Object.entries(parseLabels('__proto__="x"'))).toEqual([['__proto__', 'x']]);
  });
});

it('reads the same whatever labels are expected', () => {
  const labels = ['gpu="0"', 'gpu="1",pod="a}b"', 'gpu="0" ', ''];
  const line = fc
    .tuple(
      fc.constantFrom('a', 'ab', ' a', '#a', '1'),
      fc.constantFrom(...labels.map((text) => `{${text}}`), ' {gpu="0"}', '{gpu="0"', ''),
      fc.constantFrom(
        ' 1',
        ' 0.25',
        ' .',
        ' 1.2.3',
        ' ',
        '',
        '7',
        ' 1e3',
        ' 0x10',
        ' -1',
        ' NaN',
        ' 1 17',
        ' 2\r',
        ' 3}',
      ),
    )
    .map((parts) => parts.join(''));
  const read = (text: string, expected?: () => string) => {
    const samples = [];
    const visit = (sample) => samples.push(sample) > 0;
    return [scanExposition(text, (name) => name !== 'ab', visit, expected), samples];
  };
  const readsAlike = (lines: string[], guess: string) => {
    const text = lines.join('\n');
    expect(read(text, () => guess)).toEqual(read(text));
  };
  fc.assert(fc.property(fc.array(line), fc.constantFrom(...labels), readsAlike), { seed: 1, numRuns: 1000 });
});
