import { error, type Finding, type FindingCode } from '../model/findings.js';
import type { ContainerStatus, Controller, Pod } from '../model/kubernetes.js';
import { isActive, isReady, statusesOf } from './readiness.js';

export interface Diagnosis {
  finding: Finding;
  /** Waiting will not help, so the rollout fails without waiting for its deadline. */
  final: boolean;
}

/** An app may crash once or twice while something that it needs comes up. */
const EXITS_OF_A_CRASH_LOOP = 3;
/** The kubelet forgets its back-off after a run of this length, and so do we. */
const HEALTHY_RUN_MS = 600_000;

const WAITING_REASONS: Partial<Record<string, [FindingCode, remedy: string]>> = {
  ErrImagePull: ['ImagePull', 'Check the image name and the pull secret.'],
  ImagePullBackOff: ['ImagePull', 'Check the image name and the pull secret.'],
  InvalidImageName: ['ImagePull', 'Correct the image name.'],
  CreateContainerConfigError: ['ConfigMissing', 'Create what the container refers to, or correct the reference.'],
};

/** The most telling reason why a controller's pods are not all ready, and how many of them never will be. */
export function diagnose(controller: Controller, pods: Pod[]): (Diagnosis & { doomed: number }) | undefined {
  const causes = pods.filter((pod) => isActive(pod) && !isReady(pod)).map(diagnosePod);
  const finals = causes.filter(({ final }) => final);
  const cause =
    finals[0] ??
    diagnoseController(controller) ??
    causes.find(({ finding }) => finding.code !== 'NotReady') ??
    causes[0];
  return cause && { ...cause, doomed: finals.length };
}

function diagnoseController({ metadata, status }: Controller): Diagnosis | undefined {
  const failure = status?.conditions?.find(({ type, status }) => type === 'ReplicaFailure' && status === 'True');
  if (!failure) return undefined;
  const said = failure.message ?? '';
  const finding = said.includes('exceeded quota')
    ? error(
        'QuotaExceeded',
        `The quota has no room for a pod of ${metadata.name}.`,
        'Raise the quota, or use maxSurge 0.',
        [said],
      )
    : error('AdmissionDenied', `The API server refuses the pods of ${metadata.name}.`, 'Change what it objects to.', [
        said,
      ]);
  return { finding, final: false };
}

export function diagnosePod(pod: Pod): Diagnosis {
  const { name, namespace = '' } = pod.metadata;
  const scheduling = pod.status?.conditions?.find(({ type }) => type === 'PodScheduled');
  if (scheduling?.status === 'False') {
    const remedy = 'Add a node that fits, or make room with maxSurge 0 and maxUnavailable 1.';
    return {
      finding: error('Unschedulable', `No node fits pod ${name}.`, remedy, [scheduling.message ?? '']),
      final: false,
    };
  }
  for (const status of statusesOf(pod).filter(({ ready }) => !ready)) {
    const cause = diagnoseContainer(status, name, namespace);
    if (cause) return cause;
  }
  const state = pod.status?.phase === 'Running' ? 'is running, but is not ready' : 'has not started';
  const remedy = `See why with: kubectl describe pod ${name} -n ${namespace}`;
  return { finding: error('NotReady', `Pod ${name} ${state}.`, remedy), final: false };
}

function diagnoseContainer(status: ContainerStatus, pod: string, namespace: string): Diagnosis | undefined {
  const subject = `Container ${status.name} of pod ${pod}`;
  const { waiting, terminated } = status.state ?? {};
  const known = WAITING_REASONS[waiting?.reason ?? ''];
  if (waiting && known) {
    const message = `${subject} cannot start: ${waiting.reason ?? ''}.`;
    return { finding: error(known[0], message, known[1], [waiting.message ?? '']), final: false };
  }
  // A kubelet says CrashLoopBackOff late, and only part of the time, so exits are counted instead.
  const exit = terminated ?? (waiting ? status.lastState?.terminated : undefined);
  if (!exit) return undefined;
  const exits = status.restartCount + 1;
  const ranMs = exit.reason === 'StartError' ? 0 : Date.parse(exit.finishedAt ?? '') - Date.parse(exit.startedAt ?? '');
  return {
    finding: error(
      'CrashLoop',
      `${subject} has exited ${exits === 1 ? 'once' : `${exits} times`}, last with code ${exit.exitCode}.`,
      `While the pod exists, read its output with: kubectl logs ${pod} -c ${status.name} -n ${namespace}`,
      [`image ${status.image}`, `reason ${exit.reason ?? 'unknown'}`],
    ),
    final: exits >= EXITS_OF_A_CRASH_LOOP && !(ranMs >= HEALTHY_RUN_MS),
  };
}
