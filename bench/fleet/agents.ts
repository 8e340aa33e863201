import { connect, type Socket } from 'node:net';
import PQueue from 'p-queue';
import { ACCEPTS_COMPACT, COMPACT_TYPE } from '../../src/engine/telemetry/compact-body.js';
import { ACCEPTS_PACE } from '../../src/engine/telemetry/pace.js';
import type { Pace } from '../../src/server/ingest/pacer.js';
import { insert } from '../../src/util/statistics.js';
import { compactBytes } from '../shared/compact.js';
import { type Feed, REPORT_SECONDS, type Site } from './site.js';

/** A gpu-waste for the agents to post to. */
export interface Target {
  name: string;
  port: number;
  token: string;
  feed: Feed;
  reportedUntil: number;
}

/** One system's reports or scrapes since the counts were last taken. `slowest` is in seconds. */
export interface Counts extends Record<'delivered' | 'failed' | 'slowest', number> {
  /** How many posts failed in each way. */
  failures: Record<string, number>;
}

export const noCounts = (): Counts => ({ delivered: 0, failed: 0, slowest: 0, failures: {} });

interface Agent {
  serial: number;
  keepsConnection: boolean;
  socket?: Socket;
  reportedUntil: number;
  /** What the service last answered. */
  terms: { compact?: boolean; pace?: Pace };
  /** The next post: when it is due, where its reports end, and the request once that has been made. */
  next: { dueAt: number; until: number; request?: Buffer; reports?: number };
  sentAt?: number;
}

/** One loopback address has ports for fewer connections than a large fleet makes. */
const CONNECTIONS_FROM_ADDRESS = 4096;
/** A process may have only so many files open, so the agents beyond these, of all systems, connect for each post. */
const MOST_KEPT_CONNECTIONS = 16_384;
let agentCount = 0;
/** Those take turns, and the wait counts towards the time of the answer. */
const passingConnections = new PQueue({ concurrency: 1024 });
const PREPARING_MILLISECONDS = 4;

const now = (): number => Date.now() / 1000;
const nextMultiple = (time: number, of: number): number => (Math.floor(time / of) + 1) * of;

/**
 * Plays the native agent on every node: one connection each, and the pace and the format that the service asks for.
 * Bare sockets, and requests that are made ahead of their time, leave the machine's cores to what is measured.
 */
export class Agents {
  /** The agents by the millisecond at which they post. */
  private readonly due = new Map<number, Agent[]>();
  /** The agents whose next request is still to be made, by how many seconds apart they post. */
  private readonly unprepared = new Map<number, Set<Agent>>();

  constructor(
    private readonly site: Pick<Site, 'body'> & { nodes: unknown[] },
    private readonly target: Target,
    private readonly totals: Counts,
  ) {
    const { reportedUntil } = target;
    const start = Math.max(now(), reportedUntil + 1);
    for (const serial of site.nodes.keys()) {
      const dueAt = start + (serial * REPORT_SECONDS) / site.nodes.length;
      const keepsConnection = agentCount++ < MOST_KEPT_CONNECTIONS;
      this.schedule({ serial, keepsConnection, reportedUntil, terms: {}, next: { dueAt, until: Math.floor(dueAt) } });
    }
    setInterval(() => this.prepareSome(), 1);
  }

  /** How many agents the service has told to hold their reports back. */
  get slowlyPaced(): number {
    return [...this.due.values()].flat().filter(({ terms }) => (terms.pace?.every ?? 0) > REPORT_SECONDS).length;
  }

  private schedule(agent: Agent): void {
    const time = Math.round(agent.next.dueAt * 1000);
    if (!this.due.has(time)) setTimeout(() => this.postAll(time), time - Date.now());
    (this.due.get(time) ?? insert(this.due, time, [])).push(agent);
    const every = agent.terms.pace?.every ?? REPORT_SECONDS;
    (this.unprepared.get(every) ?? insert(this.unprepared, every, new Set<Agent>())).add(agent);
  }

