import { invalidInput } from '../model/findings.js';
import {
  DEFAULT_HOOK_TIMEOUT_MS,
  DEFAULT_JOB_TIMEOUT_MS,
  HOOK_CONTAINER,
  type Hook,
  type HookPhase,
} from '../model/hooks.js';
import type { Container, Pod, PodTemplate } from '../model/kubernetes.js';
import { containerAdvice } from './change.js';
import { identityAmong, sidecarsOf, type Volume } from './hook-sidecars.js';

/** What a driver knows about the hooks of its kind. */
export interface HookSetting {
  /** Hook pods are named NAME-hook-PHASE. */
  name: string;
  /** The workload, under a name that stays the same from one rollout to the next. */
  family: string;
  /** A pod of that name is OpenShift's run of the same hook for the same version. */
  adoptsExisting?: boolean;
  /** OpenShift gives a hook less of the template than people expect elsewhere. */
  openShiftRules: boolean;
  /** The hook is from the input, so its pod gets as much of the template as for any kind, and OpenShift's variables. */
  fromInput?: boolean;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

const GRACE_SECONDS = 10;
const LONGEST_NAME = 253;

/** `given` is the input's hook for the phase, if it has one. */
export function settingFor(setting: HookSetting, given: Hook | undefined): HookSetting {
  return { ...setting, fromInput: given !== undefined };
}

export function hookPod(
  phase: HookPhase,
  hook: Hook,
  template: PodTemplate,
  setting: HookSetting,
  namespace: string,
): Pod {
  return taskPod({ subject: `The ${phase} hook`, suffix: `-hook-${phase}` }, hook, template, setting, namespace);
}

/** The pod of one measurement of a `job` check. OpenShift's rules and labels do not apply to it. */
export function jobPod(
  { check, mark }: { check: string; mark: string },
  job: Hook,
  template: PodTemplate,
  { name, family }: HookSetting,
  namespace: string,
): Pod {
  return taskPod(
    { subject: `The job of check ${check}`, suffix: `-check-${mark}` },
    { ...job, timeout: job.timeout ?? DEFAULT_JOB_TIMEOUT_MS },
    template,
    { name, family, openShiftRules: false, annotations: { 'checks.rollward/check': check } },
    namespace,
  );
}

/**
 * A pod that runs one command. It has none of the app's probes or affinity, and of its labels only those of identity:
 * a Service must not send it traffic, and the app's own pods must not keep it off a node.
 */
function taskPod(
  { subject, suffix }: { subject: string; suffix: string },
  hook: Hook,
  template: PodTemplate,
  setting: HookSetting,
  namespace: string,
): Pod {
  const { name, openShiftRules } = setting;
  const sparing = openShiftRules && !setting.fromInput;
  const spec = template.spec ?? { containers: [] };
  const app = chooseContainer(subject, hook, spec.containers);
  const chosen = chooseVolumes(subject, hook, spec.volumes ?? []);
  const { sidecars, volumes } = sparing ? { sidecars: [], volumes: chosen } : sidecarsOf(template, chosen);
  const [labels, annotations] = (['labels', 'annotations'] as const).map((field) => ({
    ...(!sparing && identityAmong(template.metadata?.[field])),
    ...hook[field],
    ...setting[field],
  }));
  const rename = <T>(part: T[]): T[] => forHookContainer(part, sidecars);
  const openShiftEnv = [
    { name: 'OPENSHIFT_DEPLOYMENT_NAME', value: name },
    { name: 'OPENSHIFT_DEPLOYMENT_NAMESPACE', value: namespace },
  ];
  const ownEnv = [...(hook.env ?? []), ...(openShiftRules ? openShiftEnv : [])];
  const container: Container = {
    name: HOOK_CONTAINER,
    command: hook.command,
    image: app.image,
    imagePullPolicy: app.imagePullPolicy,
    workingDir: app.workingDir,
    env: rename([...(app.env ?? []).filter((entry) => !ownEnv.some((own) => own.name === entry.name)), ...ownEnv]),
    resources: app.resources,
    securityContext: app.securityContext,
    volumeMounts: app.volumeMounts?.filter((mount) => chosen.some((volume) => volume.name === mount.name)),
    ...(!sparing && { envFrom: app.envFrom }),
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: name.slice(0, LONGEST_NAME - suffix.length) + suffix, namespace, labels, annotations },
    spec: {
      containers: [container],
      ...(sidecars.length > 0 && { initContainers: rename(sidecars) }),
      volumes: rename(volumes),
      restartPolicy: 'Never',
      // The pod ends even if its rollout is terminated. A running rollout stops the pod a little before this.
      activeDeadlineSeconds: Math.ceil((hook.timeout ?? DEFAULT_HOOK_TIMEOUT_MS) / 1000) + GRACE_SECONDS,
      terminationGracePeriodSeconds: GRACE_SECONDS,
      securityContext: spec.securityContext,
      imagePullSecrets: spec.imagePullSecrets,
      nodeSelector: spec.nodeSelector,
      ...(!sparing && {
        serviceAccountName: spec.serviceAccountName,
        automountServiceAccountToken: spec.automountServiceAccountToken,
        tolerations: spec.tolerations,
        runtimeClassName: spec.runtimeClassName,
      }),
    },
  };
}

/** A kubelet does not start a pod that asks for the resources of a container which it lacks. */
function forHookContainer<T>(part: T[], sidecars: Container[]): T[] {
  const rename = (key: string, value: unknown): unknown =>
    key === 'containerName' && !sidecars.some(({ name }) => name === value) ? HOOK_CONTAINER : value;
  return JSON.parse(JSON.stringify(part), rename) as T[];
}

function chooseContainer(subject: string, { container }: Hook, containers: Container[]): Container {
  const chosen =
    container === undefined && containers.length === 1
      ? containers[0]
      : containers.find(({ name }) => name === container);
  if (chosen) return chosen;
  const names = containers.map(({ name }) => name);
  throw invalidInput(
    container === undefined
      ? `${subject} does not say which container to run in.`
      : `${subject} names container "${container}", which the template lacks.`,
    containerAdvice(container, names),
  );
}

/** By default, only configuration and credentials, which inline CSI volumes hold: a claim may be one that just one pod can mount. */
function chooseVolumes(subject: string, { volumes: wanted }: Hook, volumes: Volume[]): Volume[] {
  if (!wanted)
    return volumes.filter(
      (volume) =>
        volume.configMap ?? volume.secret ?? volume.projected ?? volume.downwardAPI ?? volume.emptyDir ?? volume.csi,
    );
  const unknown = wanted.find((name) => !volumes.some((volume) => volume.name === name));
  if (unknown === undefined) return volumes.filter(({ name }) => wanted.includes(name));
  throw invalidInput(
    `${subject} names volume "${unknown}", which the template lacks.`,
    `Its volumes are: ${volumes.map(({ name }) => name).join(', ') || 'none'}.`,
  );
}

/** The request that a pod ran for, and the try. A pod without it is not Rollward's. */
export const RUN_ANNOTATION = 'hooks.rollward/run';

export function isOurHook({ metadata }: Pod): boolean {
  return metadata.annotations?.[RUN_ANNOTATION] !== undefined;
}
