import type { Container, ContainerStatus, Pod } from '../model/kubernetes.js';
import { behaviourOf, IMAGE_ID_ANNOTATION, READY_ANNOTATION } from './behaviour.js';
import { behaviourIn, containerAt, type Moment, type Setting, unmade } from './container-life.js';
import { type Notice, timestamp } from './notices.js';

type PodStatus = NonNullable<Pod['status']>;
type Condition = NonNullable<PodStatus['conditions']>[number];

/** What a kubelet has found out about the things that a pod needs. */
export interface Supplies {
  /** Set while a volume cannot be mounted. */
  volumeTrouble?: Notice;
  /** By container: what is missing for its environment. */
  configErrors: Partial<Record<string, string>>;
  /** By container: when it last lacked something. */
  heldUntil: Partial<Record<string, number>>;
  /** By container: the real process that says how it is, in place of the simulation. */
  real?: ReadonlyMap<string, { moment(container: Container, setting: Setting): Moment }>;
}

export interface PodMoment {
  status: PodStatus;
  notices: Notice[];
  until: number;
}

const ROLES: Partial<Record<string, Setting['role']>> = { Never: 'task', OnFailure: 'retried-task' };

/** What a kubelet would write at `now`, and when that next changes. */
export function podAt(pod: Pod, born: number, now: number, supplies: Supplies): PodMoment {
  const { name, namespace = '', uid = '', annotations = {} } = pod.metadata;
  const { initContainers = [], containers = [], restartPolicy, securityContext } = pod.spec ?? {};
  const { volumeTrouble, configErrors, heldUntil } = supplies;
  const notYet = { reason: initContainers.length > 0 ? 'PodInitializing' : 'ContainerCreating' };
  // When the next container may start: after the volumes, and after each init container before it.
  let turn = volumeTrouble ? Infinity : born;

  const momentOf = (container: Container, field: string, role: Setting['role']): Moment => {
    if (turn > now) return unmade(container, { waiting: notYet, notices: [], until: Infinity });
    const start = Math.max(turn, heldUntil[container.name] ?? 0);
    const setting = {
      pod: `${name}_${namespace}(${uid})`,
      role,
      runAsNonRoot: securityContext?.runAsNonRoot,
      configError: configErrors[container.name],
    };
    const real = setting.configError ? undefined : supplies.real?.get(container.name);
    const { status, notices, until } = real?.moment(container, setting) ?? containerAt(container, start, now, setting);
    if (role === 'init') turn = status.ready ? start + behaviourIn(container, role).exitAfterMs : Infinity;
    const ready = status.ready && (role === 'init' || annotations[READY_ANNOTATION] !== 'false');
    const imageID = status.imageID && (annotations[IMAGE_ID_ANNOTATION] ?? status.imageID);
    const fieldPath = `spec.${field}{${container.name}}`;
    return { status: { ...status, ready, imageID }, notices: notices.map((one) => ({ ...one, fieldPath })), until };
  };
  const inits = initContainers.map((container) =>
    momentOf(container, 'initContainers', container.restartPolicy === 'Always' ? 'service' : 'init'),
  );
  const initialized = inits.length === 0 || turn <= now;
  const apps = containers.map((container) =>
    momentOf(container, 'containers', ROLES[restartPolicy ?? ''] ?? 'service'),
  );

  const moments = [...inits, ...apps];
  const containerStatuses = apps.map(({ status }) => status);
  const phase = phaseOf(containerStatuses, restartPolicy);
  const ready = moments.every(({ status }) => status.ready);
  const sandboxed = moments.some(({ status }) => status.imageID !== '' || status.state?.waiting?.message);
  return {
    status: {
      phase,
      startTime: timestamp(born),
      ...(sandboxed && { podIP: addressOf(pod) }),
      conditions: conditionsOf(pod, phase, { sandboxed, initialized, ready }, now),
      containerStatuses,
      ...(inits.length > 0 && { initContainerStatuses: inits.map(({ status }) => status) }),
    },
    notices: [...(volumeTrouble ? [volumeTrouble] : []), ...moments.flatMap(({ notices }) => notices)],
    until: Math.min(...moments.map(({ until }) => until)),
  };
}

function phaseOf(statuses: ContainerStatus[], restartPolicy: string | undefined): string {
  const exits = statuses.map(({ state }) => state?.terminated);
  if (restartPolicy === 'OnFailure' && exits.every((exit) => exit?.exitCode === 0)) return 'Succeeded';
  if (restartPolicy === 'Never' && exits.every(Boolean))
    return exits.some((exit) => exit?.exitCode) ? 'Failed' : 'Succeeded';
  return statuses.every(({ imageID }) => imageID !== '') ? 'Running' : 'Pending';
}

