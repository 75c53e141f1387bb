import { gunzipSync, gzipSync } from 'node:zlib';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import type { Permissions } from '../../kubernetes/cluster-check.js';
import { problem } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import type { SnapshotRef } from '../../model/pipeline.js';

/**
 * What a stage replaced is kept in the cluster, because it may hold secrets. For that reason it is a Secret, too: one
 * for each object or batch, numbered from 0, so that reading them needs no right to list Secrets.
 */
export const SNAPSHOT_PERMISSIONS: Permissions = { Secret: ['get', 'create', 'delete'] };

interface Secret extends KubeObject {
  type: string;
  immutable: boolean;
  data: { memory: string };
}

const TYPE = 'rollward/undo-v1';

function nameOf({ key }: SnapshotRef, index: number): string {
  return `rollward-undo-${key}-${index}`;
}

/** A snapshot is never overwritten, so a repeated attempt cannot save its own change as what was there before. */
export async function saveSnapshot(api: KubeApi, ref: SnapshotRef, index: number, snapshot: object): Promise<boolean> {
  const secret: Secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      name: nameOf(ref, index),
      namespace: ref.namespace,
      labels: { 'app.kubernetes.io/managed-by': 'rollward' },
    },
    type: TYPE,
    immutable: true,
    data: { memory: gzipSync(JSON.stringify(snapshot)).toString('base64') },
  };
  return (await unless([409], api.create(secret))) !== undefined;
}

export async function readSnapshot<Snapshot>(
  api: KubeApi,
  ref: SnapshotRef,
  index: number,
): Promise<Snapshot | undefined> {
  const secret = await api.get<Secret>('Secret', ref.namespace, nameOf(ref, index));
  if (!secret) return undefined;
  if (secret.type === TYPE)
    return JSON.parse(gunzipSync(Buffer.from(secret.data.memory, 'base64')).toString()) as Snapshot;
  throw problem(
    'NoEarlierVersion',
    `Secret ${secret.metadata.name} is not one that this version of Rollward can read.`,
    'Use the version that wrote it.',
  );
}

/** From the last to the first, so that an interrupted attempt leaves no gap to stop at. */
export async function deleteSnapshots(api: KubeApi, ref: SnapshotRef): Promise<void> {
  const secrets: KubeObject[] = [];
  const next = (): Promise<KubeObject | undefined> => api.get('Secret', ref.namespace, nameOf(ref, secrets.length));
  for (let secret = await next(); secret; secret = await next()) secrets.push(secret);
  for (const secret of secrets.reverse()) await api.delete(secret);
}
