import { statSync } from 'node:fs';
import type { JobBrief } from '../../engine/jobs/identity.js';
import type { Records } from '../../store/store.js';
import { Table } from '../../store/table.js';
import { describeError } from '../../util/errors.js';
import type { Log } from '../../util/log.js';
import { type Clock, MINUTE } from '../../util/time.js';
import { PLAIN_ADDRESS } from '../email/config.js';
import { CHANNEL_ID, EMAIL, type OwnersConfig } from './config.js';
import type { Contact } from './contact.js';
import { commandLookup } from './lookup-command.js';
import { type TeamLeads, teamLeadsOf } from './team-leads.js';

export interface Person {
  id: string;
  name: string;
  email?: string;
  timeZone?: string;
  /** Which group they are in, unless they are a full member. */
  standing?: 'guests' | 'external';
}

/** The workspace's active members. A lookup that cannot be made throws: that is not the same as nobody. */
export interface People {
  byEmail(email: string): Promise<Person | undefined>;
  byId(id: string): Promise<Person | undefined>;
}

/** A person's claim to a cluster account, which waits for an operator's verdict. */
export interface LinkRequest {
  person: string;
  account: string;
  at: number;
  verdict?: { approved: boolean; by: string };
}

export const linkRequests = new Table<LinkRequest>('notify.link-requests');

/** For each account, the member whom an operator approved as its owner. */
export const links = new Table<{ person: string; approvedBy: string; at: number }>('owners.links');

export interface Owners {
  /** Throws when a lookup fails, so that an outage is never taken for an unknown owner. */
  contactOf(account: string): Promise<Contact | undefined>;
  teamChannelOf(job: Pick<JobBrief, 'team' | 'namespace' | 'workload'>): Contact | undefined;
  /** A person's cluster accounts. The lookup command only maps accounts to people, so each of `active` is tried. */
  accountsOf(personId: string, active: () => Promise<string[]>): Promise<string[]>;
  /**
   * For looking up many accounts at once. The function gives the email addresses, or else the member id, that an
   * account's person may have. It does not search Slack.
   */
  addressBook?(): Promise<(account: string) => Promise<string[]>>;
  readonly leads?: TeamLeads;
}

/** Without Slack, an account's name is used as its owner's id. */
export const accountsAsPeople: Owners = {
  contactOf: async (account) => ({ kind: 'person', id: account }),
  teamChannelOf: () => undefined,
  accountsOf: async (personId) => [personId],
};

interface OwnerContext {
  /** Absent at a site without Slack. */
  people?: People;
  /** Whether someone who is not in Slack can be sent mail. */
  canMail?: boolean;
  records: Records;
  env: NodeJS.ProcessEnv;
  clock: Clock;
  log: Log;
}

