import { ownCopy } from '../../util/objects.js';
import { median } from '../../util/statistics.js';
import { LEAST_STEP, MINUTE } from '../../util/time.js';

/** Agents post at least once a minute, so a node that has been silent for this long no longer has a say. */
const HEARD_FOR = 2 * MINUTE;

export const agree = (a: number, b: number): boolean => Math.abs(a - b) <= LEAST_STEP;

/** What time each node last said that it was, as an offset from steady time. A node has one vote, however often it posts. */
export class Witnesses {
  /** By the node's name alone, since a token that is tied to a node may still name any cluster. */
  private readonly votes = new Map<string, { offset: number; at: number }>();

  get size(): number {
    return this.votes.size;
  }

  hear(node: string, offset: number, at: number): void {
    const vote = this.votes.get(node);
    if (vote) [vote.offset, vote.at] = [offset, at];
    else this.votes.set(ownCopy(node), { offset, at });
  }

  clear(): void {
    this.votes.clear();
  }

  /** The time on which more than half of the nodes agree, and how many do. */
  majority(now: number): { offset: number; nodes: number } | undefined {
    for (const [node, { at }] of this.votes) if (now - at > HEARD_FOR) this.votes.delete(node);
    const offsets = [...this.votes.values()].map(({ offset }) => offset);
    const middle = median(offsets);
    const agreeing = offsets.filter((offset) => agree(offset, middle));
    return agreeing.length > offsets.length / 2 ? { offset: median(agreeing), nodes: agreeing.length } : undefined;
  }
}
