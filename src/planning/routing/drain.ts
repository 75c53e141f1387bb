// Whether pods can be drained, and by which labels.
import type { V1NetworkPolicy } from '@kubernetes/client-node';
import { error, type Finding } from '../../model/findings.js';
import { omit } from '../../model/json.js';
import type { KubeObject, LabelSelector, Pod, Wire } from '../../model/kubernetes.js';
import type { Drain } from '../../model/traffic.js';
import { selects, serviceSelects } from '../preflight/selectors.js';
import type { Budget, Claim, Service } from '../preflight/situation.js';
import { VERSION_LABELS } from './versions.js';

type Labels = Record<string, string>;
export type NetworkPolicy = KubeObject & Pick<Wire<V1NetworkPolicy>, 'spec'>;

export interface Neighbourhood {
  namespace: string;
  /** The labels of each version's pods, and the selectors of their controllers. */
  versions: Labels[];
  controllers: LabelSelector[];
  /** Of each version, as they are admitted. */
  pods: Pod[];
  services: Service[];
  budgets: Budget[];
  policies: NetworkPolicy[];
  claims: Claim[];
}

const MESH_CONTAINERS: readonly string[] = [
  'istio-proxy',
  'linkerd-proxy',
  'kuma-sidecar',
  'consul-dataplane',
  'envoy-sidecar',
];
const MESH_MARKS: readonly string[] = [
  'ambient.istio.io/redirection',
  'security.istio.io/tlsMode',
  'linkerd.io/proxy-version',
];
const REMEDY = 'Set drain to 0, and give the pods a preStop sleep.';

/** Takes one label of each Service's selector, where possible one that nothing else needs. */
export function chooseLabels(around: Neighbourhood): Pick<Drain, 'labels' | 'services'> {
  const services = around.services.filter((service) =>
    around.versions.some((labels) => serviceSelects(service, labels)),
  );
  const labels: string[] = [];
  const takeOneOf = (keys: string[]): void => {
    if (keys.some((key) => labels.includes(key))) return;
    labels.push(...[...keys.filter((key) => needing([key], around).length === 0), ...keys].slice(0, 1));
  };
  for (const { spec } of services) takeOneOf(Object.keys(spec?.selector ?? {}));
  // Every controller has to let go of the pod, or another version's would adopt it.
  for (const { matchLabels = {}, matchExpressions = [] } of around.controllers) {
    const needed = matchExpressions.filter(({ operator }) => operator === 'In' || operator === 'Exists');
    const keys = [...Object.keys(matchLabels), ...needed.map(({ key }) => key)];
    takeOneOf([...keys.filter((key) => VERSION_LABELS.includes(key)), ...keys]);
  }
  return { labels, services: services.map(({ metadata }) => metadata.name) };
}

/** Why it would be unsafe to take these labels from a pod that goes on running. */
export function objectionsToDrain(labels: string[], around: Neighbourhood): Finding[] {
  const unsafe = (why: string): Finding => error('UnsafeDrain', `drain: ${why}.`, REMEDY);
  const mesh = around.pods.flatMap(meshMarksOf)[0];
  const exclusive = around.claims.filter(({ spec }) =>
    spec?.accessModes?.every((mode) => mode.startsWith('ReadWriteOnce')),
  );
  return [
    ...needing(labels, around).map((who) =>
      unsafe(`${who} would lose sight of a pod without the label ${labels.join(' and ')}`),
    ),
    ...(mesh
      ? [
          unsafe(
            `the pods are in a service mesh (${mesh}), which may refuse requests for a pod that has left a Service`,
          ),
        ]
      : []),
    ...exclusive.map(({ metadata }) =>
      unsafe(`claim ${metadata.name} is for one writer, and a pod that drains runs beside its replacement`),
    ),
  ];
}

function meshMarksOf({ metadata, spec }: Pod): string[] {
  const containers = [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])].map(({ name }) => name);
  const marks = Object.keys({ ...metadata.labels, ...metadata.annotations });
  return [
    ...containers.filter((name) => MESH_CONTAINERS.includes(name)),
    ...marks.filter((key) => MESH_MARKS.includes(key)),
  ];
}

/** The budgets and policies that would see a pod differently without these labels. */
function needing(removed: string[], { namespace, versions, budgets, policies }: Neighbourhood): string[] {
  const changes = (selector: LabelSelector | undefined): boolean =>
    versions.some((labels) => selects(selector, labels) !== selects(selector, omit(labels, ...removed)));
  const selectorsOf = ({ metadata, spec }: NetworkPolicy): (LabelSelector | undefined)[] => {
    const isHere = metadata.namespace === namespace;
    const rules = [...(spec?.ingress ?? []), ...(spec?.egress ?? [])] as Partial<Record<'from' | 'to', Peer[]>>[];
    const peers = rules.flatMap(({ from = [], to = [] }) => [...from, ...to]);
    const reaching = peers.filter(({ namespaceSelector }) =>
      namespaceSelector ? maySelect(namespaceSelector, namespace) : isHere,
    );
    return [...(isHere ? [spec?.podSelector] : []), ...reaching.map(({ podSelector }) => podSelector)];
  };
  const nameOf = ({ metadata }: KubeObject): string =>
    metadata.namespace === namespace ? metadata.name : `${metadata.namespace ?? ''}/${metadata.name}`;
  return [
    ...budgets.filter(({ spec }) => changes(spec?.selector)).map((budget) => `PodDisruptionBudget ${nameOf(budget)}`),
    ...policies
      .filter((policy) => selectorsOf(policy).some(changes))
      .map((policy) => `NetworkPolicy ${nameOf(policy)}`),
  ];
}

type Peer = Partial<Record<'podSelector' | 'namespaceSelector', LabelSelector>>;

/** Of a namespace's labels, only the one with its name is known without the right to read it. */
function maySelect({ matchLabels }: LabelSelector, namespace: string): boolean {
  return (matchLabels?.['kubernetes.io/metadata.name'] ?? namespace) === namespace;
}
