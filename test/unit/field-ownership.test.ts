import { expect, test } from 'vitest';
import { afterApplying } from '../../src/manifests/apply-merge.js';
import { applyChange } from '../../src/manifests/change.js';
import { withFieldsReturned, withManagersNoted } from '../../src/manifests/ownership/loan.js';
import { LAST_APPLIED } from '../../src/model/kubernetes.js';
import { manifestOf } from '../support/workloads.js';

const entry = (manager: string, operation: string, fieldsV1: object, more = {}) => ({
  manager,
  operation,
  apiVersion: 'apps/v1',
  fieldsType: 'FieldsV1',
  fieldsV1,
  ...more,
});
const inSpec = (fields: object) => ({ 'f:spec': fields });
const inPod = (fields: object) => ({ 'f:template': { 'f:spec': fields } });
const managed = (object: any, ...managedFields: object[]) => ({
  ...object,
  metadata: { ...object.metadata, managedFields },
});
const managersOf = ({ metadata }) =>
  Object.fromEntries(metadata.managedFields.map((each) => [each.manager, each.fieldsV1]));
const rolled = (live: any, manifest: any): any => applyChange(live, { manifest, namespace: 'shop', requestedAt: '' });
const web = manifestOf('Deployment');

/** The stored format, as a rollout that is open holds it. */
const NOTE = entry('rollward-earlier-managers', 'Apply', {
  'f:earlierManagersV1': {
    'f:["helm","Apply","apps/v1",""]': inSpec({ 'f:selector': {}, ...inPod({ 'f:hostname': {} }) }),
    'f:["tuner","Update","apps/v1",""]': inSpec({ 'f:minReadySeconds': {} }),
  },
});

test('a write notes the managers, and the note gives each its own back', () => {
  const before = managed(
    web,
    entry('helm', 'Apply', inSpec({ 'f:selector': {}, ...inPod({ 'f:hostname': {} }) })),
    entry('tuner', 'Update', inSpec({ 'f:minReadySeconds': {} })),
  );
  expect(withManagersNoted(before).metadata.managedFields.at(-1)).toEqual(NOTE);

  const taken = inSpec({ 'f:minReadySeconds': {}, ...inPod({ 'f:hostname': {} }) });
  const during = managed(
    web,
    entry('helm', 'Apply', inSpec({ 'f:selector': {} })),
    entry('rollward', 'Update', taken),
    NOTE,
  );
  expect(managersOf(withFieldsReturned(withManagersNoted(during)))).toEqual(managersOf(before));
});

test('a field that changed hands during the rollout goes back to its latest manager', () => {
  const field = inSpec({ 'f:minReadySeconds': {} });
  const note = withManagersNoted(managed(web, entry('later', 'Update', field), NOTE)).metadata.managedFields.at(-1);
  expect(managersOf(withFieldsReturned(managed(web, entry('rollward', 'Update', field), note)))).toEqual({
    later: field,
  });
});

test("a new field becomes the author's, but not a size or a restart that its next apply would take back", () => {
  const restart = { 'f:metadata': { 'f:annotations': { '.': {}, 'f:kubectl.kubernetes.io/restartedAt': {} } } };
  const taken = inSpec({ 'f:replicas': {}, 'f:template': { ...restart, 'f:spec': { 'f:subdomain': {} } } });
  const live = managed(web, entry('helm', 'Apply', inSpec({ 'f:selector': {} })), entry('rollward', 'Update', taken));
  expect(managersOf(withFieldsReturned(live))).toEqual({
    helm: inSpec({ 'f:selector': {}, ...inPod({ 'f:subdomain': {} }) }),
  });
});

test('what Rollward made stays its own', () => {
  const live = managed(web, entry('rollward', 'Update', inSpec({ 'f:selector': {}, 'f:replicas': {} })));
  expect([withManagersNoted(live), withFieldsReturned(live)]).toEqual([live, live]);
});

