import type { webApi } from '@slack/bolt';
import { type Dispatcher, fetch, Headers, request } from 'undici';

type Fetch = NonNullable<webApi.WebClientOptions['fetch']>;

/**
 * The SDK's way out to Slack. Calls of the Web API are plain forms that follow no redirect, and go by `request`, since
 * the web streams behind `fetch` are costly to make, and outlive the young generation.
 */
export function fetchThrough(dispatcher: Dispatcher, timeout: number): Fetch {
  return async (url, { signal = AbortSignal.timeout(timeout), ...init } = {}) => {
    if (typeof init.body !== 'string' || init.redirect !== 'manual')
      return fetch(url, { ...(init as Parameters<typeof fetch>[1]), dispatcher, signal });
    const sent = { method: init.method, headers: init.headers, body: init.body, dispatcher, signal };
    const { statusCode: status, statusText, headers, body } = await request(url, sent);
    // The SDK leaves some answers unread, and each of those would hold on to its connection.
    const bytes = await body.arrayBuffer();
    const text = async (): Promise<string> => Buffer.from(bytes).toString();
    return {
      ...{ status, statusText, ok: status >= 200 && status < 300, url: String(url) },
      headers: new Headers(Object.entries(headers).map(([name, value]) => [name, String(value)])),
      arrayBuffer: async () => bytes,
      json: async () => JSON.parse(await text()),
      text,
    };
  };
}
