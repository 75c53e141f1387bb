import { expect, test } from 'vitest';
import { ApiError, hasStatus } from '../../src/kubernetes/api-error.js';

const DENIED = 'admission webhook "policy.example" denied the request: no';

test.for([
  [409, 'secrets "a" already exists', 'conflict', 'ClusterUnreachable'],
  [409, 'Operation cannot be fulfilled on deployments.apps "a": modified', 'conflict', 'ClusterUnreachable'],
  [409, 'Operation cannot be fulfilled on resourcequotas "a": modified', 'passing', 'ClusterUnreachable'],
  [403, 'pods "a" is forbidden: status unknown for quota: a', 'passing', 'ClusterUnreachable'],
  [403, 'pods "a" is forbidden: not yet ready to handle request', 'passing', 'ClusterUnreachable'],
  [403, 'pods "a" is forbidden: exceeded quota: a', 'lasting', 'QuotaExceeded'],
  [400, DENIED, 'lasting', 'AdmissionDenied'],
  [409, DENIED, 'lasting', 'AdmissionDenied'],
  [500, DENIED, 'lasting', 'AdmissionDenied'],
  [429, DENIED, 'passing', 'ClusterUnreachable'],
  [500, 'Internal error occurred: failed calling webhook "a"', 'passing', 'ClusterUnreachable'],
  [400, 'admission webhook "a" does not support dry run', 'lasting', 'UnsupportedCluster'],
] as const)('%i %s is %s', ([status, message, ...expected]) => {
  const error = new ApiError(status, message);
  const nature = hasStatus(error, 409) ? 'conflict' : error.isTransient ? 'passing' : 'lasting';
  expect([nature, error.toFinding().code]).toEqual(expected);
});
