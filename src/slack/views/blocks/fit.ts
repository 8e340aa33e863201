import { type Block, clip, present, smallPrint } from './blocks.js';

export interface Room {
  blocks: number;
  characters: number;
}

/** Slack states no size for a message's blocks, and is reported to refuse them from about 11,000 characters. */
export const MESSAGE_ROOM: Room = { blocks: 50, characters: 10_000 };
export const HOME_ROOM: Room = { blocks: 100, characters: 50_000 };

const LONGEST_TEXTS = [3000, 1500, 750, 400, 200];

function hasTextOver(value: unknown, most: number): boolean {
  if (typeof value === 'string') return value.length > most;
  return typeof value === 'object' && value !== null && Object.values(value).some((part) => hasTextOver(part, most));
}

function withTextsClipped(blocks: Block[], most: number): Block[] {
  const shorten = (key: string, value: unknown): unknown => {
    if (key !== 'text' || typeof value !== 'string' || value.length <= most) return value;
    // A table is cut between its rows.
    const rowsEnd = value.lastIndexOf('\n', most - 2);
    return rowsEnd > 0 ? `${value.slice(0, rowsEnd)}\n…` : clip(value, most);
  };
  return JSON.parse(JSON.stringify(blocks, shorten));
}

/** Shortens the longest texts first, and only then leaves out blocks. The last row of buttons always stays. */
export function fit(wanted: readonly (Block | undefined | false)[], room: Room): Block[] {
  const fits = (blocks: Block[]): boolean =>
    blocks.length <= room.blocks && JSON.stringify(blocks).length <= room.characters;
  let blocks = present(wanted);
  for (const most of LONGEST_TEXTS) {
    if (hasTextOver(blocks, most)) blocks = withTextsClipped(blocks, most);
    if (fits(blocks)) return blocks;
  }
  const lastButtons = blocks.findLast(({ type }) => type === 'actions');
  const tail = present([smallPrint('Cut short to fit in Slack.'), lastButtons]);
  const kept = blocks.filter((block) => block !== lastButtons).slice(0, room.blocks);
  while (kept.length > 0 && !fits([...kept, ...tail])) kept.pop();
  return [...kept, ...tail];
}
