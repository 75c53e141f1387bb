import { invalidInput } from '../../model/findings.js';
import { type Controller, HASH_LABEL, type PodTemplate } from '../../model/kubernetes.js';

/** The labels by which a Deployment, a DeploymentConfig and a bare controller tell their versions apart. */
export const VERSION_LABELS = ['pod-template-hash', 'deployment', HASH_LABEL];

/** A label whose value differs between the old version and the new. `asker` is the setting that needs one. */
export function tellApart(asker: string, stable: Controller, fresh: PodTemplate): { label: string; old: string } {
  const [before = {}, after = {}] = [stable.spec.template.metadata?.labels, fresh.metadata?.labels];
  for (const label of [...VERSION_LABELS, ...Object.keys(before)]) {
    const old = before[label];
    if (old !== undefined && (after[label] ?? old) !== old) return { label, old };
  }
  throw invalidInput(
    `${asker}: the pods of ${stable.metadata.name} have no label whose value differs in the new version, so no Service could select them alone.`,
    'Roll it once with strategy rolling, which adds one.',
  );
}
