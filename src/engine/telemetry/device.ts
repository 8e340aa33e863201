import type { Card } from '../../hardware/card-file.js';
import { cardOf, shortModelName } from '../../hardware/cards.js';
import { migShare } from '../../hardware/partitions.js';
import { known } from '../../util/statistics.js';
import type { ReadingPools } from './array-pool.js';
import { THROTTLE_MASK } from './readings.js';
import { RecentDuty } from './recent-duty.js';
import type { DeviceFault, DeviceReport } from './report.js';
import { type SignalId, signalId } from './signals.js';
import { type SavedTrack, Track } from './track.js';

const MAX_SOURCES = 4;
const MAX_XIDS = 32;

const DUTY = signalId('duty');
const MEMORY_TOTAL = signalId('memoryTotalBytes');
const POWER_LIMIT = signalId('powerLimitWatts');

/**
 * What is known of a GPU or MIG instance besides its readings. It is plain data, stored as it is. It is a class so that
 * every device starts with every field, which gives all of them one V8 hidden class.
 */
export class DeviceInfo {
  key!: string;
  cluster!: string;
  node!: string;
  uuid?: string;
  index?: number;
  minor?: number;
  model?: string;
  gpuInstance?: number;
  migProfile?: string;
  hasNvlink?: boolean;
  memoryTotalBytes?: number;
  powerLimitWatts?: number;
  throttleReasons?: number;
  fault?: DeviceFault;
  xids!: readonly { at: number; code: number }[];
  firstSeenAt!: number;
  lastSeenAt!: number;
  /** How many seconds the device's latest report covered. */
  reportSeconds?: number;
  /** Whether its sender names the job, and so may stop mentioning the device when the job ends. */
  namedByJob!: boolean;
  /** It was first reported with a token that is tied to its node. */
  isTied?: boolean;
  /** The key of the device with the same UUID that another node had reported first. */
  rival?: string;
}

const NO_XIDS: DeviceInfo['xids'] = [];
const NO_CODES: number[] = [];
const MOST_NAMES = 256;
const names = new Map<string | undefined, string | undefined>();

/** Saves memory, since a fleet has many devices, and few models and kinds of sender. */
function interned<T extends string | undefined>(name: T): T {
  if (!names.has(name) && names.size < MOST_NAMES) names.set(name, name);
  return (names.get(name) ?? name) as T;
}

const isNews = (reading: number, before: number | undefined): boolean => !Number.isNaN(reading) && reading !== before;

export class Device {
  readonly info: DeviceInfo;
  /** One track for each sender. The agent's comes first, since its readings are finer than an exporter's. */
  tracks: Track[];
  recentDuty: RecentDuty;
  card: Card | undefined;
  modelName = 'GPU';
  /** The device's share of a card, which is below 1 for a MIG instance or an AMD partition. */
  share = 1;
  /** For the activity cache: the device's place in it, and the earliest time whose activity has changed since. */
  cachePlace = 0;
  changedFrom = 0;
  /** Belongs to `Registry.stateOf`. It is kept here because each report, rule and sealing looks it up. */
  state: unknown;

  constructor(
    info: DeviceInfo,
    private readonly pools: ReadingPools,
    tracks: readonly SavedTrack[] = [],
  ) {
    const shared = { model: interned(info.model), xids: info.xids.length > 0 ? info.xids : NO_XIDS };
    this.info = Object.assign(new DeviceInfo(), info, shared);
    this.tracks = tracks.map((saved) => Track.restore({ ...saved, source: interned(saved.source) }, pools.tracks));
    this.recentDuty = new RecentDuty(pools.recentDuty);
    this.lookUpHardware();
  }

  get powerLimitWatts(): number {
    return this.info.powerLimitWatts || (this.card?.powerLimitWatts ?? Number.NaN);
  }

  get memoryTotalBytes(): number | undefined {
    const { memoryTotalBytes, gpuInstance, migProfile } = this.info;
    if (memoryTotalBytes) return memoryTotalBytes;
    if (gpuInstance === undefined) return this.card?.memoryBytes;
    return this.card?.migProfiles.find(({ name }) => name === migProfile)?.usableBytes;
  }

  /** "3", or "3.1" for a MIG instance. */
  get label(): string {
    const { index, uuid, gpuInstance } = this.info;
    return `${index ?? uuid?.slice(0, 12)}${gpuInstance === undefined ? '' : `.${gpuInstance}`}`;
  }

  read(id: SignalId, minute: number): number {
    const { tracks } = this;
    let value = Number.NaN;
    for (let at = 0; at < tracks.length && Number.isNaN(value); at++) value = (tracks[at] as Track).read(id, minute);
    return value;
  }

  /** False if no sender has ever given the signal. */
  has(id: SignalId): boolean {
    for (const track of this.tracks) if (track.has(id)) return true;
    return false;
  }

  /** Does what `read` does for the minutes `from` to `to`, into places of `values` from `at` on, which must be NaN. */
  readMinutes(id: SignalId, from: number, to: number, values: Float64Array, at: number): void {
    for (const track of this.tracks) track.readMinutes(id, from, to, values, at);
  }

