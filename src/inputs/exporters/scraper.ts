import { REPORT_LIMITS, type ReportBody } from '../../engine/telemetry/report.js';
import { describeError } from '../../util/errors.js';
import { formatList, formatNumber, plural } from '../../util/format.js';
import { groupBy } from '../../util/statistics.js';
import { pause, wallMilliseconds } from '../../util/time.js';
import type { ExporterSource } from '../config.js';
import { HttpReader, type ReaderOptions } from '../http-reader.js';
import { ScrapeQueue, type TargetHealth } from '../scrape-queue.js';
import { FAILURES_BEFORE_WARNING, type RunningSource, type SourceContext, startLoop } from '../source.js';
import { Discovery, type Target } from './discovery.js';
import { Catalogue } from './formats/catalogue.js';
import { NodeNames } from './node-names.js';
import { ScrapeReader } from './scrape-reader.js';

/** A round is cut into slots, each with its share of the targets; waking for every target would cost more. */
const SLOTS = 30;
const SCRAPES_AT_ONCE = 256;
const MAX_SCRAPE_BYTES = 16 * 1024 * 1024;

const BAD_LINES = 'the exporter writes lines that cannot be read; save a scrape and run gpu-waste inspect';

interface TargetState extends TargetHealth {
  target: Target;
  /** A target never changes its slot, so that its scrapes stay one interval apart. */
  slot: number;
  reader: ScrapeReader;
}

export function scrapeOptions({ timeout }: ExporterSource): ReaderOptions {
  return { timeout, maxBytes: MAX_SCRAPE_BYTES, headers: { accept: 'text/plain;version=0.0.4' } };
}

/** Scrapes one group of exporters until stopped. */
export function startScraper(source: ExporterSource, context: SourceContext): RunningSource {
  const { cluster, every } = source;
  const http = new HttpReader(source, context.env, {
    ...scrapeOptions(source),
    // Connections are kept for two rounds, because opening one costs more than the scrape.
    idleMilliseconds: 2000 * every,
    isAskedInTurn: (origin) => soleOrigins.has(origin),
  });
  const queue = new ScrapeQueue(SCRAPES_AT_ONCE);
  const catalogue = new Catalogue(source.formats);
  const discovery = new Discovery(source);
  const names = new NodeNames(cluster, () => context.schedules());
  let states = new Map<string, TargetState>();
  let targetsOnHost = new Map<string, Target[]>();
  let soleOrigins = new Set<string>();
  let slotsGiven = 0;
  let setupProblems: string[] = [];
  let roundsWithSetupProblems = 0;

  function stateOf(target: Target): TargetState {
    const known = states.get(target.url.href);
    if (known) return Object.assign(known, { target });
    return {
      target,
      slot: slotsGiven++ % SLOTS,
      reader: new ScrapeReader(catalogue, { inColumns: true }),
      failures: 0,
    };
  }

  async function findTargets(): Promise<void> {
    const { targets, problems } = await discovery.find(names.layout());
    try {
      http.readCredentials();
    } catch (error) {
      problems.push(describeError(error));
    }
    if (targets.length === 0 && problems.length === 0) problems.push('no targets were found');
    for (const problem of problems) if (!setupProblems.includes(problem)) context.log.warn(`Exporters: ${problem}`);
    setupProblems = problems;
    roundsWithSetupProblems = problems.length > 0 ? roundsWithSetupProblems + 1 : 0;
    states = new Map(targets.map((target) => [target.url.href, stateOf(target)]));
    targetsOnHost = groupBy(targets, ({ url }) => url.hostname);
    const byOrigin = [...groupBy(targets, ({ url }) => url.origin)];
    soleOrigins = new Set(byOrigin.filter(([, { length }]) => length === 1).map(([origin]) => origin));
  }

  /** The text is read by another function than the one that waits for the store, which would keep it in memory. */
  async function scrape(state: TargetState): Promise<void> {
    const at = context.clock.wallNow();
    const bodies = await http.scrape(state.target.url).then((text) => bodiesIn(text, state, at));
    for (const body of bodies) await context.emit(body);
  }

  function bodiesIn(text: string, { target, reader }: TargetState, at: number): ReportBody[] {
    const { pathname, search, host } = target.url;
    // Exporters behind one proxy or tunnel would otherwise be taken for one node, whose GPUs come and go.
    const hostname = targetsOnHost.get(target.url.hostname)?.length === 1 ? target.url.hostname : undefined;
    const address = hostname ?? (host + pathname + search).replace(/\/metrics$/, '').slice(0, REPORT_LIMITS.idLength);
    const { nodes, badLines } = reader.read(text, at, every / context.clock.scale);
    if (nodes.length === 0) throw new Error('no GPU series in its answer; save it and run gpu-waste inspect');
    return nodes.map(({ node: stated, exporter, report }) => {
      if (badLines.length > 0) report.problems = [...(report.problems ?? []), BAD_LINES];
      const alone = nodes.length === 1;
      const candidates = [stated, alone ? hostname : undefined].filter((name) => name !== undefined);
      const node = (alone && target.node) || (names.find(candidates, report.devices) ?? stated ?? address);
      return { version: 1, cluster, node, source: exporter, reports: [report] };
    });
  }

  function warn({ failures, target, lastError }: TargetState): void {
    if (failures === 1 && !target.drained) context.log.warn(`No readings from ${target.url.host}: ${lastError}`);
  }

  async function run(signal: AbortSignal): Promise<void> {
    const period = wallMilliseconds(context.clock, every);
    let start = performance.now();
    while (!signal.aborted) {
      await findTargets();
      const slots = groupBy(states.values(), ({ slot }) => slot);
      for (let slot = 0; slot < SLOTS && !signal.aborted; slot++) {
        for (const state of slots.get(slot) ?? []) queue.add(state, scrape, warn);
        await pause(start + (period * (slot + 1)) / SLOTS - performance.now(), signal);
      }
      start = Math.max(start + period, performance.now() - period / SLOTS);
    }
  }

  function problems(): string[] {
    const found = roundsWithSetupProblems >= FAILURES_BEFORE_WARNING ? [...setupProblems] : [];
    const down = [...states.values()]
      .filter(({ failures, target }) => failures >= FAILURES_BEFORE_WARNING && !target.drained)
      .map(({ target, lastError }) => `${target.url.host} (${lastError})`);
    const count = `${formatNumber(down.length)} of ${plural(states.size, 'target')}`;
    if (down.length > 0) found.push(`no readings from ${count}: ${formatList(down, 3)}`);
    return found.map((problem) => `Exporters of cluster "${cluster}": ${problem}`);
  }

  return { problems, stop: startLoop(run, [queue, http]) };
}
