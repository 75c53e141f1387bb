import { containerOf, error, type Finding } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import { allSides, type Observation } from '../scaling/observation.js';
import { hasEnded, isActive, isReady, isTerminating, statusesOf } from '../scaling/readiness.js';
import { diagnoseContainer, missingConfig, patientOf, probeMessage } from './containers.js';
import { leaseHint, schedulingDeadlock, volumeDeadlock } from './deadlocks.js';
import { type Diagnosis, describeCommand, type Evidence, eventsOf, type Scene, timeOf } from './evidence.js';
import { diagnoseRefusal, hasEmptyPlace } from './refusal.js';

type Sides = Pick<Observation, 'new' | 'old' | 'inPlace'>;

interface PodDiagnosis extends Diagnosis {
  /** It waits for an old pod to go, which is a deadlock only if no other new pod can bring that about. */
  behindOld?: boolean;
}

/** The most telling reason why the new pods are not all ready, and how many of them never will be. */
export function diagnose(sides: Sides, gathered: Evidence, now: number): (Diagnosis & { doomed: number }) | undefined {
  if (!sides.new) return undefined;
  const { controller, pods } = sides.new;
  const causes = troubledPods(sides, gathered, now).map(({ cause }) => cause);
  const refusal = diagnoseRefusal(controller, sceneOf(sides, gathered, now), hasEmptyPlace(sides));
  const finals = causes.filter(({ final }) => final);
  const unborn = refusal?.final ? controller.spec.replicas - pods.filter(isActive).length : 0;
  const cause = finals[0] ?? refusal ?? causes[0];
  return cause && { ...cause, doomed: finals.length + unborn };
}

function sceneOf({ new: fresh, old }: Sides, gathered: Evidence, now: number): Scene {
  return { now, gathered, old, spec: fresh?.controller.spec.template.spec, peers: fresh?.pods ?? [] };
}

/** The new pods that are not ready, or have only just restarted. The most telling come first. */
export function troubledPods(sides: Sides, gathered: Evidence, now: number): { pod: Pod; cause: Diagnosis }[] {
  const scene = sceneOf(sides, gathered, now);
  const rank = ({ final, behindOld, finding }: PodDiagnosis): number =>
    final ? 0 : behindOld ? 3 : finding.code === 'NotReady' ? 2 : 1;
  return scene.peers
    .filter(isActive)
    .flatMap((pod) => {
      const cause = isReady(pod) ? diagnoseContainers(pod, scene) : diagnosePod(pod, scene);
      return cause ? [{ pod, cause }] : [];
    })
    .sort((a, b) => rank(a.cause) - rank(b.cause) || a.pod.metadata.name.localeCompare(b.pod.metadata.name));
}

export function diagnosePod(pod: Pod, scene: Scene): PodDiagnosis {
  const scheduling = pod.status?.conditions?.find(({ type }) => type === 'PodScheduled');
  if (scheduling?.status === 'False') return diagnoseScheduling(pod, scheduling.message ?? '', scene);
  const down = onDownNode(pod, `Pod ${pod.metadata.name} is not ready`, scene.gathered);
  if (down) return { finding: down, final: false, hope: 'The node may return, or the pod be replaced.' };
  return (
    diagnoseContainers(pod, scene) ??
    diagnoseGates(pod, scene) ??
    (pod.status?.phase === 'Running' ? diagnoseUnready(pod, scene) : diagnoseUnstarted(pod, scene))
  );
}

/** For a pod that replaces no other, such as a hook's or a Job's. */
export function diagnoseLonePod(pod: Pod, gathered: Evidence, now: number, peers: Pod[] = []): Diagnosis {
  return diagnosePod(pod, { now, gathered, spec: pod.spec, peers, old: [] });
}

function diagnoseContainers(pod: Pod, scene: Scene): Diagnosis | undefined {
  const causes = statusesOf(pod).flatMap((status) => diagnoseContainer(patientOf(pod, status, scene), scene) ?? []);
  return causes.find(({ final }) => final) ?? causes[0];
}

function diagnoseScheduling(pod: Pod, said: string, scene: Scene): PodDiagnosis {
  const [latest] = eventsOf(scene.gathered, pod, 'TriggeredScaleUp', 'Nominated', 'NotTriggerScaleUp');
  const growing = latest !== undefined && latest.reason !== 'NotTriggerScaleUp';
  const hope = growing ? 'An autoscaler is adding a node.' : 'Room may yet appear.';
  const deadlock = growing ? undefined : schedulingDeadlock(pod, said, scene);
  if (deadlock) return { finding: deadlock, final: false, hope, behindOld: true };
  const remedy = 'Add a node that fits, or make room with --max-surge=0 --max-unavailable=1.';
  const evidence = [said, ...(latest?.message ? [latest.message] : [])];
  return {
    finding: error('Unschedulable', `No node fits pod ${pod.metadata.name}.`, remedy, evidence),
    final: false,
    hope,
  };
}

