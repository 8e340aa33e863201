import { defineConfig, mergeConfig } from 'vitest/config';
import everyTest from './vitest.config.js';

// `npm run test:quick` runs every test but those listed here, and those that need an outside program or data set.
const SLOW = [
  'test/{acceptance,deploy,faults,fuzz,rules,upgrade}/**',
  'test/alerting/profiling/**',
  'test/alerting/watch/*.test.ts',
  'test/cli/{profile,run}.test.ts',
  'test/cli/setup/{doctor,init}.test.ts',
  'test/docs/quick-start*',
  'test/engine/progress/rules.test.ts',
  'test/inputs/exporters/scraper.test.ts',
  'test/inputs/prometheus/sites.test.ts',
  'test/offline/simulator/accuracy.test.ts',
  'test/reporting/ledger/{conservation,queue}.test.ts',
  'test/reporting/ledger/credit/months.test.ts',
  'test/reporting/queries/{commands,decisions}.test.ts',
  'test/reporting/queries/history/request-lines.test.ts',
  'test/server/history/**',
  'test/server/http/bodies.test.ts',
  'test/server/ingest/pace.test.ts',
  'test/engine/telemetry/compact-body.test.ts',
  'test/server/replication/large-fleet.test.ts',
  'test/slack/conversation/bolt.test.ts',
  'test/slack/over-time.test.ts',
  'test/slack/watch.test.ts',
  'test/slack/{delivery,email,chronic-waste,why-ended}.test.ts',
];

export default mergeConfig(
  everyTest,
  // Without isolation each worker imports the source once, instead of once for every test file.
  defineConfig({ test: { exclude: SLOW, isolate: false, env: { GPU_WASTE_QUICK_TESTS: 'true' } } }),
);
