import { expect, test } from 'vitest';
import { hookPod } from '../../src/manifests/hook-pod.js';

test("a hook's pod asks for the resources of its own container, and the template is not changed", () => {
  const resourceFieldRef = { containerName: 'app', resource: 'limits.memory' };
  const downwardAPI = { items: [{ path: 'limit', resourceFieldRef }] };
  const spec = {
    containers: [{ name: 'app', env: [{ name: 'GOMEMLIMIT', valueFrom: { resourceFieldRef } }] }],
    volumes: [
      { name: 'a', downwardAPI },
      { name: 'b', projected: { sources: [{ downwardAPI }] } },
    ],
  };
  const setting = { name: 'web', family: 'deployment/web', openShiftRules: false };
  const pod = hookPod('pre', { command: ['true'] }, { spec }, setting, 'shop');

  const asked = [...JSON.stringify(pod).matchAll(/"containerName":"([^"]*)"/g)].map(([, name]) => name);
  expect(asked).toEqual(Array(3).fill(pod.spec!.containers[0]!.name));
  expect(resourceFieldRef.containerName).toBe('app');
});
