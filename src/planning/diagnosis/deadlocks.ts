import { error, type Finding } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import { hostPortsOf, sharedHostPort } from '../preflight/pod-needs.js';
import { keysThatSeparate } from '../preflight/selectors.js';
import { claimsOf } from '../preflight/volumes.js';
import { isActive } from '../scaling/readiness.js';
import type { Scene } from './evidence.js';

const MAKE_ROOM = 'Pass --max-surge=0 --max-unavailable=1, or add a node.';

/** The old pods that meet the condition. A watched pod has no spec to speak of, so its template's stands in. */
function holders({ old }: Scene, conflicts: (pod: Pod) => boolean): Pod[] {
  return old.flatMap(({ controller, pods }) =>
    pods.filter(
      (pod) => isActive(pod) && pod.spec?.nodeName && conflicts({ ...pod, spec: controller.spec.template.spec }),
    ),
  );
}

function whereIs({ metadata, spec }: Pod): string {
  return `old pod ${metadata.name} is on node ${spec?.nodeName ?? ''}`;
}

/** The scheduler says which rule is in the way, but not whose pods. This sees whether they are the workload's own. */
export function schedulingDeadlock(pod: Pod, said: string, scene: Scene): Finding | undefined {
  const fresh = { ...pod, spec: scene.spec };
  const subject = `Pod ${pod.metadata.name} fits no node`;
  const evidence = (pods: Pod[]): string[] => [said, ...pods.slice(0, 5).map(whereIs)];
  if (said.includes('anti-affinity')) {
    const rivals = holders(scene, (old) => keysThatSeparate(fresh, old).length > 0);
    const message = `${subject}: anti-affinity keeps it from the old pods, which stay until it is ready.`;
    if (rivals.length > 0) return error('AntiAffinityDeadlock', message, MAKE_ROOM, evidence(rivals));
  }
  if (said.includes('free ports')) {
    for (const port of hostPortsOf(fresh)) {
      const rivals = holders(scene, (old) => sharedHostPort([port], old) !== undefined);
      const message = `${subject}: the old pods hold host port ${port.port}/${port.protocol}, and stay until it is ready.`;
      if (rivals.length > 0) return error('HostPortDeadlock', message, MAKE_ROOM, evidence(rivals));
    }
  }
  return said.includes('ReadWriteOncePod') ? volumeDeadlock(pod, said, scene) : undefined;
}

export function volumeDeadlock(pod: Pod, said: string, scene: Scene): Finding | undefined {
  const named = /used by pod\(s\) (.*)/.exec(said)?.[1]?.split(/,? /);
  for (const claim of claimsOf({ ...pod, spec: scene.spec })) {
    const [holder] = holders(
      scene,
      (old) => claimsOf(old).includes(claim) && (named?.includes(old.metadata.name) ?? true),
    );
    if (!holder) continue;
    const node = pod.spec?.nodeName;
    return error(
      'VolumeDeadlock',
      `Pod ${pod.metadata.name} needs claim ${claim}, which an old pod holds until the new one is ready.`,
      'Pass --strategy=recreate, which means downtime, or use a ReadWriteMany volume.',
      [said, whereIs(holder), ...(node ? [`new pod ${pod.metadata.name} is on node ${node}`] : [])],
    );
  }
  return undefined;
}

/** A guess: an app that is ready only as the leader cannot be while an old pod leads. */
export function leaseHint(scene: Scene): string | undefined {
  for (const { name, holder } of scene.gathered.leases) {
    const [leader] = holders(scene, ({ metadata }) => holder.split('_')[0] === metadata.name);
    if (leader)
      return `Old pod ${leader.metadata.name} holds Lease ${name}. If readiness needs that, pass --strategy=recreate.`;
  }
  return undefined;
}
