import { hash } from 'node:crypto';
import { UserError } from '../../util/errors.js';
import { readSecret, readSecretFile } from '../../util/files/text-file.js';
import type { Config } from '../config.js';
import type { Binding } from './bindings.js';
import { HttpError } from './http-error.js';
import { isLoopback } from './listen-address.js';
import { nodeOfToken, readNodeSecrets } from './node-tokens.js';

const ANYWHERE: readonly Binding[] = [{}];

const digestOf = (token: string): string => hash('sha256', token, 'base64');

export const bearerOf = (authorization = ''): string =>
  authorization.slice(0, 7).toLowerCase() === 'bearer ' ? authorization.slice(7).trim() : '';

/** Several tokens, one a line or with commas between, are all valid: that is how one is rotated. */
export const splitTokens = (secret = ''): string[] =>
  secret
    .split(/[,\n]/)
    .map((token) => token.trim())
    .filter(Boolean);

/** Only digests are looked up and compared, so the time taken says nothing of how close a guess was. */
class TokenSet {
  private readonly byDigest = new Map<string, readonly Binding[]>();

  get isEmpty(): boolean {
    return this.byDigest.size === 0;
  }

  add(secret: string | undefined, binding: Binding): void {
    for (const digest of splitTokens(secret).map(digestOf))
      this.byDigest.set(digest, [...(this.byDigest.get(digest) ?? []), binding]);
  }

  bindingsOf(authorization: string | undefined): readonly Binding[] {
    return this.byDigest.get(digestOf(bearerOf(authorization))) ?? [];
  }
}

export class Tokens {
  private readonly agents = new TokenSet();
  /** The secrets from which nodes' tokens are derived. */
  private readonly secrets: { secret: string; revoked: Set<string>; binding: Binding }[] = [];
  private readonly readers = new TokenSet();
  private readonly operators = new TokenSet();
  private readonly local: boolean;

  constructor(config: Pick<Config, 'listen' | 'agentTokens'>, env: NodeJS.ProcessEnv) {
    this.local = isLoopback(config.listen);
    this.agents.add(readSecret('GPU_WASTE_AGENT_TOKEN', env), {});
    for (const { tokenFile, perNode, revoked, ...binding } of config.agentTokens) {
      if (!perNode) this.agents.add(readSecretFile(tokenFile), binding);
      else
        for (const secret of readNodeSecrets(tokenFile))
          this.secrets.push({ secret, revoked: new Set(revoked), binding });
    }
    if (this.secrets.some(({ secret }) => this.agents.bindingsOf(`Bearer ${secret}`).length > 0))
      throw new UserError('a perNode secret is also an agent token, so nodes have it; make a new secret');
    this.readers.add(readSecret('GPU_WASTE_API_TOKEN', env), {});
    this.operators.add(readSecret('GPU_WASTE_OPERATOR_TOKEN', env), {});
    if (!this.local && this.isOpenToAgents) {
      throw new UserError(
        `refusing to listen on ${config.listen.host}, beyond loopback, without a token; set GPU_WASTE_AGENT_TOKEN`,
      );
    }
  }

  private get isOpenToAgents(): boolean {
    return this.agents.isEmpty && this.secrets.length === 0;
  }

  admitAgent(authorization: string | undefined): readonly Binding[] {
    if (this.isOpenToAgents) return ANYWHERE;
    const bindings = [...this.agents.bindingsOf(authorization)];
    for (const { secret, revoked, binding } of this.secrets) {
      const node = nodeOfToken(secret, bearerOf(authorization));
      if (node !== undefined && !revoked.has(node)) bindings.push({ node, ...binding });
    }
    if (bindings.length > 0) return bindings;
    throw new HttpError(401, 'missing or wrong token; send the agent token as "Authorization: Bearer TOKEN"');
  }

  /** For changes. The API token is given to dashboards, so it only ever reads. */
  admitOperator(authorization: string | undefined): void {
    if (this.operators.bindingsOf(authorization).length > 0) return;
    if (!this.operators.isEmpty)
      throw new HttpError(
        401,
        'missing or wrong token; send GPU_WASTE_OPERATOR_TOKEN as "Authorization: Bearer TOKEN"',
      );
    if (!this.local || !this.readers.isEmpty)
      throw new HttpError(
        401,
        'changes are switched off; start the service with GPU_WASTE_OPERATOR_TOKEN, and send that',
      );
  }

  admitReader(authorization: string | undefined): void {
    if (this.operators.bindingsOf(authorization).length > 0) return;
    if (this.readers.isEmpty) {
      if (this.local) return;
      throw new HttpError(401, 'reading is switched off; start the service with GPU_WASTE_API_TOKEN');
    }
    if (this.readers.bindingsOf(authorization).length > 0) return;
    throw new HttpError(
      401,
      'missing or wrong token; send GPU_WASTE_API_TOKEN as "Authorization: Bearer TOKEN", or for your own jobs, GPU_WASTE_TOKEN from "/gpu-waste token"',
    );
  }
}