  private scheduleNext(agent: Agent): void {
    const { terms, reportedUntil, next } = agent;
    const until = terms.pace && nextMultiple(Math.max(reportedUntil, next.until), terms.pace.every);
    agent.next = until
      ? { dueAt: until + (terms.pace?.offset ?? 0), until }
      : { dueAt: next.dueAt + REPORT_SECONDS, until: next.until + REPORT_SECONDS };
    this.schedule(agent);
  }

  private prepareSome(): void {
    const deadline = performance.now() + PREPARING_MILLISECONDS;
    for (const [, agents] of [...this.unprepared].sort(([a], [b]) => a - b)) {
      for (const agent of agents) {
        if (performance.now() > deadline) return;
        agents.delete(agent);
        if (agent.sentAt === undefined) this.prepare(agent);
      }
    }
  }

  private prepare({ serial, reportedUntil, terms, next }: Agent): Buffer {
    if (next.request) return next.request;
    const { feed, token } = this.target;
    const bodies = [];
    for (let from = reportedUntil; from < next.until; ) {
      const at = terms.pace ? Math.min(next.until, nextMultiple(from, REPORT_SECONDS)) : next.until;
      bodies.push(this.site.body(feed, serial, at, at - from));
      from = at;
    }
    const reports = bodies.flatMap((each) => each.reports);
    const body = {
      ...(bodies[0] as (typeof bodies)[0]),
      sentAt: next.dueAt,
      accepts: [ACCEPTS_PACE, ACCEPTS_COMPACT],
      reports,
    };
    const [type, bytes] = terms.compact
      ? [COMPACT_TYPE, compactBytes(body)]
      : ['application/json', Buffer.from(JSON.stringify(body))];
    const headers = `host: bench\r\nuser-agent: gpu-waste-agent\r\nauthorization: Bearer ${token}\r\ncontent-type: ${type}`;
    const head = `POST /v1/reports HTTP/1.1\r\n${headers}\r\ncontent-length: ${bytes.length}\r\n\r\n`;
    next.reports = reports.length;
    next.request = Buffer.concat([Buffer.from(head), bytes]);
    return next.request;
  }

  private postAll(time: number): void {
    const agents = this.due.get(time) ?? [];
    this.due.delete(time);
    for (const agent of agents) this.prepare(agent);
    for (const agent of agents) {
      agent.sentAt = now();
      if (agent.keepsConnection) this.post(agent);
      else passingConnections.add(() => new Promise((resolve) => this.post(agent).on('close', resolve)));
    }
  }

  private post(agent: Agent): Socket {
    agent.socket ??= this.connect(agent);
    agent.socket.write(this.prepare(agent));
    return agent.socket;
  }

  private connect(agent: Agent): Socket {
    const localAddress = `127.0.0.${1 + Math.floor(agent.serial / CONNECTIONS_FROM_ADDRESS)}`;
    let failure = 'the connection was closed';
    const socket = connect({ port: this.target.port, host: '127.0.0.1', localAddress, noDelay: true })
      .on('data', (answer) => this.finishPost(agent, answer.toString('latin1')))
      .on('error', ({ code, syscall }: NodeJS.ErrnoException) => (failure = `${syscall} ${code}`))
      .on('close', () => {
        // The agent may have moved on to its next connection.
        if (agent.socket !== socket) return;
        agent.socket = undefined;
        this.finishPost(agent, failure);
      });
    return socket;
  }

  private finishPost(agent: Agent, answer: string): void {
    const { totals } = this;
    if (agent.sentAt === undefined) return;
    totals.slowest = Math.max(totals.slowest, now() - agent.next.dueAt);
    agent.sentAt = undefined;
    if (answer.startsWith('HTTP/1.1 200')) {
      totals.delivered += agent.next.reports ?? 0;
      agent.reportedUntil = agent.next.until;
      agent.terms = JSON.parse(answer.slice(answer.indexOf('\r\n\r\n')));
    } else {
      const failure = answer.replace(/\r\n.*\r\n/s, ' ');
      totals.failed++;
      totals.failures[failure] = (totals.failures[failure] ?? 0) + 1;
    }
    if (!agent.keepsConnection) {
      // A reset leaves no port waiting for a minute, and there are too few for that.
      agent.socket?.resetAndDestroy();
      agent.socket = undefined;
    }
    this.scheduleNext(agent);
  }
}
