import { z } from 'zod';

/** One address, with nothing in it that a mail program could read as a second. */
export const PLAIN_ADDRESS = /^[\p{L}\p{N}_.+'=#&-]{1,64}@[\p{L}\p{N}.-]{1,253}$/u;

/** The address in `GPU bot <gpu@example.org>`, or in `gpu@example.org`. */
export const bareAddress = (sender: string): string => /<([^<>]*)>$/.exec(sender)?.[1] ?? sender;

const senderSchema = z
  .string()
  .trim()
  .max(300)
  .refine((text) => PLAIN_ADDRESS.test(bareAddress(text)), 'expected an address such as gpu-waste@example.org');

export const emailConfigSchema = z.strictObject({
  host: z
    .string()
    .regex(
      /^([\w.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*)$/i,
      'expected a name or an IP address; the port has a key of its own',
    )
    .describe("The site's SMTP server."),
  port: z.int().min(1).max(65_535).default(587).describe('Its port.'),
  security: z
    .enum(['auto', 'starttls', 'tls', 'none'])
    .default('auto')
    .describe('`auto` is `tls` on port 465. Elsewhere it uses STARTTLS if offered, and insists on it with a `user`.'),
  caFile: z.string().min(1).optional().describe("A PEM file with the CA that signed the server's certificate."),
  user: z.string().min(1).optional().describe('Logs in with this name and GPU_WASTE_SMTP_PASSWORD.'),
  from: senderSchema.describe('The sender, such as "GPU cluster <gpu-waste@example.org>".'),
  replyTo: senderSchema
    .optional()
    .describe('Where owners reply to say that a diagnosis is wrong, such as the help desk.'),
});

export type EmailConfig = z.output<typeof emailConfigSchema>;
