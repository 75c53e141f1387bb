import type { KubeApi } from '../kubernetes/api.js';
import { unless } from '../kubernetes/api-error.js';
import { isStandIn } from '../manifests/stand-ins.js';
import type { Controller, Pod } from '../model/kubernetes.js';
import { isActive } from '../planning/scaling/readiness.js';
import { untilSeen } from './common.js';
import type { Session } from './driver.js';

export async function deleteStandIns(api: KubeApi, pods: Pod[], most = Infinity): Promise<void> {
  const standIns = pods.filter((pod) => isStandIn(pod) && isActive(pod)).slice(0, most);
  // The scheduler may be writing their status.
  await Promise.all(standIns.map((pod) => unless([409], api.deleteByUid(pod))));
}

/** Makes room for pods that serve. `restored` has just been written with its own template. */
export async function dismissStandIns(
  session: Session,
  restored: Controller | undefined,
  most?: number,
): Promise<void> {
  if (!restored) return;
  // Until then it would only make more.
  await untilSeen(session, restored);
  await deleteStandIns(session.fence.api, await session.fence.live.ownedBy<Pod>('Pod', restored), most);
}
