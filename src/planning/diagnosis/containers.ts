import { containerOf, error, type Finding } from '../../model/findings.js';
import type { Container, ContainerStatus, Pod } from '../../model/kubernetes.js';
import { statusesOf } from '../scaling/readiness.js';
import { containerEvents, type Diagnosis, describeCommand, type Scene, timeOf } from './evidence.js';

/** An app may crash once or twice while something that it needs comes up. */
const EXITS_OF_A_CRASH_LOOP = 3;
/** The kubelet forgets its back-off after a run of this length, and so do we. */
const HEALTHY_RUN_MS = 600_000;
/** A container that outlives its last run by this much has got past whatever ended it. */
const RECOVERED_MS = 10_000;
/** By then the kubelet has tried a second time, which covers a blip, or a push that was a moment late. */
const PULL_GRACE_MS = 20_000;

const REGISTRY_SAYS_NO = /not ?found|manifest unknown|denied|unauthorized|forbidden|no match for platform/i;
const REGISTRY_IS_BUSY = /QPS exceeded|too ?many ?requests|timeout|deadline exceeded|canceled|: 5\d\d |reset by|EOF/i;
/** A name that does not exist is "no such host". These say that the resolver gave no answer. */
const DNS_IS_DOWN =
  /server misbehaving|temporary failure in name resolution|lookup \S+( on \S+)?: (read|write|dial) |try again/i;
/** All that a kubelet before 1.32 says between two pulls. */
const BARE_BACK_OFF = /^(Back-off pulling image "[^"]*")?$/;
/** The runtime's other messages can quote the environment. */
const HARMLESS_START_ERROR =
  /exec:? "?[^\s"]+"?: [\w $/.:-]*(not found in \$PATH|no such file or directory|permission denied)/;

type Exit = NonNullable<NonNullable<ContainerStatus['state']>['terminated']>;
type ProbeKind = 'Liveness' | 'Readiness' | 'Startup';

interface Patient {
  pod: Pod;
  status: ContainerStatus;
  container: Container | undefined;
  /** Begins a sentence. */
  subject: string;
}

export function patientOf(pod: Pod, status: ContainerStatus, { spec }: Scene): Patient {
  const init = pod.status?.initContainerStatuses?.includes(status);
  return {
    pod,
    status,
    container: (init ? spec?.initContainers : spec?.containers)?.find(({ name }) => name === status.name),
    subject: `${init ? 'Init container' : 'Container'} ${status.name} of pod ${pod.metadata.name}`,
  };
}

export function diagnoseContainer(patient: Patient, scene: Scene): Diagnosis | undefined {
  const { pod, status, subject } = patient;
  const { reason, message = '' } = status.state?.waiting ?? {};
  const cannotStart = `${subject} cannot start: ${reason ?? ''}.`;
  switch (reason ?? '') {
    case 'ErrImagePull':
    case 'ImagePullBackOff':
      return diagnosePull(patient, message, scene);
    case 'InvalidImageName':
      return { finding: error('ImagePull', cannotStart, 'Correct the image name.', [message]), final: true };
    case 'ErrImageNeverPull': {
      const remedy = 'Load the image onto the node, or change imagePullPolicy.';
      return { finding: error('ImagePull', cannotStart, remedy, [message]), final: true };
    }
    case 'CreateContainerConfigError':
      return message.includes('runAsNonRoot')
        ? { finding: error('ConfigMissing', cannotStart, 'Set a runAsUser other than 0.', [message]), final: true }
        : missingConfig(subject, message);
    case 'CreateContainerError':
      return { finding: error('NotReady', cannotStart, `See why with: ${describeCommand(pod)}`), final: false };
    default:
      return diagnoseExits(patient, scene);
  }
}

export function missingConfig(subject: string, said: string): Diagnosis {
  const message = `${subject} cannot start: ${said}.`;
  return {
    finding: error('ConfigMissing', message, 'Create what it refers to, or correct the reference.', [said]),
    final: false,
    hope: 'It starts by itself once that exists.',
  };
}

function diagnosePull({ pod, status, subject }: Patient, shown: string, { now, gathered, peers }: Scene): Diagnosis {
  const failures = containerEvents(gathered, pod, status.name, 'Failed');
  const cause = BARE_BACK_OFF.test(shown)
    ? failures.find(({ message }) => message?.includes('Failed to pull image'))?.message
    : shown;
  const said = cause ?? shown;
  // An image's name may hold any of the words that are looked for.
  const answer = said.replaceAll(/"[^"]*"/g, '').replaceAll(status.image, '');
  const pulledElsewhere = peers.flatMap(statusesOf).some(({ name, imageID }) => name === status.name && imageID);
  const transient =
    !REGISTRY_SAYS_NO.test(answer) && (REGISTRY_IS_BUSY.test(answer) || DNS_IS_DOWN.test(answer) || pulledElsewhere);
  // The status keeps the last error for as long as the next pull takes.
  const tries = (reason: string, start: string): number =>
    containerEvents(gathered, pod, status.name, reason)
      .filter(({ message }) => message?.startsWith(start))
      .reduce((total, { count = 1 }) => total + count, 0);
  const pulling = tries('Pulling', '') > Math.max(1, tries('Failed', 'Failed to pull'));
  const began = (pod.status?.conditions ?? [])
    .filter(({ status }) => status === 'True')
    .map(({ lastTransitionTime = '' }) => Date.parse(lastTransitionTime));
  const remedy = 'Check the image name, the pull secret, and that the nodes can reach the registry.';
  return {
    finding: error('ImagePull', `${subject} cannot pull ${status.image}.`, remedy, [said]),
    final:
      cause !== undefined && !transient && !pulling && began.length > 0 && now - Math.max(...began) >= PULL_GRACE_MS,
    hope: transient ? 'The registry may recover.' : 'The kubelet gets one more try.',
  };
}