test("what left the manifest goes, and the size, a controller's sidecar and a webhook's additions stay", () => {
  const live = manifestOf('Deployment', { replicas: 7, podSpec: { hostname: 'old', priorityClassName: 'by-webhook' } });
  live.spec.template.metadata.annotations = { checksum: 'old', injected: 'by-webhook' };
  live.spec.template.spec.containers.push({ name: 'old', image: 'edited' }, { name: 'mesh', image: 'mesh' });
  const container = (name: string, fields: object) => ({ 'f:containers': { [`k:{"name":"${name}"}`]: fields } });
  const template = {
    'f:metadata': { 'f:annotations': { 'f:checksum': {} } },
    'f:spec': { 'f:hostname': {}, ...container('old', { '.': {}, 'f:name': {} }) },
  };
  const manifest = manifestOf('Deployment');
  delete manifest.spec.replicas;
  const { spec } = rolled(
    managed(
      live,
      entry('ci', 'Apply', inSpec({ 'f:replicas': {}, 'f:selector': {}, 'f:template': template })),
      entry('kubectl-set', 'Update', inSpec(inPod(container('old', { 'f:image': {} })))),
      entry('injector', 'Apply', inSpec(inPod(container('mesh', { '.': {}, 'f:name': {}, 'f:image': {} })))),
    ),
    manifest,
  );
  expect([spec.replicas, spec.template.metadata.annotations]).toEqual([7, { injected: 'by-webhook' }]);
  expect(spec.template.spec).toEqual({
    containers: [manifest.spec.template.spec.containers[0], { name: 'mesh', image: 'mesh' }],
    priorityClassName: 'by-webhook',
  });
});

test.for<[string, object | undefined, object]>([
  ['keeps the values if it gives none', undefined, { a: 'YQ==', b: 'Yg==' }],
  ['loses one that was given as text', { a: 'YQ==' }, { a: 'YQ==' }],
])("a manifest of Helm's Secret %s", ([, data, expected]) => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' } };
  const fields = { 'f:data': { 'f:a': {} }, 'f:stringData': { 'f:b': {} } };
  const live = managed({ ...secret, data: { a: 'YQ==', b: 'Yg==' } }, entry('helm', 'Apply', fields));
  expect((afterApplying({ ...secret, ...(data && { data }) }, live) as any).data).toEqual(expected);
});

const BOTH = { serviceAccountName: 'old', serviceAccount: 'old' };

test.for<[object, object, object]>([
  [{ serviceAccountName: 'old' }, {}, {}],
  [{ serviceAccount: 'old' }, {}, {}],
  [{ serviceAccountName: 'old' }, { serviceAccountName: '' }, { serviceAccountName: '' }],
  [{}, { serviceAccount: 'new' }, { serviceAccount: 'new' }],
  [{}, {}, BOTH],
])('an account that was applied as %j and is now %j', ([applied, wanted, expected]) => {
  const live = manifestOf('Deployment', { podSpec: BOTH });
  live.metadata.annotations = { [LAST_APPLIED]: JSON.stringify(manifestOf('Deployment', { podSpec: applied })) };
  const { spec } = rolled(live, manifestOf('Deployment', { podSpec: wanted })).spec.template;
  expect(spec).toEqual({ containers: spec.containers, ...expected });
});

test.for<[string, string, object, object]>([
  ['policy/v1', 'PodDisruptionBudget', { minAvailable: 1 }, { maxUnavailable: 1 }],
  ['v1', 'Service', { type: 'ClusterIP', clusterIP: '10.0.0.1' }, { type: 'ExternalName', externalName: 'a.example' }],
  [
    'v1',
    'Service',
    { type: 'NodePort', ports: [{ port: 80, nodePort: 30_080 }] },
    { type: 'ClusterIP', ports: [{ port: 80 }] },
  ],
  [
    'networking.k8s.io/v1',
    'Ingress',
    { defaultBackend: { resource: { name: 'a' } } },
    { defaultBackend: { service: { name: 'a' } } },
  ],
  [
    'apps/v1',
    'DaemonSet',
    { updateStrategy: { type: 'OnDelete' } },
    { updateStrategy: { rollingUpdate: { maxUnavailable: 2 } } },
  ],
])("%s %s: another writer's %j gives way to %j", ([apiVersion, kind, theirs, ours]) => {
  const object = (spec: object) => ({ apiVersion, kind, metadata: { name: 'web' }, spec });
  expect((afterApplying(object(ours), object(theirs)) as any).spec).toEqual(ours);
});
