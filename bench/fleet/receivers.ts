import { createHmac } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { listen } from '../shared/processes.js';
import { OWNERS } from './site.js';

export const SIGNING_SECRET = 'signing-secret-for-benchmarks';

const memberId = (owner: number): string => `U${String(owner).padStart(8, '0')}`;
export const directChannel = (owner: number): string => `D${memberId(owner)}`;
const members = Array.from({ length: OWNERS }, (_, serial) => ({
  id: memberId(serial + 1),
  name: `user${serial + 1}`,
  profile: { email: `user${serial + 1}@example.org` },
}));

const ANSWERS: Record<string, (form: URLSearchParams) => object> = {
  'users.list': () => ({ members }),
  'users.info': (form) => ({ user: members.find(({ id }) => id === form.get('user')) }),
  'users.lookupByEmail': (form) => ({ user: members.find(({ profile }) => profile.email === form.get('email')) }),
  'conversations.open': (form) => ({ channel: { id: `D${form.get('users')}` } }),
  'chat.postMessage': (form) => ({ channel: form.get('channel'), ts: (Date.now() / 1000).toFixed(6) }),
};

/** Stands in for Slack's Web API and for Alertmanager, and accepts whatever it is sent. Resolves to its address. */
export async function startReceivers(onMessage?: (channel: string) => void): Promise<string> {
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const body = await text(request).catch(() => '');
    const [method, form] = [request.url?.split('/').at(-1) ?? '', new URLSearchParams(body)];
    if (method === 'chat.postMessage') onMessage?.(form.get('channel') ?? '');
    const answer = ANSWERS[method]?.(form);
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ ok: true, ...answer }));
  });
  return `127.0.0.1:${await listen(server.unref())}`;
}

/** Sends a request to the service's Slack listener, signed as Slack signs it. */
function postAsSlack(address: string, body: string): Promise<Response> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const headers = {
    'content-type': 'application/x-www-form-urlencoded',
    'x-slack-request-timestamp': timestamp,
    'x-slack-signature': `v0=${createHmac('sha256', SIGNING_SECRET).update(`v0:${timestamp}:${body}`).digest('hex')}`,
  };
  return fetch(`http://${address}/slack/events`, { method: 'POST', headers, body });
}

/** Sends `/gpu-waste` as Slack does, and resolves to the milliseconds until its acknowledgement. */
export async function timeCommand(address: string, receivers: string, owner: number): Promise<number> {
  const caller = {
    user_id: memberId(owner),
    team_id: 'T1',
    channel_id: 'C1',
    response_url: `http://${receivers}/late`,
  };
  const body = new URLSearchParams({ command: '/gpu-waste', text: '', ...caller }).toString();
  const start = performance.now();
  const response = await postAsSlack(address, body);
  const answer = await response.text();
  if (!response.ok || /could not be done/.test(answer)) throw new Error(`/gpu-waste: ${response.status} ${answer}`);
  return performance.now() - start;
}
