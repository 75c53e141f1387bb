import { error, type Finding, warning } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import { isActive } from '../scaling/readiness.js';
import { describeFloor, firstMisfit } from './checkpoints.js';
import type { Room } from './room.js';
import type { Situation } from './situation.js';

/** The scheduler counts a claim whether or not a container mounts it. */
export function claimsOf({ spec }: Pod): string[] {
  return (spec?.volumes ?? []).flatMap(({ persistentVolumeClaim: claim }) => (claim ? [claim.claimName] : []));
}

const STOP_FIRST = 'Pass --strategy=recreate, which means downtime';

export function checkVolumes(situation: Situation, room: Room | undefined): Finding[] {
  const { pod, claims, oldPods, plan, inPlace } = situation;
  const overlaps = firstMisfit(situation, 'best', (pods) => pods.old === 0 || pods.new === 0) !== undefined;

  return claimsOf(pod).flatMap((name) => {
    if (inPlace?.ownClaims.includes(name)) return [];
    const claim = claims.get(name);
    if (claim === null)
      return [
        error('ConfigMissing', `PersistentVolumeClaim ${name} does not exist.`, 'Create it, or correct the name.'),
      ];
    // The volume's own modes count, and they may allow more than was asked for.
    const modes = claim?.status?.accessModes ?? claim?.spec?.accessModes ?? [];
    if (modes.length === 0 || modes.some((mode) => mode.endsWith('Many'))) return [];

    const onePod = modes.includes('ReadWriteOncePod');
    if (onePod && plan.bounds.replicas > 1) {
      return [
        error(
          'VolumeDeadlock',
          `Claim ${name} is ReadWriteOncePod, and ${plan.bounds.replicas} pods would use it.`,
          'Pass --replicas=1, or use a StatefulSet.',
        ),
      ];
    }
    const holder = oldPods.find((old) => isActive(old) && old.spec?.nodeName && claimsOf(old).includes(name));
    const node = holder?.spec?.nodeName;
    if (!holder || !node || !overlaps) return [];
    const held = `${describeFloor(situation)}, and claim ${name} is ${modes.join(', ')}: pod ${holder.metadata.name} holds it on node ${node}.`;
    if (onePod) return [error('VolumeDeadlock', held, `${STOP_FIRST}.`)];
    if (room?.eligible.length === 1 && room.eligible[0] === node) return [];
    // Never certain: only volumes that are attached to a node, unlike NFS, are held to ReadWriteOnce.
    const odds =
      room && !room.hasRoomBesideOld(node)
        ? 'A new pod cannot run beside it, so it will probably not start.'
        : 'A new pod will probably start only if it lands on that node.';
    return [warning('VolumeDeadlock', `${held} ${odds}`, `${STOP_FIRST}.`)];
  });
}
