import { expect, test } from 'vitest';
import { markedIdentity, someEncrypt } from '../../src/temporal/codec/worker-mark.js';

const poller = (encrypts: boolean, second: number) => ({
  identity: markedIdentity('1@host', { encrypts }),
  at: second * 1000,
});

test.for([
  ['none has a key', [poller(false, 0)], false],
  ['one is being given a key', [poller(false, 60), poller(true, 0)], true],
  ['one with a key came after the others', [poller(false, 0), poller(true, 200)], true],
  ['the last with a key is long gone', [poller(false, 200), poller(true, 0)], false],
] as const)('whether workers encrypt, when %s', ([, pollers, expected]) => {
  expect(someEncrypt([...pollers])).toBe(expected);
});
