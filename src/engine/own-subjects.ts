import { workloadKey } from './jobs/identity.js';
import type { Run } from './jobs/run.js';

/** The subjects that a core judges. They are all of them, unless several cores share the judging of one history. */
export class OwnSubjects {
  private readonly settled = new WeakMap<Run, boolean>();

  constructor(
    private readonly grace: number,
    private readonly judges?: (name: string) => boolean,
  ) {}

  /** For a node's key or a cluster's name. */
  has(name: string): boolean {
    return this.judges?.(name) ?? true;
  }

  /**
   * One person's jobs stay together, since they share messages and a daily limit, and so do the runs of a workload.
   * A job's owner may be named late. After its grace it stays where it is, or two cores would each send its message.
   */
  hasJob(run: Run, now: number): boolean {
    if (!this.judges) return true;
    const { cluster, identity } = run;
    const isOwn = this.settled.get(run) ?? this.judges(identity.user ?? workloadKey(cluster, identity));
    if (now >= identity.startedAt + this.grace) this.settled.set(run, isOwn);
    return isOwn;
  }
}
