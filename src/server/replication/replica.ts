import type { RuleSet } from '../../engine/rules/schema/rule.js';
import type { Evaluator } from '../../engine/rules/verdict.js';
import type { Store } from '../../store/store.js';
import type { Log } from '../../util/log.js';
import type { Clock } from '../../util/time.js';
import type { ServiceTime } from '../clock/service-time.js';
import type { Config } from '../config.js';
import type { Ingester } from '../ingest/ingester.js';
import type { SettingDigests } from '../settings/changes.js';

/** What a process has for as long as it runs, whether it leads or not. */
export interface Replica {
  /** A reload changes some of its keys in place. */
  readonly config: Config;
  readonly env: NodeJS.ProcessEnv;
  readonly store: Store;
  readonly clock: Clock;
  readonly time: ServiceTime;
  /** False when a test or the demo supplies the clock and calls `tick` itself. */
  readonly ticksItself: boolean;
  readonly log: Log;
  readonly ingester: Ingester;
  ruleSet: RuleSet;
  evaluator: Evaluator;
  /** What it runs with now, to compare with the config's file. */
  settings: SettingDigests;
  readonly counts: { evaluations: number; evaluationSeconds: number; checkpoints: number; sessions: number };
}
