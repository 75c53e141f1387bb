import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { generate } from 'selfsigned';
import { eventually } from './eventually.js';
import { manifestOf } from './workloads.js';
import type { World } from './world.js';

export const STAMP = 'example.com/stamp';
const HOOKS = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';

/** A real webhook, which gives the pod templates of a kind a random annotation: on every write, or when they change. */
export async function stampTemplates(world: World, kind: string, when: 'every write' | 'each change') {
  const extensions: any[] = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }];
  const { private: key, cert } = await generate([{ name: 'commonName', value: 'stamp' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions,
  });
  const server = createServer({ key, cert }, (request, response) => {
    void json(request).then(({ request: { uid, object, oldObject }, ...review }: any) => {
      const { template } = object.spec;
      const isDue = when === 'every write' || JSON.stringify(template) !== JSON.stringify(oldObject?.spec.template);
      const value = { ...template.metadata.annotations, [STAMP]: randomUUID() };
      const patch = isDue ? [{ op: 'add', path: '/spec/template/metadata/annotations', value }] : [];
      response.setHeader('content-type', 'application/json');
      response.end(
        JSON.stringify({
          ...review,
          response: { uid, allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(patch)) },
        }),
      );
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const webhook = {
    name: 'stamp.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, caBundle: btoa(cert) },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': world.namespace } },
    rules: [
      { apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources: [`${kind.toLowerCase()}s`] },
    ],
  };
  await world.api.call({
    method: 'POST',
    path: HOOKS,
    body: { metadata: { name: world.namespace }, webhooks: [webhook] },
  });
  world.atEnd(async () => {
    await world.api.call({ method: 'DELETE', path: `${HOOKS}/${world.namespace}` });
    server.closeAllConnections();
    server.close();
  });

  const probe = manifestOf(kind, { name: 'probe' });
  probe.metadata.namespace = world.namespace;
  await eventually(
    'the API server calls it',
    async () => (await world.api.create<any>(probe, { dryRun: true })).spec.template.metadata.annotations,
  );
}
