import { isDeepStrictEqual } from 'node:util';
import { copyWith } from '../../util/objects.js';
import type { CachedTable } from '../outbox/transaction.js';
import type { Suppression } from '../policy/decide.js';
import type { AlertGroup, OncallGroup, OwnerGroup, Progress, Thread } from './group.js';
import { MultiMap } from './multi-map.js';

type OwnerIndex = 'workload' | 'contact' | 'listedIn';

function indexKeysOf(group: AlertGroup): string[] {
  if (group.receiver === 'oncall') return ['oncall'];
  const { lead, addressee, listedIn } = group;
  const keys = [`workload:${lead.job.workload}`];
  if (addressee) keys.push(`contact:${addressee.contact.id}`);
  if (listedIn !== undefined) keys.push(`listedIn:${listedIn}`);
  return keys;
}

/** The alert groups in the leader's memory. Nothing else changes a group, so every change is indexed and stored. */
export class AlertGroups {
  private readonly index = new MultiMap<string, AlertGroup>();

  constructor(private readonly table: CachedTable<AlertGroup>) {
    for (const group of table.rows.values()) this.load(group);
  }

  get(id: string | undefined): AlertGroup | undefined {
    return this.table.get(id ?? '');
  }

  forOwner(id: string | undefined): OwnerGroup | undefined {
    const group = this.get(id);
    return group?.receiver === 'owner' ? group : undefined;
  }

  allForOwners(): OwnerGroup[] {
    return [...this.table.rows.values()].filter((group) => group.receiver === 'owner');
  }

  allForOncall(): OncallGroup[] {
    return [...this.index.get('oncall')] as OncallGroup[];
  }

  by(index: OwnerIndex, value: string): OwnerGroup[] {
    return [...this.index.get(`${index}:${value}`)] as OwnerGroup[];
  }

  add<G extends AlertGroup>(group: G): G {
    this.load(group);
    this.table.set(group.id, group);
    return group;
  }

  remove(group: AlertGroup): void {
    this.table.delete(group.id);
    this.unload(group);
  }

  /** Brings a stored group into memory. */
  load(group: AlertGroup): void {
    this.table.rows.set(group.id, group);
    for (const key of indexKeysOf(group)) this.index.add(key, group);
  }

  /** Takes a group out of memory, and leaves it in the store. */
  unload(group: AlertGroup): void {
    this.table.rows.delete(group.id);
    for (const key of indexKeysOf(group)) this.index.delete(key, group);
  }

  /** Changes what a group is about. Its state changes only through the transitions below. */
  update<G extends AlertGroup>(group: G, change: Partial<Omit<G, keyof Progress | 'id'>>): void {
    this.apply(group, change);
  }

  /** It appends in place, because an outage adds thousands of alerts in one evaluation. */
  announceLater(group: OncallGroup, alertKey: string): void {
    group.unannounced.push(alertKey);
    this.apply(group, {});
  }

  suppress(group: AlertGroup, suppression: Suppression): void {
    const state = { name: 'suppressed', suppression } as const;
    if (!isDeepStrictEqual(state, group.state)) this.apply(group, { state });
  }

  /** Names the outbox entry that carries the group's message. */
  queue(group: AlertGroup, key: string): void {
    this.apply(group, { state: { name: 'queued' }, message: group.message?.key === key ? group.message : { key } });
  }

  markSent(group: AlertGroup, thread: Thread): void {
    this.apply(group, { state: { name: 'sent' }, thread: group.thread ?? thread });
  }

  markShown(group: AlertGroup, fingerprint: string, at: number): void {
    if (group.message) this.apply(group, { message: copyWith(group.message, { shown: { fingerprint, at } }) });
  }

  markReplied(group: AlertGroup, thread: Thread): void {
    this.apply(group, { thread });
  }

  /** Forgets the group's message, so that its rightful reader is told as if nobody had been. */
  reset(group: OwnerGroup): void {
    for (const listed of this.by('listedIn', group.id)) this.update(listed, { listedIn: undefined });
    const nothing = { message: undefined, thread: undefined, addressee: undefined, listedIn: undefined };
    this.apply(group, { state: { name: 'pending' }, forNextRun: undefined, ...nothing });
  }

  private apply(group: AlertGroup, change: object): void {
    // Work that began before a group was removed may end after it, and must not store the group again.
    if (this.get(group.id) !== group) return;
    const before = indexKeysOf(group);
    const after = indexKeysOf(Object.assign(group, change));
    for (const key of before) if (!after.includes(key)) this.index.delete(key, group);
    for (const key of after) if (!before.includes(key)) this.index.add(key, group);
    this.table.set(group.id, group);
  }
}
