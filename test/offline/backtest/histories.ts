import { loadRuleSet } from '../../../src/inputs/rule-files/load.js';
import { configSchema } from '../../../src/server/config.js';
import { MINUTE } from '../../../src/util/time.js';

export const START = 1_767_225_600;
const { grace, notify } = configSchema.parse({ notify: { maxDmsPerDay: 2 } });
export const settings = { ruleSets: [loadRuleSet()], grace, notify, exemptTags: new Map(), endsWithFiles: false };

/** One GPU on each of `count` nodes. `deviceAt` gives its job and signals in a minute. */
export const historyOf = (count: number, minutes: number, deviceAt) =>
  async function* () {
    for (let minute = 1; minute <= minutes; minute++)
      yield Array.from({ length: count }, (_, node) => {
        const devices = [{ index: 0, model: 'H100', ...deviceAt(node, minute) }];
        const reports = [{ at: START + minute * MINUTE, seconds: MINUTE, devices }];
        return { version: 1, cluster: 'lab', node: `gpu${node}`, source: 'prometheus', reports };
      });
  };
