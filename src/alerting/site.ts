import { setTimeout as sleep } from 'node:timers/promises';
import type { RuleInfo } from '../engine/rules/verdict.js';
import { fillJobLink } from '../reporting/ledger/job-link.js';
import type { Site } from '../reporting/queries/site.js';
import type { NotifyConfig } from './config.js';
import { isStored } from './exemptions/stored.js';
import type { Owners } from './owners/owners.js';
import { siteExemptionOf } from './policy/decide.js';

interface SiteSources {
  config: NotifyConfig;
  owners: Owners;
  evaluator(): { rules: readonly RuleInfo[] };
}

/** A report does not wait longer for a slow directory. Its lookups go on, and the next report has their results. */
const LOOKUP_MILLISECONDS = 1500;

export function approvalsOf(config: NotifyConfig): Site['approves'] {
  return (job, cause) =>
    (config.honourTags && job.exemptTag !== undefined) || siteExemptionOf(config, job, cause) !== undefined;
}

/** `jobLink` is the template in `ledger.jobLink`. */
export function siteOf({ config, owners, evaluator }: SiteSources, jobLink: string | undefined): Site {
  const lasting = { exemptions: config.exemptions.filter((exemption) => !isStored(exemption)) };
  return {
    approves: approvalsOf(config),
    alwaysApproves: (job, cause) => siteExemptionOf(lasting, job, cause) !== undefined,
    ruleTitle: (rule) => evaluator().rules.find(({ id }) => id === rule)?.title,
    jobLink: (job, span) => jobLink && fillJobLink(jobLink, job, span),
    async peopleOf(accounts) {
      const addresses = new Map<string, string[]>();
      const lookUpAll = async (): Promise<void> => {
        const addressesOf = await owners.addressBook?.();
        if (!addressesOf) return;
        await Promise.allSettled(accounts.map(async (account) => addresses.set(account, await addressesOf(account))));
      };
      // Accounts that cannot be looked up in time, or at all, are shown apart.
      await Promise.race([Promise.allSettled([lookUpAll()]), sleep(LOOKUP_MILLISECONDS, undefined, { ref: false })]);
      // An account may have several guessed addresses. It goes with one that is certain for another account.
      const certain = new Set([...addresses.values()].filter(({ length }) => length === 1).flat());
      const people = new Map<string, string>();
      for (const [account, own] of addresses) {
        const address = own.find((it) => certain.has(it));
        if (address !== undefined) people.set(account, address);
      }
      return people;
    },
  };
}
