import { manifestOf, type WorkloadOptions } from './workloads.js';

export const object = (kind: string, name: string, rest: any = {}, apiVersion = 'v1') => ({
  apiVersion,
  kind,
  ...rest,
  metadata: { name, ...rest.metadata },
});
export const annotated = (manifest: any, annotations: object) => ({
  ...manifest,
  metadata: { ...manifest.metadata, annotations },
});
export const service = (name: string, selector: object) =>
  object('Service', name, { spec: { selector, ports: [{ port: 80 }] } });

/** One pod, with the label `app: NAME`. */
export const app = (name: string, options: WorkloadOptions = {}) =>
  manifestOf('Deployment', { name, replicas: 1, labels: { app: name }, ...options });

export const taskSpec = (script: string, more = {}) => ({
  restartPolicy: 'Never',
  containers: [{ name: 'task', image: 'task:v1', command: ['sh', '-c', script] }],
  ...more,
});
export const job = (name: string, script = 'sleep 0.1', more = {}) =>
  object('Job', name, { spec: { backoffLimit: 0, template: { spec: taskSpec(script, more) } } }, 'batch/v1');

export const definitionOf = (kind: string, group: string) => {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  const spec = { group, scope: 'Namespaced', names: { kind, plural }, versions };
  return object('CustomResourceDefinition', `${plural}.${group}`, { spec }, 'apiextensions.k8s.io/v1');
};
