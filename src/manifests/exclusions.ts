import { isObject, type JsonObject, omit, valueAt, withValueAt } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';
import { apiGroupOf } from '../model/object-kinds.js';
import { podTemplatePath } from './convert/pod-template.js';

/** Names the fields of a merged map that cannot stand beside what the manifest gives there. */
type Rule = (wanted: JsonObject, merged: JsonObject) => string[];

const gives = (map: JsonObject, field: string): boolean => (map[field] ?? undefined) !== undefined;

const oneOf =
  (...fields: string[]): Rule =>
  (wanted) =>
    fields.some((field) => gives(wanted, field)) ? fields : [];

/** `needs` has, for each field, the values of `discriminator` that allow it. */
const chosenBy =
  (discriminator: string, byDefault: string, needs: Record<string, string[]>): Rule =>
  (wanted, merged) => {
    const chosen = (merged[discriminator] ?? byDefault) as string;
    const ruledOut = Object.keys(needs).filter((field) => !needs[field]?.includes(chosen));
    const isOverruled = !gives(wanted, discriminator) && ruledOut.some((field) => gives(wanted, field));
    return isOverruled ? [discriminator] : ruledOut;
  };

const HANDLER = oneOf('exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep');
const PROFILE = chosenBy('type', '', { localhostProfile: ['Localhost'] });
const UPDATE_STRATEGY = chosenBy('type', 'RollingUpdate', { rollingUpdate: ['RollingUpdate'] });
const WITH_ADDRESS = ['ClusterIP', 'NodePort', 'LoadBalancer'];
const SERVICE = chosenBy('type', 'ClusterIP', {
  externalName: ['ExternalName'],
  clusterIP: WITH_ADDRESS,
  clusterIPs: WITH_ADDRESS,
  ipFamilies: WITH_ADDRESS,
  ipFamilyPolicy: WITH_ADDRESS,
  allocateLoadBalancerNodePorts: ['LoadBalancer'],
  healthCheckNodePort: ['LoadBalancer'],
  loadBalancerClass: ['LoadBalancer'],
  loadBalancerSourceRanges: ['LoadBalancer'],
});

/** By the name of the map, or of the list that it is an item of. */
const RULES = new Map<string, Rule>([
  ['env', oneOf('value', 'valueFrom')],
  ['valueFrom', oneOf('fieldRef', 'resourceFieldRef', 'configMapKeyRef', 'secretKeyRef', 'fileKeyRef')],
  ['volumeMounts', oneOf('subPath', 'subPathExpr')],
  ['livenessProbe', HANDLER],
  ['readinessProbe', HANDLER],
  ['startupProbe', HANDLER],
  ['postStart', HANDLER],
  ['preStop', HANDLER],
  ['seccompProfile', PROFILE],
  ['appArmorProfile', PROFILE],
  ['clientConfig', oneOf('url', 'service')],
  ['defaultBackend', oneOf('service', 'resource')],
]);

/** By the group and kind of an object, for the map at a path. */
const KIND_RULES = new Map<string, [path: string[], Rule]>([
  ['/Service', [['spec'], SERVICE]],
  ['apps/StatefulSet', [['spec', 'updateStrategy'], UPDATE_STRATEGY]],
  ['apps/DaemonSet', [['spec', 'updateStrategy'], UPDATE_STRATEGY]],
  ['policy/PodDisruptionBudget', [['spec'], oneOf('minAvailable', 'maxUnavailable')]],
  ['networking.k8s.io/Ingress', [['spec', 'defaultBackend', 'service', 'port'], oneOf('name', 'number')]],
  [
    'apiextensions.k8s.io/CustomResourceDefinition',
    [['spec', 'conversion'], chosenBy('strategy', 'None', { webhook: ['Webhook'] })],
  ],
]);

function obey(rule: Rule | undefined, wanted: JsonObject, merged: JsonObject): JsonObject {
  return rule ? omit(merged, ...rule(wanted, merged).filter((field) => !gives(wanted, field))) : merged;
}

/** Where two fields of the map called `field` exclude each other, only the manifest's stays, whoever set the other. */
export function withoutExcluded(field: string, wanted: JsonObject, merged: JsonObject): JsonObject {
  return obey(RULES.get(field), wanted, merged);
}

/** Like `withoutExcluded`, for the rules that need the whole object. `live` is what the manifest was merged into. */
export function settleObject<T extends KubeObject>(merged: T, manifest: object, live: T | undefined): T {
  const at = (object: T, path: string[], settle: (wanted: JsonObject, map: JsonObject) => JsonObject): T => {
    const [wanted, map] = [valueAt(manifest, path), valueAt(object, path)];
    return isObject(wanted) && isObject(map) ? withValueAt(object, path, settle(wanted, map)) : object;
  };
  const form = `${apiGroupOf(merged)}/${merged.kind}`;
  const [path, rule] = KIND_RULES.get(form) ?? [];
  const settled = path ? at(merged, path, (wanted, map) => obey(rule, wanted, map)) : merged;
  const changesType = valueAt(settled, ['spec', 'type']) !== valueAt(live, ['spec', 'type']);
  if (form === '/Service' && changesType) return at(settled, ['spec'], withoutIdleNodePorts);
  const template = podTemplatePath(merged) as string[] | undefined;
  if (!template) return settled;
  const podSpec = [...template, 'spec'];
  return at(settled, podSpec, (wanted, map) => withOneAccount(wanted, map, valueAt(live, podSpec)));
}

function withoutIdleNodePorts(wanted: JsonObject, spec: JsonObject): JsonObject {
  const givesOne = [wanted.ports].flat().some((port) => valueAt(port, ['nodePort']));
  if (spec.type === 'NodePort' || spec.type === 'LoadBalancer' || givesOne || !Array.isArray(spec.ports)) return spec;
  return { ...spec, ports: spec.ports.map((port: unknown) => (isObject(port) ? omit(port, 'nodePort') : port)) };
}

const ACCOUNT = ['serviceAccountName', 'serviceAccount'];

/** The server stores an account under both names, and fills in either from the other. */
function withOneAccount(wanted: JsonObject, spec: JsonObject, live: unknown): JsonObject {
  const hasChanged = ACCOUNT.some((field) => spec[field] !== valueAt(live, [field]));
  return hasChanged ? omit(spec, ...ACCOUNT.filter((field) => !gives(wanted, field))) : spec;
}
