import { type Readable, Transform } from 'node:stream';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { COMPACT_TYPE } from '../../engine/telemetry/compact-body.js';
import { HttpError, unavailable } from './http-error.js';
import { parseJsonBody } from './json-body.js';

const MAX_BYTES_IN_FLIGHT = 64 << 20;
/** What a request weighs apart from its body, so that the number of tiny requests is bounded too. */
const REQUEST_BYTES = 4096;
/** Up to this size a body is counted at its declared length, which is cheaper than measuring it. */
const SMALL_BODY_BYTES = 16 << 10;

/** Passes a body on, and gives `onGrowth` its length so far. The body fails with any error that this returns. */
function measured(payload: Readable, onGrowth: (bytes: number) => Error | undefined): Readable {
  let length = 0;
  const counter = new Transform({
    transform(chunk: Buffer, _encoding, next) {
      length += chunk.length;
      next(onGrowth(length), chunk);
    },
  });
  // `pipeline` would destroy the socket on an error, before the refusal is sent. Fastify stops listening for errors
  // once it has refused a body, and an error without a listener would end the process.
  payload.on('error', (error) => counter.destroy(error));
  return payload.pipe(counter).on('error', () => {});
}

/**
 * Makes the routes of `app` read bodies of any content type but MessagePack's as JSON, after their `onRequest` hooks have checked the
 * token. All bodies share one memory budget, and each counts against it until its request has been answered.
 */
export function acceptJsonBodies(app: FastifyInstance): void {
  const reserved = new WeakMap<FastifyRequest, number>();
  let inFlight = 0;

  /** Sets what a request counts for, and returns the refusal if that is over the budget. */
  function resize(request: FastifyRequest, bytes: number): HttpError | undefined {
    const before = reserved.get(request);
    if (before === undefined) return undefined;
    reserved.set(request, REQUEST_BYTES + bytes);
    inFlight += REQUEST_BYTES + bytes - before;
    return inFlight > MAX_BYTES_IN_FLIGHT ? unavailable('the service is overloaded') : undefined;
  }

  app.addHook('preParsing', (request, _reply, payload, done) => {
    const { 'content-length': length, 'content-encoding': encoding } = request.headers;
    if (request.method !== 'POST' || Number(length) > request.routeOptions.bodyLimit) return done();
    // The sender may have left while its request waited, and Fastify would wait for the body for ever.
    if (payload.destroyed) return done(new HttpError(400, 'the body was cut short'));
    if (encoding && !/^(x-gzip|gzip|identity)$/i.test(encoding)) {
      return done(new HttpError(415, 'unknown Content-Encoding; send plain JSON or gzip'));
    }
    reserved.set(request, 0);
    const onGrowth = (bytes: number): HttpError | undefined => resize(request, bytes);
    // A large body counts only as it arrives, or a few slow uploads would use up the budget for everyone.
    if (Number(length) <= SMALL_BODY_BYTES) done(onGrowth(Number(length)));
    else done(onGrowth(0), measured(payload, onGrowth));
  });

  app.addContentTypeParser<Buffer>(COMPACT_TYPE, { parseAs: 'buffer' }, (_request, sent, done) => done(null, sent));
  app.addContentTypeParser<Buffer>('*', { parseAs: 'buffer' }, (request, sent, done) => {
    const { value, bytes } = parseJsonBody(sent, request.routeOptions.bodyLimit);
    done(resize(request, bytes) ?? null, value);
  });

  // Unlike `onResponse`, this waits for the handler even if the sender has left, since the body is in use until then.
  app.addHook('onSend', (request, _reply, _payload, done) => {
    inFlight -= reserved.get(request) ?? 0;
    reserved.delete(request);
    done();
  });
}
