import { deserialize, serialize } from 'node:v8';
import type { Report, ReportBody } from '../engine/telemetry/report.js';
import { insert } from '../util/statistics.js';
import { MOST_UNTAKEN } from '../util/threads/threads.js';
import type { Batches } from './files/recording.js';

// Copying an object to another thread costs more than reading the scrape that it stands for. Nearly every scrape of a
// node differs from the one before only in its times and readings, so only those numbers are passed on for it. They are
// in shared memory that is used again, since V8 makes a full collection for every 64 MB of new buffers.

/** Bodies in a form that is quick to send to another thread. It can be read only after the parcels before it. */
export interface Parcel {
  /** The bodies that are sent whole. They are serialised once, however many threads get them. */
  whole: Uint8Array;
  /** For each body, either `WHOLE`, or its model's place and then its own `at`, `seconds` and readings. */
  numbers: Float64Array;
}

/** A parcel ends with whichever of these it reaches first. */
const MOST = { numbers: 2 ** 17, whole: 512 };
/** One is being filled while a `Sender` lets all the others wait. */
const BUFFERS = MOST_UNTAKEN + 1;
const WHOLE = -1;
const HEADER = 3;

type Scrape = Report & Required<Pick<Report, 'columns'>>;

/** The body's report, if it has only one, of one interval, and with nothing but devices and their columns. */
function scrapeIn({ reports, sentAt }: ReportBody): Scrape | undefined {
  const [report] = reports;
  if (!report?.columns || reports.length > 1 || sentAt !== undefined) return undefined;
  const { columns, host, groups, problems } = report;
  const isPlain = columns.ends.length === 1 && !(host || columns.host || groups || problems);
  return isPlain && HEADER + columns.devices.values.length <= MOST.numbers ? (report as Scrape) : undefined;
}

/** Each node's last scrape that was sent whole. Both threads note the same ones, and so give them the same places. */
class Models {
  readonly bodies: ReportBody[] = [];
  private readonly places = new Map<string, number>();

  note(body: ReportBody): void {
    this.bodies[this.places.get(body.node) ?? insert(this.places, body.node, this.bodies.length)] = body;
  }

  /** Only the like scrapes of one sender share their devices and their columns' names. */
  placeOf(node: string, { devices, columns }: Scrape): number | undefined {
    const place = this.places.get(node);
    const model = place === undefined ? undefined : this.bodies[place]?.reports[0];
    return model?.devices === devices && model.columns?.devices.names === columns.devices.names ? place : undefined;
  }
}

const sharedNumbers = (): Float64Array =>
  new Float64Array(new SharedArrayBuffer(MOST.numbers * Float64Array.BYTES_PER_ELEMENT));

class Packer {
  private readonly models = new Models();
  private readonly sent: Float64Array[] = [];
  private numbers = sharedNumbers();
  private length = 0;
  private whole: ReportBody[] = [];

  /** Returns false, and adds nothing, if the parcel is full. */
  add(body: ReportBody): boolean {
    const { numbers, length } = this;
    const scrape = scrapeIn(body);
    const place = scrape && this.models.placeOf(body.node, scrape);
    if (scrape && place !== undefined) {
      const { values } = scrape.columns.devices;
      if (length + HEADER + values.length > numbers.length) return false;
      numbers[length] = place;
      numbers[length + 1] = scrape.at;
      numbers[length + 2] = scrape.seconds;
      numbers.set(values, length + HEADER);
      this.length += HEADER + values.length;
      return true;
    }
    if (this.whole.length === MOST.whole || length === numbers.length) return false;
    if (scrape) this.models.note(body);
    numbers[this.length++] = WHOLE;
    this.whole.push(body);
    return true;
  }

  take(): Parcel {
    const parcel = { whole: serialize(this.whole), numbers: this.numbers.subarray(0, this.length) };
    const oldest = this.sent.push(this.numbers) === BUFFERS ? this.sent.shift() : undefined;
    this.numbers = oldest ?? sharedNumbers();
    [this.whole, this.length] = [[], 0];
    return parcel;
  }
}

/**
 * Each batch gives at least one parcel, so that none of its bodies waits for the next batch. Give each parcel to a
 * `Sender` before taking the next, or its numbers may be overwritten before they are read.
 */
export async function* inParcels(batches: Batches): AsyncGenerator<Parcel> {
  const packer = new Packer();
  for await (const batch of batches) {
    for (const body of batch) while (!packer.add(body)) yield packer.take();
    yield packer.take();
  }
}

function scrapeLike(model: ReportBody, at: number, seconds: number, values: Float32Array | Float64Array): ReportBody {
  const { devices, columns } = model.reports[0] as Scrape;
  const report = { at, seconds, devices, columns: { ends: [at], devices: { names: columns.devices.names, values } } };
  return { ...model, reports: [report] };
}

function* bodiesIn(parcel: Parcel, models: Models): Generator<ReportBody> {
  const { numbers } = parcel;
  const whole: ReportBody[] = deserialize(parcel.whole);
  for (let at = 0, nextWhole = 0; at < numbers.length; ) {
    if (numbers[at] === WHOLE) {
      at++;
      const body = whole[nextWhole++] as ReportBody;
      const scrape = scrapeIn(body);
      // Its reader may change the body, so the model is a copy.
      if (scrape) models.note(scrapeLike(body, scrape.at, scrape.seconds, scrape.columns.devices.values));
      yield body;
      continue;
    }
    const model = models.bodies[numbers[at] as number] as ReportBody;
    const end = at + HEADER + (model.reports[0] as Scrape).columns.devices.values.length;
    yield scrapeLike(model, numbers[at + 1] as number, numbers[at + 2] as number, numbers.subarray(at + HEADER, end));
    at = end;
  }
}

/** Gives a batch for each parcel. Read each to its end, and keep none of its readings, before taking the next. */
export async function* fromParcels(parcels: AsyncIterable<Parcel>): Batches {
  const models = new Models();
  for await (const parcel of parcels) yield bodiesIn(parcel, models);
}
