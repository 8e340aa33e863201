import type { Columns } from './telemetry/columns.js';
import type { DeviceReport, Report, ReportBody } from './telemetry/report.js';

/**
 * Sealing a minute looks at the hour after it, which ends three minutes before the present. So a report may wait for
 * less than that.
 */
const LONGEST_WAIT = 150;

type InColumns = Report & { columns: Columns };

/** A node's latest report, and those of its reports that are waiting, which end with that one. */
interface Chain {
  body: ReportBody;
  latest: InColumns;
  waiting: InColumns[];
}

const isOnlyReadings = (report: Report): report is InColumns =>
  report.columns?.ends.length === 1 && !(report.groups || report.host || report.problems);

function isSameDevice(device: DeviceReport, before: DeviceReport | undefined): boolean {
  if (!before || device.xids || device.processes) return false;
  for (const _ in device.signals) return false;
  let key: keyof DeviceReport;
  for (key in device) if (key !== 'signals' && device[key] !== before[key]) return false;
  for (key in before) if (!(key in device)) return false;
  return true;
}

function continues({ body, latest }: Chain, { cluster, source }: ReportBody, report: InColumns): boolean {
  return (
    cluster === body.cluster &&
    source === body.source &&
    report.columns.devices.names === latest.columns.devices.names &&
    Math.round(report.at - report.seconds) === Math.round(latest.at) &&
    report.devices.length === latest.devices.length &&
    report.devices.every((device, row) => isSameDevice(device, latest.devices[row]))
  );
}

function joined(reports: readonly InColumns[], { at, devices, columns }: InColumns): Report {
  const { names, values: lastValues } = columns.devices;
  const values = new Float64Array(lastValues.length * reports.length);
  for (const [interval, report] of reports.entries()) {
    const own = report.columns.devices.values;
    for (let cell = 0; cell < own.length; cell++) values[cell * reports.length + interval] = own[cell] as number;
  }
  const first = reports[0] as Report;
  const ends = reports.map((report) => report.at);
  return { at, seconds: at - (first.at - first.seconds), devices, columns: { ends, devices: { names, values } } };
}

/**
 * Holds back a replay's reports that differ from their node's last only in their readings, and hands them over as one.
 * The core ends up the same, but joins devices to jobs once for all of them, and seals several minutes in one pass.
 */
export class ReportJoiner {
  private readonly chains = new Map<string, Chain>();
  private waitingSince = Number.POSITIVE_INFINITY;

  constructor(private readonly apply: (body: ReportBody, report: Report) => void) {}

  /** The report must not be changed afterwards. */
  add(body: ReportBody, report: Report): void {
    if (report.at - this.waitingSince > LONGEST_WAIT) this.flush();
    const chain = this.chains.get(body.node);
    const isJoinable = isOnlyReadings(report);
    if (chain && isJoinable && report.seconds < LONGEST_WAIT && continues(chain, body, report)) {
      chain.latest = report;
      chain.waiting.push(report);
      this.waitingSince = Math.min(this.waitingSince, report.at - report.seconds);
      return;
    }
    if (chain) this.handOver(chain);
    if (isJoinable) this.chains.set(body.node, { body, latest: report, waiting: [] });
    else this.chains.delete(body.node);
    this.apply(body, report);
  }

  /** Call it before anything reads the core. */
  flush(): void {
    for (const [node, chain] of this.chains) {
      // Nodes come and go, and only the chain of one that goes on reporting is of use.
      if (chain.waiting.length === 0 && chain.latest.at < this.waitingSince - LONGEST_WAIT) this.chains.delete(node);
      this.handOver(chain);
    }
    this.waitingSince = Number.POSITIVE_INFINITY;
  }

  private handOver({ body, latest, waiting }: Chain): void {
    if (waiting.length > 0) this.apply(body, waiting.length === 1 ? latest : joined(waiting, latest));
    waiting.length = 0;
  }
}
