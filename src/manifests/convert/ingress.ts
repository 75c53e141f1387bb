import { formatPath, type Path } from '../../model/json.js';
import type { Draft } from './draft.js';

export function upgradeIngress(draft: Draft): void {
  const version = draft.object.apiVersion;
  draft.moveTo('networking.k8s.io/v1');
  const fallback = draft.get(['spec', 'backend']);
  if (fallback !== undefined) {
    draft.set(['spec', 'backend'], undefined);
    draft.set(['spec', 'defaultBackend'], fallback);
    draft.note('spec.backend becomes spec.defaultBackend');
    upgradeBackend(draft, ['spec', 'defaultBackend']);
  }
  for (const path of draft.items(['spec', 'rules']).flatMap((rule) => draft.items([...rule, 'http', 'paths']))) {
    draft.fill([...path, 'pathType'], 'ImplementationSpecific', version);
    upgradeBackend(draft, [...path, 'backend']);
  }
}

function upgradeBackend(draft: Draft, at: Path): void {
  const [name, port] = [draft.get([...at, 'serviceName']), draft.get([...at, 'servicePort'])];
  if (name === undefined || port === undefined) return;
  for (const field of ['serviceName', 'servicePort']) draft.set([...at, field], undefined);
  draft.set([...at, 'service'], { name, port: typeof port === 'number' ? { number: port } : { name: port } });
  draft.note(`serviceName and servicePort become ${formatPath([...at, 'service'])}`);
}
