import { formatPath, type Path } from '../../model/json.js';
import { LAST_APPLIED } from '../../model/kubernetes.js';
import type { Manifest } from '../../model/request.js';
import { withoutServerFields } from '../change.js';
import type { Draft } from './draft.js';
import { podTemplatePath } from './pod-template.js';

const ANNOTATIONS = [LAST_APPLIED, 'deployment.kubernetes.io/revision', 'deprecated.daemonset.template.generation'];

/** Leaves out what a server wrote into an export. Owners stay, since they say who may change the object. */
export function cleanExport(draft: Draft): void {
  const template = podTemplatePath(draft.object) ?? [];
  const { metadata: kept } = withoutServerFields(draft.object as unknown as Manifest);
  const fields = draft.keys(['metadata']).filter((field) => !Object.hasOwn(kept, field));
  const paths: Path[] = [
    ['status'],
    ...fields.map((field) => ['metadata', field]),
    ...ANNOTATIONS.map((name) => ['metadata', 'annotations', name]),
    ...(template.length > 0 ? [[...template, 'metadata', 'creationTimestamp']] : []),
  ];
  const present = paths.filter((path) => draft.keys(path.slice(0, -1)).includes(String(path.at(-1))));
  for (const path of present) draft.prune(path);
  if (present.length > 0) draft.note(`left out what the server writes: ${present.map(formatPath).join(', ')}`);

  const owners = ['metadata', 'ownerReferences'];
  if (draft.items(owners).length > 0) {
    const message = 'is kept, so a cluster that lacks that owner would delete the object';
    draft.warn('OtherWriter', owners, message, 'Remove it if the object is to stand alone.');
  }
}
