import type { NotifyConfig } from '../alerting/config.js';
import { type AlertingContext, NO_CHANNEL } from '../alerting/context.js';
import type { LiveFleet } from '../alerting/leader.js';
import type { OwnersConfig } from '../alerting/owners/config.js';
import { accountsAsPeople, type Owners, openOwnerDirectory } from '../alerting/owners/owners.js';
import { teamLeadsOf } from '../alerting/owners/team-leads.js';
import { AlertPipeline } from '../alerting/pipeline.js';
import { siteOf } from '../alerting/site.js';
import { type Address, DEFAULT_TIMEOUTS, type Timeouts, type Transport } from '../alerting/transports/transport.js';
import { heartbeatTo, webhookTransport } from '../alerting/transports/webhooks.js';
import { memoize } from '../reporting/ledger/memoize.js';
import type { Lease } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { readSecret } from '../util/files/text-file.js';
import { createDispatcher } from '../util/http-client.js';
import { accountsOf, type BotContext } from './caller.js';
import { readSlackSecrets } from './client/secrets.js';
import { runCommand } from './commands/run.js';
import type { SlackConfig } from './config.js';
import { exported } from './exports.js';
import { printingTransport } from './printer.js';
import { replyAsText } from './views/reply.js';

export interface MessagingOptions
  extends Pick<AlertingContext, 'records' | 'fleet' | 'prices' | 'clock' | 'log' | 'release' | 'profiling'>,
    Pick<BotContext, 'env' | 'evaluator' | 'progressUrl'> {
  config: { owners: OwnersConfig; notify: NotifyConfig; slack: SlackConfig; ledger?: { jobLink?: string } };
  /** Where messages go when there is no Slack token. */
  print(text: string): void;
  timeouts?: Timeouts;
}

export interface Messaging {
  /** What the commands work with, for the routes that do the same. */
  readonly alerting: BotContext;
  /** Starts the alerting pipeline on a replica that has become the leader. */
  lead(lease: Lease, core: LiveFleet): Promise<AlertPipeline>;
  /** Answers `/gpu-waste TEXT` for a terminal. `person` is a member's id; when messages are printed, a cluster account. */
  command(person: string, text: string, options?: { operator?: boolean }): Promise<string>;
  /** `disputes`, `releases` or `owners`; undefined for any other name. */
  exported(name: string): Promise<object | undefined>;
  /** Whether a cluster account is this person's now. Rejects when that cannot be looked up. */
  owns(person: string, account: string): Promise<boolean>;
  /** A person's cluster accounts. Rejects when they cannot be looked up. */
  accountsOf(person: string): Promise<string[]>;
  /** Opens a directory of owners for other settings, without putting it to use. */
  openOwners(config: OwnersConfig): Promise<Owners>;
  /** What is wrong now, one line each, in words for an operator. */
  problems(): string[];
  stop(): Promise<void>;
}

/** Slack need not be reachable: telemetry is still taken, and messages wait. */
export async function startMessaging(options: MessagingOptions): Promise<Messaging> {
  const { config, env, records, clock, log, print, timeouts = DEFAULT_TIMEOUTS } = options;
  const { slack, notify } = config;
  const secrets = readSlackSecrets(env);
  const shadowChannel = slack.shadowChannel ?? slack.oncallChannel;
  if (secrets && slack.mode === 'shadow' && !shadowChannel)
    throw new UserError('slack.mode is shadow, which needs a channel; set slack.oncallChannel or slack.shadowChannel');

  const dispatcher = createDispatcher(env);
  // Slack's SDK takes a while to load, and printing needs none of it.
  const surroundings = { dispatcher, timeout: timeouts.timeout, clock, log };
  const workspace = secrets && (await import('./client/workspace.js')).openWorkspace(secrets, surroundings);
  const people = workspace?.people;
  const mail = notify.email && (await import('./mail.js')).openMail(notify.email, notify, { ...surroundings, env });
  const isLive = Boolean(secrets ?? mail);
  const openOwners = async (owners: OwnersConfig): Promise<Owners> => {
    const directory = memoize(() =>
      openOwnerDirectory(owners, { people, canMail: mail !== undefined, records, env, clock, log }),
    );
    if (isLive) return directory();
    return {
      ...accountsAsPeople,
      // Printed messages need no directory, but reports still join one person's accounts.
      addressBook: async () => (await (await directory()).addressBook?.()) ?? (async () => []),
      leads: teamLeadsOf(owners, accountsAsPeople.contactOf),
    };
  };
  const context: BotContext = {
    ...options,
    // The config is copied, because the stored exemptions are added to its list.
    ...{ config: { ...notify }, slack, people, mode: isLive ? slack.mode : 'print' },
    site: () => siteOf(context, config.ledger?.jobLink),
    replies: workspace?.replies,
    oncallChannel: (secrets && slack.oncallChannel) ?? NO_CHANNEL,
    shadowChannel: (secrets && shadowChannel) ?? NO_CHANNEL,
    owners: await openOwners(config.owners),
  };

  const printer = printingTransport(print);
  const pager =
    notify.webhook && webhookTransport(notify.webhook.url, readSecret('GPU_WASTE_WEBHOOK_TOKEN', env), dispatcher);
  const transports = {
    webhook: pager,
    email: mail?.transport,
    person: workspace?.transport,
    channel: workspace?.transport,
  };
  const transportFor = ({ kind, id }: Address): Transport => (id !== NO_CHANNEL && transports[kind]) || printer;
  const heartbeat = notify.heartbeatUrl === undefined ? undefined : heartbeatTo(notify.heartbeatUrl, dispatcher, log);
  const problems = (): string[] => [...(workspace?.api.problems() ?? []), mail?.server.problem ?? []].flat();
  const disconnect = workspace && (await (await import('./connection.js')).connect(context, workspace.api, secrets));
  void people?.preload();
  if (!workspace)
    log.info(`no SLACK_BOT_TOKEN, so messages are printed${mail ? ', except those that go by email' : ''}`);
  else if (!slack.oncallChannel) log.warn('no slack.oncallChannel, so messages for on-call are printed');

  const onHealthy = async (now: number): Promise<void> => {
    const areDown = await Promise.all([workspace?.api.isDown(), mail?.server.isDown()]);
    if (!areDown.includes(true)) await heartbeat?.(now);
  };
  return {
    alerting: context,
    problems,
    openOwners,
    lead: (lease, core) => AlertPipeline.open(context, core, lease, { transportFor, timeouts, onHealthy }),
    command: async (person, text, options) => replyAsText(await runCommand(context, person, text, options)),
    exported: (name) => exported(context, name),
    owns: async (person, account) => (await context.owners.contactOf(account))?.id === person,
    accountsOf: (person) => accountsOf(context, person),
    async stop() {
      people?.stop();
      await disconnect?.();
      await dispatcher.destroy();
    },
  };
}
