import { expect, test } from 'vitest';
import { findLock } from '../../src/lock/lease.js';
import { isStandIn, makesStandIns, withoutStandIns } from '../../src/manifests/stand-ins.js';
import { giveBack } from '../../src/workloads/deployment/hold.js';
import { readRecordings, sourceOf } from '../support/recordings.js';

test('a recorded drain that was cut short can still be undone', async () => {
  const objects: any[] = readRecordings('test/recorded/0.1.0-people')['stand-in']!.moments['with a stand-in']!.objects;
  const [deployment, replicaSet] = ['Deployment', 'ReplicaSet'].map((kind) =>
    objects.find((each) => each.kind === kind),
  );
  expect([makesStandIns(replicaSet), objects.filter(isStandIn).length]).toEqual([true, 1]);
  expect(withoutStandIns(replicaSet).spec.template.spec).toEqual(deployment.spec.template.spec);

  const lock = await findLock(sourceOf(objects), { kind: 'Deployment', name: 'web' });
  expect(deployment.spec).toMatchObject({ paused: true, revisionHistoryLimit: 1 });
  expect(giveBack(deployment, lock!.record.state as any, 'finish').spec).toMatchObject({
    paused: undefined,
    revisionHistoryLimit: 0,
  });
});
