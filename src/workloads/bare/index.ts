import { Superseded } from '../../lock/interruptions.js';
import type { Ending } from '../../lock/lease.js';
import { withoutServerFields } from '../../manifests/change.js';
import { undoEdits } from '../../manifests/edits.js';
import type { Finding } from '../../model/findings.js';
import { type Controller, withSpec } from '../../model/kubernetes.js';
import { formatTarget, sameTarget } from '../../model/target.js';
import { COMMON_PERMISSIONS, hasVersion, READ } from '../common.js';
import type { Driver, Session, TimedRequest } from '../driver.js';
import { earlierInRollback } from '../size-back.js';
import { proposeBare } from './propose.js';
import { findBareSlip } from './slip.js';
import {
  type BareState,
  controllersOf,
  getMember,
  isStable,
  type Member,
  observeBare,
  restampMember,
  successorOf,
} from './state.js';
import { changeInPlace, findPair, targetOf, withHashOf } from './successor.js';

const VERBS = [...READ, 'create', 'update', 'delete'];

/** Moves pods between ReplicationControllers or ReplicaSets that nothing else owns, by scaling both. */
export const bareDriver: Driver<BareState> = {
  pacing: { style: 'scaling' },
  history: null,
  permissions: ({ target, newController, manifestKind }) => ({
    ...COMMON_PERMISSIONS,
    [target.kind]: VERBS,
    [newController?.kind ?? manifestKind ?? target.kind]: VERBS,
  }),
  propose: proposeBare,
  begin,
  observe: observeBare,
  findSlip: findBareSlip,
  restamp: restampMember,
  earlierVersion: async (source, state) => earlierInRollback(await observeBare(source, state, 'back')),
  wayOut: () => [],
  writable: controllersOf,
  restore,
};

async function begin({ fence, record: { state } }: Session<BareState>, request: TimedRequest): Promise<void> {
  const member = successorOf(state);
  if (member && (await getMember(fence.live, member))) {
    if (member.edits.length === 0) return;
    await fence.update<Controller>(member.kind, member.name, (live) =>
      withSpec(changeInPlace(live, request), { replicas: live.spec.replicas }),
    );
    return;
  }
  // The template is worked out again, because it may hold secrets and so is stored nowhere else.
  const { wanted, current } = await findPair(fence.api, request, await controllersOf(fence.live, state), state.stable);
  const isAsPlanned = sameTarget(targetOf(wanted), state.successor);
  const versions = state.members.map(({ version }) => version);
  if (!isAsPlanned && !(current && hasVersion(current, versions))) {
    throw new Superseded(`Someone changed the template of ${formatTarget(request.target)} as the rollout began.`);
  }
  // From the same controller, it has another hash only where a webhook stamps each dry run differently.
  const named = isAsPlanned ? wanted : withHashOf(wanted, state.successor.name);
  await fence.create(withSpec(withoutServerFields(named), { replicas: 0 }), member?.version);
}

function isSpent(state: BareState, member: Member, ending: Ending): boolean {
  if (ending === 'revert') return member.uid === undefined && !isStable(state, member);
  return ending === 'finish' && !sameTarget(member, state.successor) && !(state.leaveOld && isStable(state, member));
}

async function restore({ fence, record: { state } }: Session<BareState>, ending: Ending): Promise<Finding[]> {
  for (const member of state.members) {
    if (!(await getMember(fence.live, member))) continue;
    await fence.release<Controller>(member.kind, member.name, (live) =>
      ending === 'revert' ? undoEdits(live, member.edits) : live,
    );
    if (isSpent(state, member, ending)) await fence.deleteIfEmpty(member.kind, member.name);
  }
  return [];
}
