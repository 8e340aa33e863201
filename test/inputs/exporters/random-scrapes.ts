import fc from 'fast-check';
import { ReportReadings } from '../../../src/engine/telemetry/readings.js';

export const SCRAPES = 14;
const BLANK = 2_147_483_632;
const RAW_VALUES = {
  DEV_GPU_UTIL: [0, 57, 101, BLANK],
  DEV_GPU_UTIL_RATIO: [0, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4, 40],
  DEV_ENC_UTIL: [0, 20],
  DEV_DEC_UTIL: [10, -1],
  DEV_FB_USED: [0, 100, BLANK],
  DEV_FB_FREE: [0, 900, BLANK],
  DEV_FB_TOTAL: [0, 50, 1000],
  DEV_FB_RESERVED: [0, 50, 70],
  DEV_POWER_USAGE: [0, 300.5],
  DEV_ENFORCED_POWER_LIMIT: [0, 400],
  DEV_POWER_MGMT_LIMIT: [0, 700],
  DEV_SM_CLOCK: [0, 900, 2100],
  DEV_MAX_SM_CLOCK: [0, 1980],
  DEV_CLOCK_THROTTLE_REASONS: [0, 4, 0x40, 8.5],
  DEV_XID_ERRORS: [0, 0, 0, 0, 0, 0, 79],
  PROF_SM_ACTIVE: [0, 0.5, 2],
};

const usually = (usual, ...rare) => fc.oneof({ arbitrary: fc.constant(usual), weight: 25 }, fc.constantFrom(...rare));
const seriesOf = (name, gpu) =>
  fc
    .record({
      labels: usually({ hpc_job: '7' }, {}, { hpc_job: '8' }, { GPU_I_ID: '1' }),
      first: usually(0, 3, 9),
      missing: usually(-1, 5, 6),
      late: usually(0, 0.4, 16),
      raws: fc.array(fc.constantFrom(...RAW_VALUES[name]), { minLength: SCRAPES, maxLength: SCRAPES }),
    })
    .map(({ labels, first, missing, late, raws }) => ({
      metric: { __name__: `DCGM_FI_${name}`, gpu, UUID: `GPU-${gpu}`, Hostname: 'gpu01', ...labels },
      values: raws.flatMap((raw, step) => (step < first || step === missing ? [] : [[1000 + 30 * step + late, raw]])),
    }));
/** The series of one node's scrapes, as Prometheus answers them. */
export const answers = fc
  .subarray(Object.keys(RAW_VALUES), { minLength: 1 })
  .chain((names) => fc.tuple(...names.flatMap((name) => ['1', '0'].map((gpu) => seriesOf(name, gpu)))));

/** All that the core reads of a report. */
export function asRead(report) {
  const readings = new ReportReadings(report);
  const devices = report.devices.map(({ signals: _, throttleReasons: _mask, ...device }, row) => ({
    ...device,
    readings: [...readings.of(row, 0)],
  }));
  return { ...report, columns: undefined, devices };
}