/** Until a container is made, the status says no more than ContainerCreating. The cause is in the Events. */
function diagnoseUnstarted(pod: Pod, scene: Scene): PodDiagnosis {
  const subject = `Pod ${pod.metadata.name}`;
  const hindrances = ['FailedMount', 'FailedAttachVolume', 'FailedCreatePodSandBox'];
  const events = eventsOf(scene.gathered, pod, 'Pulling', 'Pulled', ...hindrances);
  const lastPull = Math.max(0, ...events.filter(({ reason }) => reason?.startsWith('Pull')).map(timeOf));
  const begun = statusesOf(pod).some(({ state }) => !state?.waiting);
  const complaints = events
    .filter((event) => !begun && hindrances.includes(event.reason ?? '') && timeOf(event) > lastPull)
    .map(({ message = '' }) => message);
  for (const said of complaints) {
    const missing = /(configmap|secret) "[^"]+" not found|references non-existent \w+ key.*/.exec(said)?.[0];
    if (missing) return missingConfig(subject, missing);
    const deadlock = said.includes('Multi-Attach') && volumeDeadlock(pod, said, scene);
    if (deadlock) return { finding: deadlock, final: false, behindOld: true };
  }
  const remedy = `See why with: ${describeCommand(pod)}`;
  const hope = 'It may only be slow.';
  const pulled = ({ involvedObject: { fieldPath } }: (typeof events)[number]): boolean =>
    events.some(({ reason, involvedObject }) => reason === 'Pulled' && involvedObject.fieldPath === fieldPath);
  const pull = events.find((event) => event.reason === 'Pulling' && !pulled(event));
  const init = pod.status?.initContainerStatuses?.find(({ state, ready }) => state?.running && !ready);
  const finding = pull
    ? error('ImagePull', `${subject} is still pulling its image.`, `Check the registry. ${remedy}`, [
        pull.message ?? '',
      ])
    : error(
        'NotReady',
        `${subject} has not started${init ? `: init container ${init.name} is still running` : ''}.`,
        remedy,
        complaints.slice(0, 1),
      );
  return {
    finding: init && !pull ? { ...finding, container: containerOf(pod, init.name) } : finding,
    final: false,
    hope,
  };
}

/** A kubelet gives this reason only once every container is ready. */
function diagnoseGates(pod: Pod, { spec }: Scene): Diagnosis | undefined {
  const conditions = pod.status?.conditions ?? [];
  const { reason, message = '' } = conditions.find(({ type }) => type === 'Ready') ?? {};
  if (reason !== 'ReadinessGatesNotReady') return undefined;
  // A webhook may have added a gate that the template lacks, as that of AWS's load balancer controller does.
  const named = [...message.matchAll(/readiness gate "([^"]+)"/g)].map(([, gate = '']) => gate);
  const gates = [...new Set([...named, ...(spec?.readinessGates ?? []).map(({ conditionType }) => conditionType)])]
    .map((gate) => ({ gate, condition: conditions.find(({ type }) => type === gate) }))
    .filter(({ condition }) => condition?.status !== 'True');
  const evidence = gates.map(({ gate, condition }) => {
    const said =
      condition && [`is ${condition.status}`, condition.reason, condition.message].filter(Boolean).join(': ');
    return `condition ${gate} ${said ?? 'has not been set'}`;
  });
  return {
    finding: error(
      'NotReady',
      `The containers of pod ${pod.metadata.name} are ready, but it waits for readiness gate ${gates.map(({ gate }) => gate).join(' and ')}.`,
      "Look at the controller that sets that condition, such as a load balancer's, or take the gate out of the template.",
      evidence,
    ),
    final: false,
    hope: 'Its controller may only be slow.',
  };
}

function diagnoseUnready(pod: Pod, scene: Scene): Diagnosis {
  const statuses = statusesOf(pod);
  const evidence = statuses
    .filter(({ ready }) => !ready)
    .flatMap((status) =>
      probeMessage(patientOf(pod, status, scene), status.started === false ? 'Startup' : 'Readiness', scene).map(
        (said) => `container ${status.name}: ${said}`,
      ),
    );
  const hint = statuses.every(({ restartCount }) => restartCount === 0) ? leaseHint(scene) : undefined;
  const remedy = `${hint ? `${hint} Otherwise, see` : 'See'} why with: ${describeCommand(pod)}`;
  const unready = statuses.find(({ ready }) => !ready);
  return {
    finding: {
      ...error('NotReady', `Pod ${pod.metadata.name} is running, but is not ready.`, remedy, evidence),
      ...(unready && { container: containerOf(pod, unready.name) }),
    },
    final: false,
    hope: 'It may only be slow to start.',
  };
}

function onDownNode(pod: Pod, trouble: string, { downNodes }: Evidence): Finding | undefined {
  const node = pod.spec?.nodeName ?? '';
  const said = downNodes[node];
  if (said === undefined) return undefined;
  const remedy = `Bring the node back. If it is certainly off, run: kubectl delete node ${node}`;
  return error('NodeDown', `${trouble}, because node ${node} is down.`, remedy, [said]);
}

export function leavingPods(sides: Sides): Pod[] {
  return allSides(sides).flatMap(({ pods }) => pods.filter((pod) => isTerminating(pod) && !hasEnded(pod)));
}

/** Why a pod that was told to go is still there. That is no fault of the new version. */
export function diagnoseLeaving(sides: Sides, gathered: Evidence, now: number): Diagnosis | undefined {
  const pods = leavingPods(sides);
  const trouble = ({ metadata }: Pod): string => `Replaced pod ${metadata.name} has not finished shutting down`;
  const [down] = pods.flatMap((pod) => onDownNode(pod, trouble(pod), gathered) ?? []);
  if (down) return { finding: down, final: false, hope: 'The node may return.' };
  // deletionTimestamp is the end of the grace period.
  const late = pods.find(({ metadata }) => Date.parse(metadata.deletionTimestamp ?? '') + 2000 < now);
  if (!late) return undefined;
  const evidence = [
    `node ${late.spec?.nodeName ?? 'none'}`,
    ...(late.metadata.finalizers ?? []).map((name) => `finalizer ${name}`),
  ];
  const message = `${trouble(late)}, though its grace period is over.`;
  return { finding: error('SlowTermination', message, 'Look at its node and its finalizers.', evidence), final: false };
}