  /** The highest that `read` gives for the minutes `from` to `to`, or NaN. */
  highest(id: SignalId, from: number, to: number): number {
    if (this.tracks.length === 1) return (this.tracks[0] as Track).highest(id, from, to);
    let highest = -1;
    for (let minute = from; minute < to; minute++) {
      const value = this.read(id, minute);
      if (value > highest) highest = value;
    }
    return highest < 0 ? Number.NaN : highest;
  }

  /** Does what `read` does for each of `ids`, several times faster. */
  readInto(values: Float64Array, ids: Uint8Array, minute: number): void {
    const { tracks } = this;
    for (let at = 0; at < ids.length; at++) values[at] = Number.NaN;
    for (let at = 0; at < tracks.length; at++) (tracks[at] as Track).readInto(values, ids, minute);
  }

  secondsSeen(minute: number, from = 0, to = 60): number {
    return Track.secondsSeen(this.tracks, minute, from, to);
  }

  trackOf(source: string): Track {
    for (const known of this.tracks) if (known.source === source) return known;
    const track = new Track(interned(source), this.pools.tracks);
    this.changedFrom = 0;
    const kept = this.tracks.slice(0, MAX_SOURCES - 1);
    this.tracks[kept.length]?.empty();
    // A spread would make V8 reserve room for 17 tracks on every device.
    this.tracks = source === 'agent' ? [track].concat(kept) : kept.concat(track);
    return track;
  }

  /** Gives its readings' memory back to the pools, for a device that is forgotten. */
  empty(): void {
    for (const track of this.tracks) track.empty();
    this.recentDuty.release();
    this.recentDuty = new RecentDuty();
    this.changedFrom = 0;
  }

  /** Takes one interval's `values`, which are by signal id. */
  record(track: Track, from: number, to: number, values: Float64Array, sums?: Uint32Array): void {
    const { info } = this;
    track.add(from, to, values, sums);
    this.changedFrom = Math.min(this.changedFrom, from);
    info.firstSeenAt = Math.min(info.firstSeenAt, from);
    if (!Number.isNaN(values[DUTY])) this.recentDuty.add(from, to, values[DUTY] as number);
    if (to < info.lastSeenAt) return;

    const { memoryTotalBytes, powerLimitWatts } = info;
    info.lastSeenAt = to;
    info.reportSeconds = to - from;
    info.throttleReasons = known(values[THROTTLE_MASK] as number) ?? info.throttleReasons;
    // These are stored only when they change, since V8 makes a new object for each large number that is stored.
    if (isNews(values[POWER_LIMIT] as number, powerLimitWatts)) {
      info.powerLimitWatts = values[POWER_LIMIT];
      this.changedFrom = 0;
    }
    if (!isNews(values[MEMORY_TOTAL] as number, memoryTotalBytes)) return;
    info.memoryTotalBytes = values[MEMORY_TOTAL];
    if (info.gpuInstance !== undefined || !memoryTotalBytes) this.lookUpHardware();
  }

  /** Takes what a report that ends at `to` says besides its readings, which must have been recorded. */
  describe(report: DeviceReport, to: number): void {
    const { info } = this;
    for (const code of report.xids ?? NO_CODES) {
      if (info.xids.some((xid) => xid.code === code && xid.at >= to)) continue;
      info.xids = [...info.xids.filter((xid) => xid.code !== code), { at: to, code }].slice(-MAX_XIDS);
    }
    if (to < info.lastSeenAt) return;

    const { model, migProfile } = info;
    info.namedByJob = Boolean(report.job);
    info.index = report.index ?? info.index;
    info.minor = report.minor ?? info.minor;
    info.hasNvlink = report.hasNvlink ?? info.hasNvlink;
    if (report.model !== undefined && report.model !== model) info.model = interned(report.model);
    if (report.migProfile !== undefined && report.migProfile !== migProfile) info.migProfile = report.migProfile;
    // An exporter goes on serving cached values for a lost GPU, so only a sender that can see faults clears one.
    if (report.fault || report.processes || this.tracks.length === 1) info.fault = report.fault;
    if (info.model !== model || info.migProfile !== migProfile) this.lookUpHardware();
  }

  private lookUpHardware(): void {
    const { model, gpuInstance, migProfile, memoryTotalBytes = 0 } = this.info;
    this.card = cardOf(model, gpuInstance === undefined ? memoryTotalBytes : undefined);
    this.modelName = shortModelName(model);
    this.changedFrom = 0;
    if (gpuInstance === undefined) return;
    // Without a profile, guess by memory. A 1g instance with two slices' memory counts as 2g, as it blocks as much.
    const fitting = this.card?.migProfiles.find(
      ({ usableBytes, slices }, at) => usableBytes * 1.1 >= memoryTotalBytes && (slices > 1 || at === 0),
    )?.name;
    const wholeCard = this.card?.migProfiles.length ? 1 : 1 / 7;
    this.share = migShare(migProfile ?? fitting, this.card) ?? wholeCard;
  }
}
