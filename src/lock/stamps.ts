import { templateDigest } from '../manifests/change.js';
import { valueAt } from '../model/json.js';
import type { KubeObject, PodTemplate, Workload } from '../model/kubernetes.js';

export const TOKEN_ANNOTATION = 'rollward/fence';

/** A write of ours whose pod template a webhook has changed. What the server stored is as much ours as what was sent. */
export interface Restamp {
  stored: Workload;
  /** The versions that it stands for. */
  from: string[];
  to: string;
  /** The write was to bring another version in. Otherwise it left the template alone, and was stamped all the same. */
  replaced: boolean;
}

export function versionIn(object: KubeObject): string | undefined {
  const template = valueAt(object, ['spec', 'template']) as PodTemplate | undefined;
  return template && templateDigest(template);
}

/** The part of a token that says which version a write brings in, in case its sender never hears the answer. */
export function noteOfVersion({ metadata }: KubeObject, version: string): string {
  return `/${version}:${(metadata.generation ?? 0) + 1}`;
}

/** The version that a write of ours brought in, if nobody has changed the spec since. */
export function notedVersion({ metadata }: KubeObject): string | undefined {
  const [, version, generation] = /\/(\w+):(\d+)$/.exec(metadata.annotations?.[TOKEN_ANNOTATION] ?? '') ?? [];
  return Number(generation) === metadata.generation ? version : undefined;
}

/** `meant` is the version that the write brings in, if it does. */
export function restampOf(sent: KubeObject, stored: KubeObject, meant?: string): Restamp | undefined {
  const to = versionIn(stored);
  const noted = notedVersion(sent);
  const from = (meant ? [meant] : [noted, versionIn(sent)]).flatMap((version) =>
    version === undefined || version === to ? [] : version,
  );
  if (to === undefined || from.length === 0) return undefined;
  return { stored: stored as Workload, from, to, replaced: from.includes(meant ?? noted ?? '') };
}
