import type { IncomingMessage } from 'node:http';
import type { Server as HttpsServer } from 'node:https';
import { type AddressInfo, isIPv6 } from 'node:net';
import { finished } from 'node:stream/promises';
import { createSecureContext } from 'node:tls';
import {
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
  type FastifyServerOptions,
  fastify,
} from 'fastify';
import { describeError, errorCode, UserError } from '../../util/errors.js';
import { readSecretFile } from '../../util/files/text-file.js';
import { noteConnection } from '../../util/turns.js';
import type { Config } from '../config.js';
import { oncePerMinute } from '../logging.js';
import { acceptJsonBodies } from './bodies.js';
import { HttpError, unavailable } from './http-error.js';
import { tooLarge } from './json-body.js';
import type { RouteContext } from './routes/context.js';
import { exemptionRoutes } from './routes/exemptions.js';
import { historyRoutes } from './routes/history.js';
import { healthRoute, metricsRoute } from './routes/monitoring.js';
import { progressRoute } from './routes/progress.js';
import { readRoutes } from './routes/reads.js';
import { reportsRoute } from './routes/reports.js';
import { tasksRoute } from './routes/tasks.js';

const MILLISECONDS = { request: 60_000, keepAlive: 75_000, discard: 2000, drain: 5000 };

const LISTEN_PROBLEMS: Record<string, string> = {
  EADDRINUSE: 'the port is in use; stop what uses it, or change listen',
  EACCES: 'permission denied; choose a port above 1023',
  EADDRNOTAVAIL: 'this machine has no such address; change listen',
};

export type Certificate = { cert: string; key: string };

export function readCertificate(files: NonNullable<Config['tls']>): Certificate {
  const certificate = { cert: readSecretFile(files.certFile), key: readSecretFile(files.keyFile) };
  try {
    createSecureContext(certificate);
  } catch (error) {
    throw new UserError(
      `${files.certFile} and ${files.keyFile} are not a PEM certificate and its key: ${describeError(error)}`,
    );
  }
  return certificate;
}

function httpErrorFor(error: unknown, request: FastifyRequest): HttpError | undefined {
  if (error instanceof HttpError) return error;
  if (error instanceof UserError) return new HttpError(error.name === 'NotFoundError' ? 404 : 400, error.message);
  if (errorCode(error) === 'FST_ERR_CTP_BODY_TOO_LARGE') return tooLarge(request.routeOptions.bodyLimit);
  const { statusCode = 500 } = error as { statusCode?: number };
  return statusCode < 500 ? new HttpError(statusCode, describeError(error)) : undefined;
}

/** Reads the rest of a refused body. Many clients send everything before they read, and would see a broken pipe. */
async function discardBody(request: IncomingMessage): Promise<void> {
  if (request.complete) return;
  await finished(request.unpipe().resume(), { signal: AbortSignal.timeout(MILLISECONDS.discard) }).catch(() => {});
}

export class HttpApi {
  private readonly app: FastifyInstance;
  private closing = false;
  /** Requests that came before `open`. */
  private early: (() => void)[] | undefined = [];

  constructor(
    private readonly context: RouteContext,
    private readonly certificate: Certificate | undefined,
  ) {
    // zod does the checking, so Fastify's own compilers are left unloaded.
    const unused = (): never => {
      throw new Error('routes declare no schemas');
    };
    const options: FastifyServerOptions<HttpsServer> = {
      requestTimeout: MILLISECONDS.request,
      keepAliveTimeout: MILLISECONDS.keepAlive,
      return503OnClosing: false,
      frameworkErrors: ({ statusCode = 400, message }, _request, reply: FastifyReply) =>
        void reply.code(statusCode).send({ error: message }),
      schemaController: { compilersFactory: { buildValidator: unused, buildSerializer: unused } },
    };
    this.app = fastify<HttpsServer>({ ...options, https: certificate ?? null });
    this.app.server.on('connection', noteConnection);
    this.app.removeAllContentTypeParsers();
    this.app.addHook('onRequest', ({ url }, _reply, done) => {
      const proceed = (): void => done(this.closing ? unavailable('the service is stopping') : undefined);
      if (this.early && url !== '/healthz') this.early.push(proceed);
      else proceed();
    });
    this.app.setNotFoundHandler(async () => {
      throw new HttpError(404, 'no such route; reports go to POST /v1/reports');
    });
    this.answerErrors();
    healthRoute(this.app, context);
    metricsRoute(this.app, context);
    this.app.register(async (scope) => readRoutes(scope, context));
    this.app.register(async (scope) => historyRoutes(scope, context));
    // Only these routes get a body parser, so that a post to an unknown route is refused unread.
    this.app.register(async (scope) => {
      acceptJsonBodies(scope);
      reportsRoute(scope, context);
      progressRoute(scope, context);
      tasksRoute(scope, context);
      scope.register(async (inner) => exemptionRoutes(inner, context));
    });
  }

  /** Resolves to its URL. Until `open`, only /healthz is answered, so that Kubernetes waits for a long replay. */
  async listen(): Promise<string> {
    const { host, port } = this.context.replica.config.listen;
    const shownHost = isIPv6(host) ? `[${host}]` : host;
    try {
      await this.app.listen({ host, port, backlog: 4096 });
    } catch (error) {
      const cause = LISTEN_PROBLEMS[errorCode(error) ?? ''] ?? describeError(error);
      throw new UserError(`cannot listen on ${shownHost}:${port}: ${cause}`);
    }
    return `${this.certificate ? 'https' : 'http'}://${shownHost}:${(this.app.server.address() as AddressInfo).port}`;
  }

  open(): void {
    const { early = [] } = this;
    this.early = undefined;
    for (const proceed of early) proceed();
  }

  renewCertificate(certificate: Certificate): void {
    (this.app.server as HttpsServer).setSecureContext(certificate);
  }

  /** Answers the requests under way, and refuses new ones. */
  async close(): Promise<void> {
    this.closing = true;
    this.open();
    const { server } = this.app;
    const sweep = setInterval(() => server.closeIdleConnections(), 50);
    const cut = setTimeout(() => server.closeAllConnections(), MILLISECONDS.drain);
    await this.app.close();
    clearInterval(sweep);
    clearTimeout(cut);
  }

  private answerErrors(): void {
    const { refusals, replica } = this.context;
    const warn = oncePerMinute((message) => replica.log.warn(message));
    const logError = oncePerMinute((message) => replica.log.error(message));
    this.app.setErrorHandler(async (error, request, reply) => {
      const call = `${request.method} ${request.routeOptions.url ?? ''} from ${request.ip}`;
      const known = httpErrorFor(error, request);
      if (!known) logError(`${call} failed: ${describeError(error)}`);
      else if (request.method === 'POST') warn(`refused ${call}: ${known.message}`);
      const { status, message, retryAfter } = known ?? unavailable('the service cannot answer; see its log');
      refusals.set(status, (refusals.get(status) ?? 0) + 1);
      if (retryAfter !== undefined) reply.header('retry-after', retryAfter);
      if (status === 401) reply.header('www-authenticate', 'Bearer');
      await discardBody(request.raw);
      return reply.code(status).send({ error: message });
    });
  }
}