/** Tries an approved link, the mapping file, the lookup command and the email patterns, in that order. */
export async function openOwnerDirectory(config: OwnersConfig, context: OwnerContext): Promise<Owners> {
  const { people, canMail, records, env, clock, log } = context;
  const domain = config.emailDomain?.replace(/^@/, '');
  const patterns = [...(domain ? [`{user}@${domain}`] : []), ...config.emailPatterns];
  const emailOf = config.command && commandLookup(config.command, env, clock);
  const teamChannels = new Map(Object.entries(config.teamChannels));
  const mappingSeen = { checkedAt: 0, modifiedAt: 0 };
  let mapping = new Map<string, string>();

  async function contactOf(account: string): Promise<Contact | undefined> {
    await refreshMapping();
    const link = await links.get(records, account);
    const stated = link?.person ?? mapping.get(account) ?? (await emailOf?.(account));
    if (stated !== undefined && !link && CHANNEL_ID.test(stated)) return { kind: 'channel', id: stated };
    // Once the site has said who it is, a pattern could only find a namesake.
    if (stated !== undefined) return contactAt(stated);
    const addresses = guesses(account);
    for (const address of addresses) {
      const member = await memberAt(address);
      if (member) return member;
    }
    // Whoever starts a job may choose its owner's name, so a guess is mailed only within the site's own domains.
    return mailboxAt(addresses.find((address) => patterns.some((it) => domainOf(it) === domainOf(address))));
  }

  async function addressBook(): Promise<(account: string) => Promise<string[]>> {
    await refreshMapping();
    const linked = await links.all(records);
    return async (account) => {
      const stated = linked.get(account)?.person ?? mapping.get(account) ?? (await emailOf?.(account));
      if (stated === undefined) return guesses(account);
      if (CHANNEL_ID.test(stated)) return [];
      return [stated.includes('@') ? stated : ((await people?.byId(stated))?.email ?? stated)];
    };
  }

  async function contactAt(address: string): Promise<Contact | undefined> {
    return (await memberAt(address)) ?? mailboxAt(address);
  }

  function mailboxAt(address = ''): Contact | undefined {
    return canMail && PLAIN_ADDRESS.test(address) ? { kind: 'email', id: address } : undefined;
  }

  async function memberAt(address: string): Promise<Contact | undefined> {
    const person = await (address.includes('@') ? people?.byEmail(address) : people?.byId(address));
    return person && { kind: 'person', id: person.id, timeZone: person.timeZone };
  }

  function teamChannelOf({ team, namespace }: Pick<JobBrief, 'team' | 'namespace'>): Contact | undefined {
    const id = teamChannels.get(team ?? '') ?? teamChannels.get(namespace ?? '');
    return id === undefined ? undefined : { kind: 'channel', id };
  }

  async function accountsOf(personId: string, active: () => Promise<string[]>): Promise<string[]> {
    await refreshMapping();
    const email = (await people?.byId(personId))?.email ?? '';
    const candidates = new Set([email, ...patterns.map((pattern) => accountIn(email, pattern))]);
    for (const [account, contact] of mapping) if (contact === email || contact === personId) candidates.add(account);
    for await (const [account, link] of links.scan(records)) if (link.person === personId) candidates.add(account);
    const others = await active();
    for (const account of others)
      if (email.includes(account.toLowerCase()) && guesses(account).includes(email)) candidates.add(account);
    const found = emailOf ? await Promise.all(others.map((account) => emailOf(account).catch(() => undefined))) : [];
    for (const [at, address] of found.entries()) if (address === email) candidates.add(others[at] as string);
    const accounts: string[] = [];
    for (const account of candidates) {
      const contact = account ? await contactOf(account).catch(() => undefined) : undefined;
      if (contact?.id === personId) accounts.push(account);
    }
    return accounts.sort((a, b) => Number(a === email) - Number(b === email));
  }

  function guesses(account: string): string[] {
    // An address has no case, but on Unix `User2` and `user2` are two accounts, and only one can be user2@DOMAIN.
    if (!config.ignoreCase && !account.includes('@') && account !== account.toLowerCase()) return [];
    const addresses = account.includes('@') ? [account] : patterns.map((it) => it.split('{user}').join(account));
    return addresses.map((address) => address.toLowerCase()).filter((address) => EMAIL.test(address));
  }

  async function readMapping(): Promise<void> {
    if (config.file === undefined) return;
    mappingSeen.checkedAt = clock.now();
    const modifiedAt = statSync(config.file, { throwIfNoEntry: false })?.mtimeMs ?? -1;
    if (modifiedAt === mappingSeen.modifiedAt) return;
    mappingSeen.modifiedAt = modifiedAt;
    mapping = (await import('./mapping-file.js')).readMappingFile(config.file);
  }

  async function refreshMapping(): Promise<void> {
    if (clock.now() - mappingSeen.checkedAt < MINUTE) return;
    await readMapping().catch((error) => log.warn(`${describeError(error)}; keeping the old owners`));
  }

  await readMapping();
  return { contactOf, teamChannelOf, accountsOf, addressBook, leads: teamLeadsOf(config, contactAt) };
}

const domainOf = (address: string): string | undefined => address.toLowerCase().split('@')[1];

function accountIn(email: string, pattern: string): string {
  const [before = '', after = ''] = pattern.toLowerCase().split('{user}');
  return email.startsWith(before) && email.endsWith(after) ? email.slice(before.length, -after.length) : '';
}
