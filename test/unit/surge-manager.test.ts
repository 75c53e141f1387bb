import { expect, test } from 'vitest';
import { hasSurgeBeenTakenBack } from '../../src/workloads/deployment/hold.js';

const surgeOf = (maxSurge: number | string) => ({ strategy: { rollingUpdate: { maxSurge } } });

test.for([
  { manager: 'helm', own: 1, lent: [1], isTaken: false },
  { manager: 'helm', own: 1, lent: [1, 0], isTaken: true },
  { manager: 'helm', own: '25%', lent: [1], isTaken: true },
  { manager: 'rollward', own: 1, lent: [0, 1], isTaken: false },
])('a surge of 1 has been taken back only if it was ever another: %j', ({ manager, own, lent, isTaken }) => {
  const fieldsV1 = { 'f:spec': { 'f:strategy': { 'f:rollingUpdate': { 'f:maxSurge': {} } } } };
  const live: any = { metadata: { managedFields: [{ manager, fieldsV1 }] }, spec: surgeOf(1) };
  const state: any = { own: { revert: surgeOf(own) }, lent: lent.map(surgeOf) };
  expect(hasSurgeBeenTakenBack(state, live)).toBe(isTaken);
});
