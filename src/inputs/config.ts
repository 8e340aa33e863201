import { z } from 'zod';
import { durationSchema } from '../util/duration-schema.js';
import { HOUR } from '../util/time.js';
import { type ExporterFormat, exporterFormatSchema } from './exporters/formats/schema.js';

const name = z.string().min(1).max(256);
const file = z.string().min(1);

const ADDRESS_HINT = 'expected HOST:PORT or an http(s) URL without a user or password';

/** `gpu01:9400` means `http://gpu01:9400/metrics`. */
export function parseTargetUrl(address: string): URL | undefined {
  const url = URL.parse(address.includes('://') ? address : `http://${address}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  if (!address.includes('://') && !/:\d+(\/|$)/.test(address)) return undefined;
  if (url.pathname === '/') url.pathname = '/metrics';
  return url;
}

export const address = z.string().refine((text) => parseTargetUrl(text) !== undefined, ADDRESS_HINT);

export const period = durationSchema.refine((seconds) => seconds >= 1 && seconds <= HOUR, 'expected 1s to 1h');

const cluster = name.default('default').describe('The cluster these GPUs belong to, as named under `schedulers`.');

export const access = {
  tokenFile: file.optional().describe('A file with a bearer token. It is read again every round.'),
  username: name.optional().describe('The user for basic authentication.'),
  passwordFile: file.optional().describe('A file with the password for basic authentication.'),
  headers: z
    .record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/, 'expected one line of ASCII'))
    .default({})
    .describe('Further request headers, such as X-Scope-OrgID for Mimir.'),
  caFile: file.optional().describe("A PEM file with the site's certificate authority."),
  certFile: file.optional().describe('A PEM file with a client certificate.'),
  keyFile: file.optional().describe("A PEM file with the client certificate's key."),
};

export type Access = z.output<z.ZodObject<typeof access>>;

export function checkAccess(source: Access, context: z.RefinementCtx): void {
  const refuse = (key: keyof Access, message: string): void =>
    context.addIssue({ code: 'custom', path: [key], message });
  if (source.tokenFile && source.username) refuse('username', 'give either tokenFile or username, not both');
  if (source.passwordFile && !source.username) refuse('passwordFile', 'needs a username beside it');
  if (source.certFile && !source.keyFile) refuse('certFile', 'needs a keyFile beside it');
  if (source.keyFile && !source.certFile) refuse('keyFile', 'needs a certFile beside it');
}

const exporterSourceSchema = z
  .strictObject({
    cluster,
    targets: z.array(address).default([]).describe('Exporters to scrape, each as HOST:PORT or a URL.'),
    schedulerNodes: address
      .refine((pattern) => pattern.includes('{node}'), 'expected {node} in it, as in "{node}:9400"')
      .optional()
      .describe('Scrape every GPU node that the scheduler lists, at this address, such as "{node}:9400".'),
    dns: z
      .array(address)
      .default([])
      .describe("Scrape every address of these names, each as NAME:PORT or a URL, such as a headless Service's."),
    files: z.array(file).default([]).describe("Target lists in Prometheus's file_sd format, read again every round."),
    every: period.prefault('30s').describe("How often each target is scraped. Match the exporter's own interval."),
    timeout: period.prefault('10s').describe('How long one scrape may take.'),
    ...access,
  })
  .superRefine(checkAccess)
  .refine(
    ({ targets, schedulerNodes, dns, files }) => schedulerNodes || targets.length + dns.length + files.length > 0,
    'nothing to scrape; give targets, schedulerNodes, dns or files',
  );

export const prometheusSourceSchema = z
  .strictObject({
    cluster,
    url: z
      .string()
      .refine(
        (text) => text.includes('://') && parseTargetUrl(text) !== undefined,
        'expected an http(s) URL without a user or password',
      )
      .describe("The server's address, without /api/v1."),
    match: z
      .record(z.string().regex(/^[a-zA-Z_]\w*$/), z.string())
      .default({})
      .describe('Read only the series that have these labels and values.'),
    nodeLabel: name.optional().describe("The label with the node's name, where the usual ones are wrong."),
    every: period.prefault('30s').describe('How often new samples are fetched.'),
    delay: durationSchema
      .refine((seconds) => seconds <= HOUR / 2, 'expected at most 30m')
      .prefault('10s')
      .describe('Samples younger than this are left for the next round, since their scrape may be half stored.'),
    jobCpu: z
      .boolean()
      .default(true)
      .describe("Also read jobs' CPU use, from cAdvisor's series or those of Jobstats' cgroup exporter."),
    remoteRead: z
      .boolean()
      .default(true)
      .describe('Read history through /api/v1/read where the server offers it, which is many times quicker.'),
    timeout: period.prefault('1m').describe('How long one query may take.'),
    ...access,
  })
  .superRefine(checkAccess);

export const sourcesConfigSchema = z
  .strictObject({
    exporters: z.array(exporterSourceSchema).default([]).describe('Groups of GPU exporters to scrape.'),
    prometheus: z
      .array(prometheusSourceSchema)
      .default([])
      .describe("Prometheus-compatible servers that hold the exporters' series."),
    formats: z
      .array(exporterFormatSchema)
      .max(64)
      .default([])
      .describe('The names and units of exporters that gpu-waste does not know.'),
  })
  // Each source is handed on by itself, and so takes the site's formats with it.
  .overwrite(({ exporters, prometheus, formats }) => {
    const withFormats = <Source>(source: Source): Source => (formats.length > 0 ? { ...source, formats } : source);
    return { exporters: exporters.map(withFormats), prometheus: prometheus.map(withFormats), formats };
  });

type WithFormats = { formats?: readonly ExporterFormat[] };

export type SourcesConfig = z.output<typeof sourcesConfigSchema>;
export type ExporterSource = z.output<typeof exporterSourceSchema> & WithFormats;
export type PrometheusSource = z.output<typeof prometheusSourceSchema> & WithFormats;