/** A kubelet says CrashLoopBackOff late, and only part of the time, so exits are counted instead. */
function diagnoseExits(patient: Patient, scene: Scene): Diagnosis | undefined {
  const { state, lastState, restartCount, ready } = patient.status;
  const exit = state?.terminated ?? lastState?.terminated;
  // An init container that has done its work is terminated and ready.
  if (!exit || (ready && state?.terminated)) return undefined;
  const ranMs = exit.reason === 'StartError' ? 0 : Date.parse(exit.finishedAt ?? '') - Date.parse(exit.startedAt ?? '');
  const looping = !(ranMs >= HEALTHY_RUN_MS);
  const running = state?.running;
  if (running && !(looping && scene.now - Date.parse(running.startedAt ?? '') < ranMs + RECOVERED_MS)) return undefined;
  const exits = restartCount + (running ? 0 : 1);
  return {
    finding: {
      ...explainExit(patient, exit, exits === 1 ? 'once' : `${exits} times`, scene),
      container: containerOf(patient.pod, patient.status.name),
    },
    final: !running && looping && exits >= EXITS_OF_A_CRASH_LOOP,
    hope: 'It may stay up after a restart.',
  };
}

/** Never quotes the exit's message, or a hook's: they may be the end of the log. */
function explainExit(patient: Patient, exit: Exit, times: string, scene: Scene): Finding {
  const { pod, status, container, subject } = patient;
  const evidence = [`image ${status.image}`, `exit code ${exit.exitCode}`, `reason ${exit.reason ?? 'unknown'}`];
  if (exit.reason === 'OOMKilled') {
    const limit = `memory limit ${container?.resources?.limits?.memory ?? 'not set'}`;
    const message = `${subject} has exited ${times}, last killed for lack of memory.`;
    return error('OutOfMemory', message, 'Raise its memory limit, or make it use less.', [...evidence, limit]);
  }
  if (exit.reason === 'StartError') {
    const said = HARMLESS_START_ERROR.exec(exit.message ?? '')?.slice(0, 1) ?? [];
    const remedy = 'Check its command.';
    return error('CrashLoop', `${subject} has failed to start ${times}.`, remedy, [...evidence, ...said]);
  }
  // Only an Event tells a kill from an exit, and one from an earlier run says nothing about this one.
  const since = Math.min(Date.parse(exit.startedAt ?? '') + 1000, Date.parse(exit.finishedAt ?? ''));
  const kills = containerEvents(scene.gathered, pod, status.name, 'Killing').filter((event) => timeOf(event) >= since);
  const killedBy = (words: string): boolean => kills.some(({ message }) => message?.includes(words));
  if (status.state?.waiting?.reason === 'PostStartHookError' || killedBy('FailedPostStartHook')) {
    const remedy = 'Correct the hook.';
    return error('CrashLoop', `${subject} has been stopped ${times}: its postStart hook fails.`, remedy, evidence);
  }
  const probe = (['Liveness', 'Startup'] as const).find((kind) => killedBy(`failed ${kind.toLowerCase()} probe`));
  if (probe) {
    return error(
      'LivenessKill',
      `${subject} has been stopped ${times}, last by its ${probe.toLowerCase()} probe.`,
      'Correct the probe, or give a slow start more time with a startupProbe.',
      [...probeMessage(patient, probe, scene), ...evidence],
    );
  }
  return error('CrashLoop', `${subject} has exited ${times}, last with code ${exit.exitCode}.`, '', evidence);
}

/** The message of an exec probe is the output of its command, and stays out of history as logs do. */
export function probeMessage({ pod, status, container }: Patient, kind: ProbeKind, { gathered }: Scene): string[] {
  const probes = { Liveness: 'livenessProbe', Readiness: 'readinessProbe', Startup: 'startupProbe' } as const;
  const said = containerEvents(gathered, pod, status.name, 'Unhealthy').find(({ message }) =>
    message?.startsWith(kind),
  );
  if (!said?.message) return [];
  return container && !container[probes[kind]]?.exec
    ? [said.message]
    : [`${kind} probe failed; its command's output is in: ${describeCommand(pod)}`];
}
