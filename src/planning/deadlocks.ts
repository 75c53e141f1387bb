import { error, type Finding } from '../model/findings.js';
import type { LabelSelector, Pod } from '../model/kubernetes.js';
import type { Scene } from './clues.js';
import { isActive } from './readiness.js';

type Spec = Pod['spec'];

const MAKE_ROOM = 'Pass --max-surge=0 --max-unavailable=1, or add a node.';

/** The old pods that stay until a new one is ready, of the versions that meet the condition. */
function holders({ old }: Scene, conflicts: (spec: Spec, pod: Pod) => boolean): Pod[] {
  return old.flatMap(({ controller, pods }) =>
    pods.filter((pod) => isActive(pod) && pod.spec?.nodeName && conflicts(controller.spec.template.spec, pod)),
  );
}

function whereIs({ metadata, spec }: Pod): string {
  return `old pod ${metadata.name} is on node ${spec?.nodeName ?? ''}`;
}

/** The scheduler says which rule is in the way, but not whose pods. This sees whether they are the workload's own. */
export function schedulingDeadlock(pod: Pod, said: string, scene: Scene): Finding | undefined {
  const subject = `Pod ${pod.metadata.name} fits no node`;
  const evidence = (pods: Pod[]): string[] => [said, ...pods.slice(0, 5).map(whereIs)];
  if (said.includes('anti-affinity')) {
    const rivals = holders(scene, (spec, old) => repels(scene.spec, pod, old) || repels(spec, old, pod));
    const message = `${subject}: anti-affinity keeps it from the old pods, which stay until it is ready.`;
    if (rivals.length > 0) return error('AntiAffinityDeadlock', message, MAKE_ROOM, evidence(rivals));
  }
  if (said.includes('free ports')) {
    for (const port of hostPortsOf(scene.spec)) {
      const rivals = holders(scene, (spec) => hostPortsOf(spec).includes(port));
      const message = `${subject}: the old pods hold host port ${port}, and stay until it is ready.`;
      if (rivals.length > 0) return error('HostPortDeadlock', message, MAKE_ROOM, evidence(rivals));
    }
  }
  return said.includes('ReadWriteOncePod') ? volumeDeadlock(pod, said, scene) : undefined;
}

export function volumeDeadlock(pod: Pod, said: string, scene: Scene): Finding | undefined {
  const named = /used by pod\(s\) (.*)/.exec(said)?.[1]?.split(/,? /);
  for (const claim of claimsOf(scene.spec)) {
    const [holder] = holders(
      scene,
      (spec, { metadata }) => claimsOf(spec).includes(claim) && (named?.includes(metadata.name) ?? true),
    );
    if (!holder) continue;
    const node = pod.spec?.nodeName;
    return error(
      'VolumeDeadlock',
      `Pod ${pod.metadata.name} needs claim ${claim}, which an old pod holds until the new one is ready.`,
      'Pass --strategy=recreate, which means downtime, or use a ReadWriteMany volume.',
      [said, whereIs(holder), ...(node ? [`new pod ${pod.metadata.name} is on node ${node}`] : [])],
    );
  }
  return undefined;
}

/** A guess: an app that is ready only as the leader cannot be while an old pod leads. */
export function leaseHint(scene: Scene): string | undefined {
  for (const { name, holder } of scene.clues.leases) {
    const [leader] = holders(scene, (_, { metadata }) => holder.split('_')[0] === metadata.name);
    if (leader)
      return `Old pod ${leader.metadata.name} holds Lease ${name}. If readiness needs that, pass --strategy=recreate.`;
  }
  return undefined;
}

function claimsOf(spec: Spec): string[] {
  return (spec?.volumes ?? []).flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []);
}

function hostPortsOf(spec: Spec): string[] {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])]
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ hostPort, containerPort, protocol = 'TCP' }) =>
      hostPort || spec?.hostNetwork ? [`${hostPort ?? containerPort}/${protocol}`] : [],
    );
}

function repels(spec: Spec, { metadata: own }: Pod, { metadata: { labels = {} } }: Pod): boolean {
  return (spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).some(
    ({ labelSelector, matchLabelKeys = [] }) =>
      labelSelector &&
      selects(labelSelector, labels) &&
      matchLabelKeys.every((key) => own.labels?.[key] === undefined || own.labels[key] === labels[key]),
  );
}

function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Record<string, string>): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const present = key in labels && (values?.includes(labels[key] ?? '') ?? true);
      return present === (operator === 'In' || operator === 'Exists');
    })
  );
}
