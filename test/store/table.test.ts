import { expect, it } from 'vitest';
import { pack, unpack } from '../../src/store/table.js';

it('a small value that is packed after a large one does not keep a large buffer, and both stay whole', () => {
  const large = pack('x'.repeat(3e6));
  const small = pack({ key: 'value' });
  expect(small.buffer.byteLength).toBeLessThan(1e6);
  expect([unpack(large).length, unpack(small)]).toEqual([3e6, { key: 'value' }]);
});
