import { addressKey } from '../../src/headers/address-key.js';

test.each([
  ['192.0.2.7', 'ip:192.0.2.7'],
  ['::ffff:192.0.2.7', 'ip:192.0.2.7'],
  ['::ffff:c000:207', 'ip:192.0.2.7'],
  ['192.0.2.7:51234', 'ip:192.0.2.7'],
  ['2001:DB8:0:12ff:1:2:3:4', 'ip:2001:db8:0:1200::/56'],
  ['[2001:db8:0:1201::1]:443', 'ip:2001:db8:0:1200::/56'],
  ['2001:db8:0:1300::1', 'ip:2001:db8:0:1300::/56'],
  ['fe80::1%eth0', 'ip:fe80::/56'],
  ['not an address', 'ip:unknown'],
  ['1'.repeat(5000), 'ip:unknown'],
  [undefined, 'ip:unknown'],
])('address %# has the key it shares with its other spellings', (address, key) => {
  expect(addressKey(address)).toBe(key);
});
