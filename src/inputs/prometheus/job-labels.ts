import { holderId } from '../../engine/jobs/claims.js';
import type { JobIdentity } from '../../engine/jobs/identity.js';
import { REPORT_LIMITS } from '../../engine/telemetry/report.js';
import { identifySeries } from '../exporters/gpu-series.js';

type Field = 'user' | 'team' | 'name' | 'partition';
type Labels = Record<string, string>;

/** The labels that sites' prologs and relabelling commonly put on a job's series. */
const USUAL: Record<Field, string[]> = {
  user: ['job_user', 'hpc_user', 'slurm_user', 'user', 'username', 'owner', 'label_user', 'label_owner'],
  team: ['job_account', 'hpc_account', 'slurm_account', 'account', 'team', 'project', 'label_team'],
  name: ['job_name', 'hpc_job_name', 'slurm_job_name'],
  partition: ['hpc_partition', 'slurm_partition', 'partition'],
};

/** Learns each job's owner, team, name and partition from the labels of its series. */
export class JobLabels {
  private readonly names: string[];
  private readonly ofJob = new Map<string, Labels>();
  /** A label that a GPU also has while nobody holds it describes the node or the scrape, and not the job. */
  private readonly withoutJob = new Set<string>();

  /** `chosen` names the labels to read in place of the usual ones. */
  constructor(private readonly chosen: Partial<Record<Field, string>> = {}) {
    this.names = (Object.keys(USUAL) as Field[]).flatMap((field) => chosen[field] ?? USUAL[field]);
  }

  readonly add = (labels: Labels): void => {
    const present: [name: string, value: string][] = [];
    for (const name of this.names) {
      const value = labels[name];
      if (value && value.length <= REPORT_LIMITS.idLength) present.push([name, value]);
    }
    const holders = present.length > 0 ? identifySeries(labels)?.holders : undefined;
    if (holders?.length === 0) for (const [name, value] of present) this.withoutJob.add(`${name}=${value}`);
    for (const holder of holders ?? []) this.ofJob.set(holderId(holder), Object.fromEntries(present));
  };

  of(jobId: string): Pick<JobIdentity, Field> {
    const labels = this.ofJob.get(jobId) ?? {};
    const isOwn = (name: string): boolean => name in labels && !this.withoutJob.has(`${name}=${labels[name]}`);
    const read = (field: Field): string | undefined => labels[this.chosen[field] ?? USUAL[field].find(isOwn) ?? ''];
    return { user: read('user'), team: read('team'), name: read('name'), partition: read('partition') };
  }
}
