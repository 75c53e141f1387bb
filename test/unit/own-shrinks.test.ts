import { expect, test } from 'vitest';
import { oldShrinks } from '../../src/workloads/deployment/own-shrinks.js';

// Each ReplicaSet is its size and its available pods, the oldest first.
test.for([
  ['nothing within the size', '2/2 1/1', 3, {}],
  ['from the oldest', '2/2 1/1', 2, { 0: 1 }],
  ['unavailable pods first', '2/2 1/0', 2, { 1: 0 }],
  ['from the oldest of those with unavailable pods', '2/0 1/0', 2, { 0: 1 }],
  ['available pods once no others are left', '2/2 3/2', 1, { 0: 0, 1: 1 }],
] as const)('the Deployment controller takes %s', ([, sets, most, sizes]) => {
  const old = sets.split(' ').map((set, age) => {
    const [replicas, availableReplicas] = set.split('/').map(Number);
    return { metadata: { name: String(age) }, spec: { replicas }, status: { availableReplicas } };
  });
  const resizes = oldShrinks(old.reverse() as never, most);
  expect(Object.fromEntries(resizes.map(({ controller, replicas }) => [controller.metadata.name, replicas]))).toEqual(
    sizes,
  );
});
