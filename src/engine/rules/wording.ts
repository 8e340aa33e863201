import type { Quoter } from '../../util/paste/languages.js';
import { quotersFor } from '../../util/paste/quote.js';
import type { Facts, FactUnit } from '../facts/fact.js';
import { known, type Operand, operandNamed, valueFor } from './predicate.js';
import { formatRaw, formatValue, type Placeholder, parseTemplate } from './template.js';
import type { Vocabulary } from './vocabulary.js';

type Slot = Operand & Placeholder & { unit: FactUnit; quote?: Quoter };

/** This fact is a whole line to paste, whose own values are quoted already. */
const WHOLE_LINE = 'smaller.request';

/** Params are the site's own words and numbers are ours. Only the text of a fact may come from a user or a node. */
const isUsersText = ({ fixed, forms, unit, name }: Slot): boolean =>
  fixed === undefined && !forms && (unit === 'text' || unit === 'list') && name !== WHOLE_LINE;

function written(slot: Slot, facts: Facts): string | undefined {
  const value = valueFor(slot, facts) ?? 'unknown';
  if (slot.forms) return slot.forms[value === 1 ? 0 : 1];
  const text = slot.raw ? formatRaw(value) : formatValue(value, slot.unit);
  return slot.quote ? slot.quote(text) : text;
}

/** A checked template, ready to take a subject's numbers. */
export class Wording {
  private readonly parts: (string | Slot)[];
  private readonly quoted: Slot[] = [];
  /** The facts that the template reads, without params. */
  readonly factNames: readonly string[];

  constructor(template: string, vocabulary: Vocabulary) {
    this.parts = parseTemplate(template).map((part) => {
      if (typeof part === 'string') return part;
      if ('stray' in part) return part.stray;
      const { name, fixed, info } = operandNamed(part.name, vocabulary);
      return {
        name,
        fixed,
        info,
        unit: vocabulary.unitOf(name) ?? 'text',
        raw: part.raw,
        forms: part.forms,
        quote: undefined,
      };
    });
    this.factNames = this.parts.flatMap((part) =>
      typeof part === 'string' || part.fixed !== undefined ? [] : part.name,
    );
  }

  /** A template of lines to paste, in which the text of each fact is quoted for the language of its line. */
  static toPaste(template: string, vocabulary: Vocabulary): Wording {
    const wording = new Wording(template, vocabulary);
    const pieces = [''];
    for (const part of wording.parts) {
      if (typeof part === 'string') pieces.push(pieces.pop() + part);
      else if (!isUsersText(part)) pieces.push(`${pieces.pop()}${part.fixed ?? part.forms?.[0] ?? 1}`);
      else {
        pieces.push('');
        wording.quoted.push(part);
      }
    }
    const quoters = quotersFor(pieces);
    for (const [at, slot] of wording.quoted.entries()) slot.quote = quoters[at];
    return wording;
  }

  /** A value that cannot be quoted safely counts as unknown, so that its fix is left out. */
  isKnown(facts: Facts): boolean {
    for (const name of this.factNames) if (known(facts, name) === undefined) return false;
    for (const slot of this.quoted) if (written(slot, facts) === undefined) return false;
    return true;
  }

  fill(facts: Facts): string {
    const pieces: (string | undefined)[] = [];
    for (const part of this.parts) pieces.push(typeof part === 'string' ? part : written(part, facts));
    return pieces.join('');
  }
}