function conditionsOf(
  pod: Pod,
  phase: string,
  { sandboxed, initialized, ready }: Record<'sandboxed' | 'initialized' | 'ready', boolean>,
  now: number,
): Condition[] {
  const condition = (type: string, holds: boolean, reason?: string): Condition => {
    const status = holds ? 'True' : 'False';
    const before = pod.status?.conditions?.find((candidate) => candidate.type === type && candidate.status === status);
    const lastTransitionTime = before?.lastTransitionTime ?? timestamp(now);
    return { type, status, lastTransitionTime, ...(!holds && { reason }) };
  };
  const ended = { Succeeded: 'PodCompleted', Failed: 'PodFailed' }[phase];
  const message = ready ? closedGates(pod) : '';
  return [
    ...gateConditions(pod),
    condition('PodReadyToStartContainers', sandboxed && !ended),
    condition('Initialized', initialized, 'ContainersNotInitialized'),
    message
      ? { ...condition('Ready', false, 'ReadinessGatesNotReady'), message }
      : condition('Ready', ready, ended ?? 'ContainersNotReady'),
    condition('ContainersReady', ready, ended ?? 'ContainersNotReady'),
    condition('PodScheduled', true),
  ];
}

function stopMs({ image, lifecycle }: Container): number {
  return (lifecycle?.preStop?.sleep?.seconds ?? 0) * 1000 + behaviourOf(image).stopsInMs;
}

function graceMs({ metadata }: Pod): number {
  return (metadata.deletionGracePeriodSeconds ?? 0) * 1000;
}

export function shutdownMs(pod: Pod): number {
  return Math.min(Math.max(0, ...(pod.spec?.containers ?? []).map(stopMs)), graceMs(pod));
}

/** The last status of a deleted pod. A container that outlasts the grace period is killed. */
export function stoppedAt(pod: Pod, now: number): PodStatus {
  const containerStatuses = (pod.status?.containerStatuses ?? []).map((status) => {
    const container = pod.spec?.containers.find(({ name }) => name === status.name);
    if (!container || !status.state?.running) return status;
    const exit =
      stopMs(container) > graceMs(pod) ? { exitCode: 137, reason: 'Error' } : { exitCode: 0, reason: 'Completed' };
    const terminated = { ...exit, startedAt: status.state.running.startedAt, finishedAt: timestamp(now) };
    return { ...status, ready: false, started: false, state: { terminated } };
  });
  const phase = containerStatuses.every(({ state }) => state?.terminated?.exitCode === 0) ? 'Succeeded' : 'Failed';
  const conditions = conditionsOf(pod, phase, { sandboxed: false, initialized: true, ready: false }, now);
  return { phase, conditions, containerStatuses };
}

/** When a kubelet stops a pod for its `activeDeadlineSeconds`. */
export function deadlineOf({ spec }: Pod, born: number): number {
  return born + (spec?.activeDeadlineSeconds ?? Infinity) * 1000;
}

export function expiredAt(pod: Pod, now: number): PodStatus {
  const message = 'Pod was active on the node longer than the specified deadline';
  return { ...stoppedAt(pod, now), phase: 'Failed', reason: 'DeadlineExceeded', message };
}

/** An endpoint needs an address. This range is reserved for tests, and nothing listens on it. `gateway/` maps it to loopback. */
function addressOf({ metadata: { uid = '' } }: Pod): string {
  const [a = 0, b = 0, c = 0] = Buffer.from(uid.slice(0, 6), 'hex');
  return `198.${18 + (a % 2)}.${b}.${c}`;
}

/** The conditions that others have set for the pod's gates. A kubelet writes them back as they are. */
function gateConditions({ spec, status }: Pod): Condition[] {
  return (status?.conditions ?? []).filter(({ type }) =>
    spec?.readinessGates?.some(({ conditionType }) => conditionType === type),
  );
}

/** What a kubelet says of the gates that are not open. It is empty when all are. */
export function closedGates(pod: Pod): string {
  const conditions = gateConditions(pod);
  return (pod.spec?.readinessGates ?? [])
    .flatMap(({ conditionType }) => {
      const gate = `pod readiness gate "${conditionType}"`;
      const status = conditions.find(({ type }) => type === conditionType)?.status;
      if (status === undefined) return `corresponding condition of ${gate} does not exist.`;
      return status === 'True' ? [] : `the status of ${gate} is not "True", but ${status}`;
    })
    .join(', ');
}
