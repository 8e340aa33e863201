import PQueue from 'p-queue';
import { query } from '../alerting/context.js';
import { TaskBoard } from '../alerting/profiling/task-board.js';
import { FACTS } from '../engine/facts/catalogue.js';
import type { Schedule } from '../engine/jobs/schedule.js';
import { createEvaluator } from '../engine/rules/evaluator.js';
import type { ReportBody } from '../engine/telemetry/report.js';
import type { FleetView } from '../engine/views.js';
import { nameApart } from '../hardware/cards.js';
import { loadFrames } from '../inputs/profiles/frames.js';
import { loadRuleSet } from '../inputs/rule-files/load.js';
import { loadPrices } from '../reporting/ledger/prices.js';
import { type Messaging, startMessaging } from '../slack/messaging.js';
import { checkFormat } from '../store/format.js';
import { locateDamage } from '../store/integrity.js';
import { openStore } from '../store/open.js';
import type { Records } from '../store/store.js';
import type { Log } from '../util/log.js';
import { type Clock, wallMilliseconds } from '../util/time.js';
import { ServiceTime } from './clock/service-time.js';
import type { Config } from './config.js';
import { HttpApi, readCertificate } from './http/api.js';
import { unavailable } from './http/http-error.js';
import type { RouteContext } from './http/routes/context.js';
import { Tokens } from './http/tokens.js';
import { Ingester } from './ingest/ingester.js';
import { JobFinder } from './ingest/job-finder.js';
import { createLog } from './logging.js';
import { migratedRecords } from './migrations/migrate.js';
import { Election } from './replication/election.js';
import { ForwardingView } from './replication/leader-view.js';
import { LossWatch } from './replication/loss-watch.js';
import { PublishedView } from './replication/published-view.js';
import { repeat } from './replication/repeat.js';
import type { Replica } from './replication/replica.js';
import { digestsOf } from './settings/changes.js';
import { reload } from './settings/reload.js';
import { SelectorWatch } from './settings/selector-watch.js';

export interface ServiceOptions {
  config: Config;
  env: NodeJS.ProcessEnv;
  /** With a clock of the caller's, no evaluation timer starts, and the caller ticks. */
  clock?: Clock;
  log?: Log;
  /** Where messages go when there is no Slack token. */
  print?: (text: string) => void;
}

export interface Service {
  readonly url: string;
  readonly usesRedis: boolean;
  readonly messaging: Messaging;
  /** Absent while profiling is off. */
  readonly tasks: TaskBoard | undefined;
  /** Takes a body as if it were posted, without the rate limit. Bodies that are submitted together share a flush. */
  submit(body: ReportBody): Promise<void>;
  submitSchedule(schedule: Schedule): Promise<void>;
  /** Evaluates once, and resolves when the outbox has nothing more that it can send now. */
  tick(): Promise<void>;
  /** Applies what can change while the service runs. Without `readConfig`, only the files that it names are read again. */
  reload(readConfig?: () => Config): Promise<void>;
  stop(): Promise<void>;
}

function currentView({ store }: Replica, records: Records, election: Election): FleetView {
  const published = new PublishedView(records);
  return new ForwardingView(() => {
    if (election.session) return election.session.view;
    if (store.shared) return published;
    throw unavailable('the service is recovering');
  });
}

/** Resolves once the service listens and, if the lease was free, leads. */
export async function startService(options: ServiceOptions): Promise<Service> {
  const { config, env, log = createLog(env), print = (text) => process.stdout.write(`${text}\n`) } = options;
  // Every file is checked before anything is opened.
  const tokens = new Tokens(config, env);
  const certificate = config.tls && readCertificate(config.tls);
  const ruleSet = loadRuleSet(config.rules);
  const evaluator = createEvaluator(ruleSet, FACTS);
  const prices = loadPrices(config.ledger);
  nameApart(prices.apart);
  const settings = digestsOf(config);
  const isAutomatic = config.profiling === 'auto';
  const profiling = config.profiling === 'off' ? undefined : { isAutomatic, frames: loadFrames(config.profileFrames) };

  const store = await openStore(config, env, log);
  const started: { stop(): Promise<void> }[] = [{ stop: () => store.close() }];
  const stopAll = async (): Promise<void> => {
    for (const part of started.toReversed()) await part.stop();
  };
  try {
    const wasEmpty = (await checkFormat(store, store.location)) === undefined;
    const time = options.clock
      ? new ServiceTime(options.clock, store)
      : await ServiceTime.open(store, config.timeScale, log);
    const { clock } = time;
    const losses = await LossWatch.start(store, wasEmpty, log);
    if (losses) started.push(losses);
    const ingester = new Ingester(store, clock, config.limits, log);
    const counts = { evaluations: 0, evaluationSeconds: 0, checkpoints: 0, sessions: 0 };
    const ticksItself = !options.clock;
    const replica: Replica = {
      config,
      env,
      store,
      clock,
      time,
      ticksItself,
      log,
      ingester,
      ruleSet,
      evaluator,
      settings,
      counts,
    };
    const election = new Election(replica);
    const records = migratedRecords(store);
    const fleet = currentView(replica, records, election);
    const messaging = await startMessaging({
      ...{ config, env, clock, fleet, prices, log, print, profiling },
      records,
      progressUrl: config.progress.url,
      evaluator: () => replica.evaluator,
      async release(cluster, job) {
        const { releaseJob } = await import('../inputs/schedulers/schedulers.js');
        return releaseJob(config.schedulers, { env, clock }, cluster, job);
      },
    });
    started.push(messaging, election);
    const context: RouteContext = {
      ...{ replica, election, messaging, tokens, losses },
      jobs: new JobFinder(() => election.session?.listJobs() ?? fleet.runningJobs(), clock),
      tasks: profiling && new TaskBoard(records, clock),
      refusals: new Map(),
      query: async (read) => {
        await election.session?.catchUp();
        return query(messaging.alerting, read);
      },
    };
    const api = new HttpApi(context, certificate);
    started.push({ stop: () => api.close() });
    const url = await api.listen();
    await election.start(messaging);
    api.open();
    for (const warning of await store.warnings()) log.warn(warning);
    log.info(`listening on ${url} with the store in ${store.location}`);

    const selectors = new SelectorWatch(context);
    if (ticksItself) {
      const stopWatching = repeat(wallMilliseconds(clock, config.evaluateEvery), () => selectors.checkIfDue());
      started.push({ stop: async () => stopWatching() });
    }

    const reloads = new PQueue({ concurrency: 1 });
    let stopped: Promise<void> | undefined;
    return {
      url,
      usesRedis: store.shared,
      messaging,
      tasks: context.tasks,
      submit: async (body) => void (await ingester.submit(body)),
      submitSchedule: (schedule) => ingester.submitSchedule(schedule),
      tick: async () => {
        await election.tick();
        await election.session?.leading.flush();
      },
      reload: (readConfig = () => config) =>
        reloads.add(async () => {
          await reload(context, api, readConfig);
          await selectors.checkAfresh();
        }),
      stop: () => (stopped ??= stopAll()),
    };
  } catch (error) {
    await stopAll();
    throw locateDamage(store, error);
  }
}
