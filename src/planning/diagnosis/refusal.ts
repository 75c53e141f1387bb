import { error } from '../../model/findings.js';
import type { Controller } from '../../model/kubernetes.js';
import { count } from '../../model/wording.js';
import type { Observation } from '../scaling/observation.js';
import { hasEnded, isTerminating } from '../scaling/readiness.js';
import { type Diagnosis, eventsOf, type Scene, timeOf } from './evidence.js';

const DENIED = /denied|is forbidden|is invalid/;
/** Worded as refusals, but they end when something else comes up. */
const TRANSIENT = /failed calling webhook|status unknown for quota|service ?account \S+ (was )?not found|not yet ready/;

/** Set while the API server refuses the controller's pods, and after that until the controller next tries. */
export function refusalOf({ status }: Controller): { message?: string; lastTransitionTime?: string } | undefined {
  return status?.conditions?.find(
    ({ type, status, reason }) => type === 'ReplicaFailure' && status === 'True' && reason !== 'FailedDelete',
  );
}

/** A StatefulSet or a DaemonSet has no condition for a refusal. All that shows is a place that stays empty. */
export function hasEmptyPlace({ inPlace, new: fresh, old }: Pick<Observation, 'inPlace' | 'new' | 'old'>): boolean {
  const leaving = old.flatMap(({ pods }) => pods).filter(isTerminating);
  return Boolean(inPlace && fresh && fresh.pods.length + leaving.length < fresh.controller.spec.replicas);
}

/** The latest FailedCreate Event, unless a pod has been admitted since. */
function lastRefusal(controller: Controller, { gathered, peers }: Scene): ReturnType<typeof refusalOf> {
  const [latest] = eventsOf(gathered, controller, 'FailedCreate');
  const admitted = Math.max(0, ...peers.map(({ metadata }) => Date.parse(metadata.creationTimestamp ?? '')));
  return latest && timeOf(latest) >= admitted ? { message: latest.message } : undefined;
}

export function diagnoseRefusal(controller: Controller, scene: Scene, emptyPlace = false): Diagnosis | undefined {
  const { gathered, old } = scene;
  const refusal = emptyPlace ? lastRefusal(controller, scene) : refusalOf(controller);
  if (!refusal) return undefined;
  const { name } = controller.metadata;
  // The condition keeps its first message, even when the pods come to be refused for another reason.
  const [latest] = eventsOf(gathered, controller, 'FailedCreate');
  const newer = latest && timeOf(latest) > Date.parse(refusal.lastTransitionTime ?? '');
  const said = (newer ? latest.message : refusal.message) ?? '';

  if (said.includes('exceeded quota')) {
    const leaving = old.flatMap(({ pods }) => pods).filter((pod) => isTerminating(pod) && !hasEnded(pod));
    const remedy = `Raise the quota${emptyPlace ? '' : ', or pass --max-surge=0 --max-unavailable=1'}.`;
    return {
      finding: error('QuotaExceeded', `The quota has no room for a pod of ${name}.`, remedy, [said]),
      final: false,
      hope:
        leaving.length > 0
          ? `It still counts ${count(leaving.length, 'old pod')} shutting down.`
          : 'The rollout goes on as soon as there is room.',
    };
  }
  const denied = DENIED.test(said) && !TRANSIENT.test(said);
  const [message, remedy] = denied
    ? [`The API server refuses the pods of ${name}.`, 'Change what it objects to.']
    : [
        `The API server cannot admit the pods of ${name} at present.`,
        'Bring back the webhook or object that it names.',
      ];
  return {
    finding: error('AdmissionDenied', message, remedy, [said]),
    final: denied && gathered.retried,
    hope: denied ? 'The controller gets one more try.' : 'The rollout goes on as soon as it can.',
  };
}
