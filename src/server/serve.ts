import { cacheActivityOfOneJob } from '../engine/telemetry/activity-cache.js';
import { describeError, UserError } from '../util/errors.js';
import { loadConfig, readConfig } from './config.js';
import { createLog, secretRedactor } from './logging.js';
import { startService } from './service.js';
import { watchHeap } from './v8-settings.js';

/** Kubernetes allows 30 seconds. Exiting early loses nothing, since every acknowledged report is in the log. */
const STOP_MILLISECONDS = 25_000;

/** Runs the service until a signal stops it. */
export async function serve(configFile: string | undefined, env: NodeJS.ProcessEnv): Promise<void> {
  const config = loadConfig(configFile);
  const log = createLog(env);
  cacheActivityOfOneJob();
  const starting = startService({ config, env, log });
  // A signal that comes during the start is acted on after it; a failed start is reported below.
  const running = starting.catch(() => new Promise<never>(() => {}));

  process.on('SIGHUP', async () => (await running).reload(() => readConfig(configFile)));
  let stopping = false;
  const stop = async (signal: string): Promise<void> => {
    if (stopping) return;
    stopping = true;
    setTimeout(() => {
      log.error('could not stop in time; the next start will replay the log');
      process.exit(1);
    }, STOP_MILLISECONDS);
    const service = await running;
    log.info(`stopping on ${signal}`);
    await service.stop();
    log.info('stopped');
    process.stdout.write('', () => process.exit(0));
  };
  process.on('SIGTERM', stop);
  process.on('SIGINT', stop);

  const { usesRedis } = await starting.catch((error: unknown) => {
    throw new UserError(secretRedactor(env)(describeError(error)));
  });
  watchHeap({
    scrapes: config.sources.exporters.length + config.sources.prometheus.length > 0,
    usesRedis,
  });
}
