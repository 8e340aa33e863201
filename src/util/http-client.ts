import { rootCertificates } from 'node:tls';
import { Client, type Dispatcher, EnvHttpProxyAgent, Pool } from 'undici';
import { readSecretFile } from './files/text-file.js';

export interface TlsFiles {
  caFile?: string;
  certFile?: string;
  keyFile?: string;
}

/** A site's CA with the usual ones. Giving TLS a list replaces Node's own, and with it NODE_EXTRA_CA_CERTS. */
export function trustedCas(env: NodeJS.ProcessEnv, caFile: string | undefined): string[] | undefined {
  const siteCas = [caFile, env.NODE_EXTRA_CA_CERTS].filter((file) => file !== undefined);
  return caFile ? [...rootCertificates, ...siteCas.map(readSecretFile)] : undefined;
}

export interface Connections {
  /** How long an idle connection is kept open. The default is a few seconds. */
  idleMilliseconds?: number;
  /** Whether an origin gets only one request at a time. It then needs no pool, which takes 20 kB. */
  isAskedInTurn?(origin: string): boolean;
}

/** The dispatcher for outgoing calls. It honours the proxy variables, and trusts a site's CA beside the usual ones. */
export function createDispatcher(
  env: NodeJS.ProcessEnv,
  files: TlsFiles = {},
  { idleMilliseconds, isAskedInTurn }: Connections = {},
): Dispatcher {
  const tls = {
    ca: trustedCas(env, files.caFile),
    cert: files.certFile && readSecretFile(files.certFile),
    key: files.keyFile && readSecretFile(files.keyFile),
  };
  return new EnvHttpProxyAgent({
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? '',
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? '',
    noProxy: env.no_proxy ?? env.NO_PROXY ?? '',
    keepAliveTimeout: idleMilliseconds,
    factory: (origin, options) => new (isAskedInTurn?.(String(origin)) ? Client : Pool)(origin, options),
    connect: tls,
    requestTls: tls,
    proxyTls: { ca: tls.ca },
  });
}
