import type { FastifyInstance, onRequestHookHandler } from 'fastify';
import { z } from 'zod';
import { clockCorrection, type ReportBody, reportBodySchema } from '../../../engine/telemetry/report.js';
import { quoted } from '../../../util/errors.js';
import { validate } from '../../../util/schema-issue.js';
import { Pacer } from '../../ingest/pacer.js';
import { PauseDetector } from '../../ingest/pause-detector.js';
import { oncePerMinute } from '../../logging.js';
import { type Binding, checkBinding, removeBarredOwners, tieOf } from '../bindings.js';
import { validCompactBody } from '../compact-bodies.js';
import { HttpError, unavailable } from '../http-error.js';
import { BODY_LIMITS, validBody } from '../json-body.js';
import { bearerOf } from '../tokens.js';
import type { RouteContext } from './context.js';

const report = z.compile(reportBodySchema.shape.reports.element);

/** Stops at the first bad report. zod would describe every fault of a large body, which takes seconds. */
const reports = z.array(z.unknown()).transform((sent, context) => {
  const checked: z.output<typeof report>[] = [];
  for (const each of sent) {
    const result = validate(report, each);
    if ('problem' in result) {
      const { path, message } = result.problem;
      context.addIssue({ code: 'custom', path: [checked.length, ...path], message });
      return z.NEVER;
    }
    checked.push(result.value);
  }
  return checked;
});

/** The number of reports is not checked here, because `parseJsonBody` bounds the length of every list. */
export const postedReportsSchema = reportBodySchema.extend({ reports });

export function reportsRoute(app: FastifyInstance, context: RouteContext): void {
  const { ingester, store, clock, time, config, log } = context.replica;
  const warn = oncePerMinute((message) => log.warn(message));
  const pauses = new PauseDetector();
  app.addHook('onClose', async () => pauses.stop());
  const pacer = new Pacer(store, clock);
  const onRequest: onRequestHookHandler = (request, _reply, proceed) => {
    request.setDecorator('bindings', context.tokens.admitAgent(request.headers.authorization));
    proceed();
  };

  app.decorateRequest('bindings');
  app.post('/v1/reports', { onRequest, bodyLimit: BODY_LIMITS.bytes }, async (request) => {
    const compact = request.body instanceof Uint8Array ? request.body : undefined;
    if (compact && !(await pacer.takesCompact()))
      throw new HttpError(415, 'the leader is not ready for compact bodies; send JSON');
    const body: ReportBody = compact ? validCompactBody(compact) : validBody(postedReportsSchema, request.body);
    const binding = checkBinding(request.getDecorator<Binding[]>('bindings'), body);
    const tie = tieOf(binding, bearerOf(request.headers.authorization));
    if (tie) body.tie = tie;
    // Where a scheduler is polled, owners come from it alone.
    const isPolled = config.schedulers.some(({ cluster }) => cluster === body.cluster);
    const barred = isPolled ? undefined : removeBarredOwners(binding, body);
    if (barred !== undefined)
      warn(`node ${body.node} may not name ${quoted(barred)} as an owner; to allow it, list it in its token's users`);
    ingester.senders.throttle(body, clock.now());
    const mayHaveWaited = pauses.hasJustResumed;
    const receivedAt = await time.admit(body);
    // The time that the request waited would be mistaken for skew of the node's clock, and its reports moved by it.
    if (mayHaveWaited) {
      const wallTime = clock.wallNow() - (clock.now() - receivedAt) / clock.scale;
      if (clockCorrection(body, wallTime) !== 0) throw unavailable('the service was paused');
    }
    // A token's list of users can also remove uids, which the bytes as posted would still have.
    const asPosted = barred === undefined && !binding.users ? compact : undefined;
    const { accepted, dropped } = await ingester.submit(body, receivedAt, asPosted);
    const tasks = body.accepts?.includes('profile') ? await context.tasks?.tasksFor(body) : undefined;
    const terms = await pacer.termsFor(body);
    return { accepted, dropped, ...terms, tasks: tasks?.length ? tasks : undefined };
  });
}
