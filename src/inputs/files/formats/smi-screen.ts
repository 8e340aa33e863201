import { UserError } from '../../../util/errors.js';
import { Header, readHeader } from '../table/header.js';
import type { Row } from '../table/row.js';
import { StampLines } from '../table/shell-lines.js';
import { SkippedRows } from '../table/skipped-rows.js';
import { LONGEST_LINE, openRows } from '../table/table.js';
import { type Lines, splitLines } from '../text-stream.js';
import type { TextFormat } from './format.js';

const BANNER = /^\s*\| NVIDIA-SMI \d/m;
/** `|   0  NVIDIA A40      On  |   00000000:21:00.0 Off |`. Windows has the driver model in place of `On`. */
const NAME_LINE = /^\| +(\d{1,4}) +(\S[^|]*?) +(?:On|Off|N\/A|TCC|WDDM|MCDM) *\| *([\dA-F]+:[\dA-F:.]+)/i;
/** `|  0%   48C    P0   250W /  300W |   21400MiB /  46068MiB |     88%      Default |` */
const READINGS_LINE = /^\|[^|]* (\S+) +\/ +(\S+) *\| *(?:(\S+) +\/ +(\S+)|[^|]*?) *\| *(\S+) [^|]*\|$/;
const LONGEST_SCREEN_LINE = 200;
/** `watch` puts the time at the end of its title. */
const WATCH_TITLE = /^Every [\d.,]+s: .*?(?=\w{3} \w{3} +\d)/;
const COLUMNS = ['index', 'name', 'pci.bus_id', 'power.draw', 'power.limit', 'memory.used', 'memory.total', 'sm'];

async function* rowsOf(lines: AsyncIterable<Lines>, skipped: SkippedRows): AsyncIterable<Row[]> {
  const stamps = new StampLines();
  let header: Header | undefined;
  let names: string[] | undefined;
  let screens = 0;
  let time = '';
  for await (const { first, texts, unended } of lines) {
    const rows: Row[] = [];
    for (const [offset, written] of texts.entries()) {
      const [text, line] = [written.trim().slice(0, LONGEST_SCREEN_LINE), first + offset];
      if (text === '' || (!text.startsWith('|') && stamps.take(text.replace(WATCH_TITLE, '')))) continue;
      if (BANNER.test(text)) {
        header ??= new Header([stamps.latest ? 'timestamp' : '', ...COLUMNS], ',');
        time = stamps.latest ?? '';
        screens++;
      }
      const readings = names && READINGS_LINE.exec(text)?.slice(1);
      if (header && names && readings) {
        const cells = [time, ...names, ...Array.from(readings, (cell) => cell ?? '')];
        rows.push({ header, cells, line, followsHeader: true, unended: false });
      } else if (names) skipped.skip({ line, unended }, "not a GPU's readings");
      names = NAME_LINE.exec(text)?.slice(1);
    }
    skipped.kept += rows.length;
    if (rows.length > 0) yield rows;
  }
  if (screens < 2) {
    throw new UserError(
      'this is one screen of nvidia-smi, not a log; use nvidia-smi --query-gpu=timestamp,index,name,utilization.gpu,memory.used,memory.total,power.draw --format=csv -l 1',
    );
  }
}

/** What `nvidia-smi -l` prints, or `nvidia-smi` in a loop. */
export const SMI_SCREENS: TextFormat = {
  recognises(start) {
    const screens = start.split(BANNER).length - 1;
    // A script may show one screen, and then log a table.
    const namesColumns = (line: string): boolean => !line.includes('|') && (readHeader(line)?.width ?? 0) > 1;
    return screens > 1 || (screens === 1 && !start.split(/[\r\n]+/).some(namesColumns));
  },
  async open(text, options) {
    const skipped = new SkippedRows();
    const recording = await openRows(rowsOf(splitLines(text, LONGEST_LINE), skipped), skipped, options);
    return { ...recording, format: 'nvidia-smi screens' };
  },
};
