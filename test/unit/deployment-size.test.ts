import { expect, test } from 'vitest';
import { DESIRED_REPLICAS, sizeRepairs } from '../../src/workloads/deployment/size.js';

// Each ReplicaSet is its size, and the Deployment's size as it notes it. The Deployment has 3.
test.for([
  { type: 'RollingUpdate', sets: '3/4 0/4', repaired: ['0'] },
  { type: 'Recreate', sets: '0/4 3/2', repaired: ['1'] },
  { type: 'Recreate', sets: '2/4 1/3 1/4 0/4', repaired: ['0', '2'] },
  { type: 'RollingUpdate', sets: '3/3 0/4', repaired: [] },
  { type: 'RollingUpdate', sets: '4/4', repaired: [] },
  { type: 'Recreate', sets: '4/4', repaired: [] },
  { type: 'RollingUpdate', sets: '3/4 1/4', repaired: [] },
  { type: 'RollingUpdate', sets: '0/4', repaired: [] },
])('under $type, of $sets the controller is stuck on $repaired', ({ type, sets, repaired }) => {
  const replicaSets = sets.split(' ').map((set, index) => {
    const [size, noted] = set.split('/');
    return {
      metadata: { name: String(index), annotations: { [DESIRED_REPLICAS]: noted } },
      spec: { replicas: Number(size) },
    };
  });
  const repairs = sizeRepairs({ spec: { replicas: 3, strategy: { type } } } as any, replicaSets as any);
  expect(repairs.map(({ metadata }) => metadata)).toEqual(
    repaired.map((name) => ({ name, annotations: { [DESIRED_REPLICAS]: '3' } })),
  );
});
