import { error, type Finding, problem, warning } from '../../model/findings.js';
import { CHANGES, type Request } from '../../model/request.js';
import { formatTarget, isBare, type Target } from '../../model/target.js';

/** A size that an autoscaler would undo is left out. Throws if the request asks for nothing else. */
export function checkAutoscaledSize(autoscaler: string | undefined, request: Request): Finding[] {
  const size = request.replicas ?? request.manifest?.spec.replicas;
  if (!autoscaler || size === undefined) return [];
  const owns = `HorizontalPodAutoscaler ${autoscaler} owns the size of ${formatTarget(request.target)}`;
  if (CHANGES.some((change) => request[change] !== undefined))
    return [warning('OtherWriter', `${owns}, so replicas ${size} is not applied.`, 'Leave replicas out.')];
  throw problem(
    'OtherWriter',
    `${owns}, and would undo replicas ${size}.`,
    'Change its minReplicas and maxReplicas instead.',
  );
}

/** For a rollout that replaces pods. A bare controller's successor has another name, which the autoscaler does not know. */
export function checkAutoscaledSuccessor(autoscaler: string | undefined, target: Target, locked: Target[]): Finding[] {
  if (!autoscaler || !locked.every(isBare)) return [];
  const message = `HorizontalPodAutoscaler ${autoscaler} scales ${formatTarget(target)}. It would fight the scale-down, and would not follow to the new controller.`;
  return [error('OtherWriter', message, 'Delete it for the rollout, and create it again for the new controller.')];
}
