import { error, type Finding, warning } from '../../model/findings.js';
import { containersOf, controllerOf, type KubeObject, type PodTemplate } from '../../model/kubernetes.js';
import { formatTarget } from '../../model/target.js';
import { hasEnded, isActive } from '../scaling/readiness.js';
import { serviceSelects } from './selectors.js';
import type { ClusterNode, Situation } from './situation.js';

/** Lost requests do not show in the API, so all that can be done is to say what invites them. */
export function checkServices({ pod, services = [], oldPods, drains, inPlace }: Situation): Finding[] {
  const service = services.find((each) => serviceSelects(each, pod.metadata.labels));
  if (!service || oldPods.length === 0) return [];
  const { name } = service.metadata;
  const containers = containersOf(pod);
  const findings: Finding[] = [];
  if (!containers.some(({ readinessProbe }) => readinessProbe) && !pod.spec?.readinessGates?.length) {
    const message = `The pods have no readiness probe, so Service ${name} sends them requests as soon as they start.`;
    findings.push(warning('NoReadinessProbe', message, 'Add a readinessProbe.'));
  }
  if (!drains && !containers.some(({ lifecycle }) => lifecycle?.preStop)) {
    const message = `The pods have no preStop delay, so Service ${name} may send requests to one that has stopped.`;
    findings.push(
      warning(
        'NoPreStop',
        message,
        `${inPlace ? 'Add' : 'Pass --drain 10s, or add'} lifecycle.preStop with a sleep of a few seconds, unless the app delays its own shutdown.`,
      ),
    );
  }
  return findings;
}

export function checkAdmission({ denial }: Situation): Finding[] {
  // Whether quota is short depends on the pods that go first, which the quota check works out.
  if (!denial || denial.includes('exceeded quota')) return [];
  const message = 'The API server refuses a pod of the new version.';
  if (denial.includes('failed calling webhook'))
    return [
      warning('AdmissionDenied', `${message} A webhook is down, and may come back.`, 'Repair the webhook.', [denial]),
    ];
  return [
    error(
      denial.includes('failed quota') ? 'QuotaExceeded' : 'AdmissionDenied',
      message,
      'Change what it objects to.',
      [denial],
    ),
  ];
}

export function isDown({ status }: ClusterNode): boolean {
  return !status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
}

export function checkDeadNodes({ nodes = [], oldPods, plan, inPlace }: Situation): Finding[] {
  const down = new Set(nodes.filter(isDown).map(({ metadata }) => metadata.name));
  const stranded = oldPods.filter((pod) => !hasEnded(pod) && down.has(pod.spec?.nodeName ?? ''));
  const [first] = stranded;
  if (!first) return [];
  const { name, namespace = '' } = first.metadata;
  const message = `Pod ${name} is on node ${first.spec?.nodeName ?? ''}, which is down, so it cannot finish shutting down.`;
  const evidence = stranded.slice(1, 6).map(({ metadata, spec }) => `also ${metadata.name} on ${spec?.nodeName ?? ''}`);
  const remedy = `Bring the node back. If it is certainly off, run: kubectl delete pod ${name} -n ${namespace} --force --grace-period=0`;
  if (inPlace) return [error('NodeDown', `${message} Its replacement has to wait for that.`, remedy, evidence)];
  const { oldGoneFirst, minAvailable, keepOld } = plan.bounds;
  const mustGo = keepOld === 0 || stranded.some((pod) => !isActive(pod));
  return oldGoneFirst && minAvailable === 0 && mustGo
    ? [error('NodeDown', `${message} This rollout would stop every pod and then wait for it.`, remedy, evidence)]
    : [warning('NodeDown', message, remedy, evidence)];
}

const MANAGERS = [
  ['Argo CD', /^(argocd\.argoproj\.io\/|argocd-)/, 'With self-heal it undoes the rollout'],
  [
    'Flux',
    /^((kustomize|helm)\.toolkit\.fluxcd\.io\/|(kustomize|helm)-controller$)/,
    'It undoes the rollout at its next reconciliation',
  ],
  ['Helm', /^(meta\.helm\.sh\/|managed-by=(Helm|Tiller)$|helm$)/, 'Its next upgrade or rollback undoes the rollout'],
] as const;

export function checkManagers(live: KubeObject | undefined, isChart = false): Finding[] {
  if (!live) return [];
  const { name, labels = {}, annotations = {}, managedFields = [] } = live.metadata;
  const subject = formatTarget({ kind: live.kind, name });
  const marks = [
    ...Object.keys({ ...labels, ...annotations }),
    `managed-by=${labels['app.kubernetes.io/managed-by'] ?? labels.heritage ?? ''}`,
    ...managedFields.map(({ manager = '' }) => manager),
  ];
  for (const [tool, pattern, effect] of MANAGERS) {
    const mark = marks.find((candidate) => pattern.test(candidate));
    if (mark && !(isChart && tool === 'Helm'))
      return [
        warning(
          'OtherWriter',
          `${tool} manages ${subject}. ${effect}.`,
          `Make the same change where ${tool} takes it from.`,
          [mark],
        ),
      ];
  }
  const owner = controllerOf(live);
  return owner
    ? [
        warning(
          'OtherWriter',
          `${formatTarget(owner)} owns ${subject}, and may undo the rollout.`,
          'Make the change there.',
        ),
      ]
    : [];
}

/** Asking for the image that is there already usually means that its tag was pushed again. */
export function checkTags(asked: string[], before: PodTemplate | undefined, sameTemplate: boolean): Finding[] {
  const live = containersOf(before ?? {}).map(({ image }) => image);
  const repeated = asked.find((image) => live.includes(image) && !image.includes('@'));
  if (!repeated || !sameTemplate) return [];
  const message = `${repeated} is already in the template, so no pod is replaced, even if the tag has moved.`;
  return [
    warning(
      'MutableTag',
      message,
      'Pass --restart to pull it again, with imagePullPolicy Always, or give the image by digest.',
    ),
  ];
}
