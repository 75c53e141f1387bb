// What a release writes, but does not roll or wait for.
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { sameValue } from '../../model/digest.js';
import { type Finding, warning } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { isCustom, labelOfObject } from '../../model/object-kinds.js';
import { findKind } from '../../model/target.js';
import { statusOf } from '../../planning/object-status.js';
import type { Settings } from '../../release/settings.js';
import type { Reviewed } from './review-object.js';

const isSameAt = ({ live, wanted }: Reviewed, ...path: string[]): boolean =>
  sameValue(valueAt(live, path), valueAt(wanted, path));

/** `OnDelete` says that a person replaces the pods, as where each has to be unsealed. A first version has none yet. */
export async function leftToTheirOwners(
  api: KubeApi,
  members: KubeObject[],
  settings: Map<KubeObject, Settings>,
): Promise<KubeObject[]> {
  const found: KubeObject[] = [];
  for (const object of members) {
    const kind = settings.get(object)?.isNamed === false && findKind(object.kind);
    if (!kind || valueAt(object, ['spec', 'updateStrategy', 'type']) !== 'OnDelete') continue;
    if (await unless([403], api.get(kind, object.metadata.namespace, object.metadata.name))) found.push(object);
  }
  return found;
}

export function notRolled(reviewed: Reviewed | undefined): Finding[] {
  if (!reviewed || isSameAt(reviewed, 'spec', 'template')) return [];
  const label = labelOfObject(reviewed.object);
  const message = `${label} has the strategy OnDelete, so it is written, and its pods stay as they are.`;
  return [warning('Paused', message, `Delete them yourself. To have them rolled, name ${label} under workloads.`)];
}

/** To wait for it would fail every deploy, for a fault that none of them has caused. */
export function wasUnreadyAsItIs(reviewed: Reviewed): boolean {
  const { object, live } = reviewed;
  return isCustom(object) && live !== undefined && statusOf(live).state !== 'current' && isSameAt(reviewed, 'spec');
}

export function notAwaited({ object, live }: Reviewed): Finding {
  const status = statusOf(live);
  const reason = status.state === 'current' ? '' : status.reason;
  const message = `${labelOfObject(object)} is not ready already, and its spec does not change, so it is not waited for: ${reason}.`;
  return warning('NotReady', message, 'See why with kubectl describe.');
}
