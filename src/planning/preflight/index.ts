import type { Finding } from '../../model/findings.js';
import { checkAdmission, checkDeadNodes, checkServices } from './advice.js';
import type { Fits } from './checkpoints.js';
import { checkEachNode } from './in-place.js';
import { checkQuotas, quotaFits } from './quota.js';
import { checkReferences } from './references.js';
import { Room } from './room.js';
import { checkScheduling } from './scheduling.js';
import type { Situation } from './situation.js';
import { checkVolumes } from './volumes.js';

/** What would stop the new pods. An error is certain, as the cluster stands; what is only likely is a warning. */
export function predict(situation: Situation): Finding[] {
  const { nodes, inPlace } = situation;
  const room = nodes && !inPlace?.perNode ? new Room(situation, nodes, 'worst') : undefined;
  const withinQuota = quotaFits(situation);
  const everythingFits: Fits = (pods) => withinQuota(pods) && (room?.fits(pods) ?? true);
  return [
    ...checkAdmission(situation),
    ...checkReferences(situation),
    ...(nodes && inPlace?.perNode ? checkEachNode(situation, nodes) : []),
    ...(nodes && room ? checkScheduling(situation, nodes, room, everythingFits) : []),
    ...checkQuotas(situation, everythingFits),
    ...checkVolumes(situation, nodes && situation.claims.size > 0 ? new Room(situation, nodes, 'best') : undefined),
    ...checkDeadNodes(situation),
    ...checkServices(situation),
  ];
}
