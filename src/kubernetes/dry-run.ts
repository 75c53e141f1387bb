import { droppedFields } from '../manifests/dropped-fields.js';
import { error, Problem } from '../model/findings.js';
import { omit } from '../model/json.js';
import type { KubeObject } from '../model/kubernetes.js';
import type { KubeApi } from './api.js';
import { ApiError, unless } from './api-error.js';
import type { Kind } from './resources.js';

/**
 * The object as the server would store it, with its defaults. A fault in it is found here, before any change.
 *
 * From 1.25 a server names the fields that it does not know, even empty ones. An older server, a feature gate or a
 * webhook drops a field without a word, which only a comparison finds. The answer must contain all of `given`.
 */
export async function dryRun<T extends KubeObject>(
  api: KubeApi,
  object: T,
  { force = false, given = object } = {},
): Promise<T> {
  if (force)
    return send(api, object, false).catch((thrown: unknown) => {
      // Someone who may only read can still plan, without the server's defaults.
      if (thrown instanceof ApiError && thrown.toFinding().code === 'Forbidden') return object;
      throw thrown;
    });
  const returned = await send(api, object, true).catch((thrown: unknown) => {
    const unknown = thrown instanceof ApiError ? [...thrown.message.matchAll(/unknown field "([^"]+)"/g)] : [];
    const paths = unknown.map(([, path = '']) => path);
    throw paths.length > 0 ? fieldsDropped(paths, 'does not know it') : thrown;
  });
  const dropped = droppedFields({ ...given, metadata: omit(given.metadata, 'managedFields') }, returned);
  if (dropped.length > 0) throw fieldsDropped(dropped, 'would drop it without a word');
  return returned;
}

async function send<T extends KubeObject>(api: KubeApi, object: T, strict: boolean): Promise<T> {
  if (!object.metadata.uid) return api.create(object, { dryRun: true, strict });
  // A controller may have written the status since the object was read, and that changes nothing here.
  for (let { resourceVersion } = object.metadata; ; ) {
    const { kind, metadata } = object;
    const latest = { ...object, metadata: { ...metadata, resourceVersion } };
    const returned = await unless([409], api.replace(latest, { dryRun: true, strict }));
    if (returned) return returned;
    const live = await api.get(kind as Kind, metadata.namespace, metadata.name);
    if (!live || live.metadata.uid !== metadata.uid)
      throw new ApiError(409, `${metadata.name} was replaced meanwhile.`);
    ({ resourceVersion } = live.metadata);
  }
}

function fieldsDropped(paths: string[], why: string): Problem {
  const remedy = 'Check its spelling and its place, and that this version of Kubernetes has it and has it turned on.';
  return new Problem(
    ...paths.slice(0, 20).map((path) => error('FieldDropped', `${path}: the API server ${why}.`, remedy)),
  );
}
