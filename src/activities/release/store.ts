// Rollward's own Secrets of a release: the objects of each revision, and the ledger.
import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { pathOf } from '../../kubernetes/resources.js';
import { type Problem, problem } from '../../model/findings.js';
import { parseJson, valueAt } from '../../model/json.js';
import type { KubeObject } from '../../model/kubernetes.js';
import type { ContentRef, ReleaseName } from '../../model/release.js';
import { type Content, saltedDigest } from '../../release/content.js';
import type { Ledger } from '../../release/history.js';

export interface Secret extends KubeObject {
  type: string;
  immutable?: boolean;
  data: Record<string, string | undefined>;
}

const CONTENT_TYPE = 'rollward/release-content-v1';
const LEDGER_TYPE = 'rollward/release-v1';
const LABEL = 'rollward/release';
const PART_BYTES = 900_000;
/** Content that no revision has is that of a run which has not begun, or never will. A run may wait long for its lock. */
const ORPHAN_AGE_MS = 7 * 86_400_000;

const contentName = (id: string, part: number): string => `rollward-content-${id}-${part}`;
const ledgerName = (name: string): string => `rollward-release-${name}`;

function secretFor({ name, namespace }: ReleaseName, own: string, type: string, bytes: Buffer): Secret {
  const labels = { 'app.kubernetes.io/managed-by': 'rollward', [LABEL]: name };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: own, namespace, labels },
    type,
    data: { gzip: bytes.toString('base64') },
  };
}

const bytesOf = (secret: Secret): Buffer => Buffer.from(secret.data.gzip ?? '', 'base64');

export function unzipped(bytes: Buffer): unknown {
  try {
    return parseJson(gunzipSync(bytes, { maxOutputLength: 2 ** 28 }).toString());
  } catch {
    return undefined;
  }
}

export function unreadable(name: string): Problem {
  return problem(
    'NoEarlierVersion',
    `Secret ${name} is not one that this version of Rollward can read.`,
    'If a later version wrote it, use that. Otherwise delete it.',
  );
}

export async function deleteSecret(api: KubeApi, namespace: string, name: string): Promise<void> {
  await unless([404], api.call({ method: 'DELETE', path: pathOf('Secret', namespace, name) }));
}

export function newSalt(): string {
  return randomBytes(16).toString('hex');
}

export async function storeContent(api: KubeApi, release: ReleaseName, content: Content): Promise<ContentRef> {
  const bytes = gzipSync(JSON.stringify(content));
  const ref = {
    id: randomBytes(6).toString('hex'),
    parts: Math.ceil(bytes.length / PART_BYTES),
    digest: saltedDigest(content),
  };
  try {
    for (let part = 0; part < ref.parts; part++) {
      const slice = bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
      await unless(
        [409],
        api.create({ ...secretFor(release, contentName(ref.id, part), CONTENT_TYPE, slice), immutable: true }),
      );
    }
  } catch (thrown) {
    await deleteContent(api, release, ref).catch(() => undefined);
    throw thrown;
  }
  return ref;
}

/** Gives nothing if a part of it is not there. */
export async function readContent(
  api: KubeApi,
  { name, namespace }: ReleaseName,
  ref: ContentRef,
): Promise<Content | undefined> {
  const parts: Buffer[] = [];
  for (let part = 0; part < ref.parts; part++) {
    const secret = await api.get<Secret>('Secret', namespace, contentName(ref.id, part));
    if (secret?.metadata.labels?.[LABEL] !== name) return undefined;
    parts.push(bytesOf(secret));
  }
  const content = unzipped(Buffer.concat(parts));
  if (valueAt(content, ['version']) === 1 && saltedDigest(content as Content) === ref.digest) return content as Content;
  throw unreadable(contentName(ref.id, 0));
}

export async function deleteContent(
  api: KubeApi,
  { namespace }: ReleaseName,
  { id, parts }: ContentRef,
): Promise<void> {
  for (let part = 0; part < parts; part++) await deleteSecret(api, namespace, contentName(id, part));
}

export function contentIn(ledger: Ledger | undefined): ContentRef[] {
  return [...(ledger?.revisions ?? []), ledger?.open?.source].flatMap((each) => each?.content ?? []);
}

export async function deleteOrphans(api: KubeApi, { name, namespace }: ReleaseName, kept: ContentRef[]): Promise<void> {
  for (const secret of await api.listMetadata({ kind: 'Secret', namespace, labelSelector: `${LABEL}=${name}` })) {
    const [, id] = /^rollward-content-(\w+)-\d+$/.exec(secret.name) ?? [];
    const isOld = Date.now() - Date.parse(secret.creationTimestamp ?? '') > ORPHAN_AGE_MS;
    if (id && isOld && !kept.some((ref) => ref.id === id)) await deleteSecret(api, namespace, secret.name);
  }
}

export function ledgerIn(secret: Secret | undefined): Ledger | undefined {
  const ledger = secret && unzipped(bytesOf(secret));
  if (secret && (secret.type !== LEDGER_TYPE || valueAt(ledger, ['version']) !== 1))
    throw unreadable(secret.metadata.name);
  return ledger as Ledger | undefined;
}

export async function readLedger(api: KubeApi, { name, namespace }: ReleaseName): Promise<Ledger | undefined> {
  return ledgerIn(await api.get<Secret>('Secret', namespace, ledgerName(name)));
}

/** Repeats `change` until its answer is written over what it saw. An answer of nothing deletes the ledger. */
export async function amendLedger(
  api: KubeApi,
  release: ReleaseName,
  change: (found: Ledger | undefined) => Ledger | undefined,
): Promise<Ledger | undefined> {
  for (;;) {
    const live = await api.get<Secret>('Secret', release.namespace, ledgerName(release.name));
    const found = ledgerIn(live);
    const ledger = change(found);
    if (ledger === found) return ledger;
    const secret = secretFor(release, ledgerName(release.name), LEDGER_TYPE, gzipSync(JSON.stringify(ledger ?? {})));
    const write: Promise<unknown> = !live
      ? api.create(secret)
      : ledger
        ? api.replace({ ...secret, metadata: live.metadata })
        : api.delete(live);
    if (
      await unless(
        [409],
        write.then(() => true),
      )
    )
      return ledger;
  }
}
