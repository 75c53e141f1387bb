// Helm's Secrets of a release, read and written as Helm's own storage driver does.
import { gzipSync } from 'node:zlib';
import type { KubeApi } from '../../kubernetes/api.js';
import { invalidInput } from '../../model/findings.js';
import { omit, valueAt } from '../../model/json.js';
import type { ReleaseName } from '../../model/release.js';
import { type HelmRecord, isPending, withStatus } from '../../release/helm-record.js';
import type { History } from '../../release/history.js';
import { deleteSecret, readLedger, type Secret, unreadable, unzipped } from './store.js';

/** On a pending record that Rollward has written. Helm would copy a label to its later revisions. */
const PENDING_FOR = 'rollward/pending-for';
const OWN_LABELS = ['name', 'owner', 'status', 'version', 'createdAt', 'modifiedAt'];
const LARGEST_SECRET_BYTES = 1024 * 1024;
/** What the record may still gain: its status, its description and its times. */
const HEADROOM_BYTES = 1024;

const nameOf = (release: string, revision: number): string => `sh.helm.release.v1.${release}.v${revision}`;
const encode = (record: HelmRecord): string => gzipSync(JSON.stringify(record), { level: 9 }).toString('base64');

export async function readHistory(api: KubeApi, { name, namespace }: ReleaseName): Promise<History> {
  const [ledger, secrets] = await Promise.all([
    readLedger(api, { name, namespace }),
    api.listMetadata({ kind: 'Secret', namespace, labelSelector: `owner=helm,name=${name}` }),
  ]);
  const entries = secrets
    .map(({ labels = {}, annotations = {}, creationTimestamp: at = '' }) => {
      const status = labels.status ?? 'unknown';
      return {
        number: Number(labels.version),
        status,
        at,
        labels,
        isOurs: isPending(status) && PENDING_FOR in annotations,
      };
    })
    .filter(({ number }) => number > 0)
    .sort((a, b) => a.number - b.number);
  const ownPending = entries.filter(({ isOurs }) => isOurs).map(({ number }) => number);
  return { name, namespace, ledger, helm: entries.filter(({ isOurs }) => !isOurs), ownPending };
}

export function checkRecordSize(record: HelmRecord): void {
  const bytes = encode(record).length + HEADROOM_BYTES;
  if (bytes <= LARGEST_SECRET_BYTES) return;
  throw invalidInput(
    `Helm's record of this revision would be ${Math.ceil(bytes / 1024)} KiB, and a Secret holds 1024 KiB.`,
    'It has the whole chart and all that it renders. List large files in .helmignore, or split the chart.',
  );
}

export function findRecordSecret(
  api: KubeApi,
  { name, namespace }: ReleaseName,
  revision: number,
): Promise<Secret | undefined> {
  return api.get<Secret>('Secret', namespace, nameOf(name, revision));
}

export function recordIn({ data, metadata }: Secret): HelmRecord {
  const record = unzipped(Buffer.from(Buffer.from(data.release ?? '', 'base64').toString(), 'base64'));
  if (typeof valueAt(record, ['info', 'status']) !== 'string') throw unreadable(metadata.name);
  return record as HelmRecord;
}

export async function readRecord(
  api: KubeApi,
  release: ReleaseName,
  revision: number,
): Promise<HelmRecord | undefined> {
  const secret = await findRecordSecret(api, release, revision);
  return secret && recordIn(secret);
}

/** `labels` are those of the revision before, of which the user's own are kept. A conflict is tried again by Temporal. */
export async function writeRecord(
  api: KubeApi,
  record: HelmRecord,
  {
    live,
    labels = live?.metadata.labels,
    pendingFor,
  }: { live?: Secret; labels?: Record<string, string>; pendingFor?: string },
): Promise<void> {
  const { name, namespace, version, info } = record;
  const now = String(Math.floor(Date.now() / 1000));
  const times: Record<string, string> = live
    ? { createdAt: live.metadata.labels?.createdAt ?? now, modifiedAt: now }
    : { createdAt: now };
  const secret: Secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      ...live?.metadata,
      name: nameOf(name, version),
      namespace,
      labels: {
        ...omit(labels, ...OWN_LABELS),
        name,
        owner: 'helm',
        status: info.status,
        version: String(version),
        ...times,
      },
      annotations: {
        ...omit(live?.metadata.annotations, PENDING_FOR),
        ...(pendingFor && { [PENDING_FOR]: pendingFor }),
      },
    },
    type: 'helm.sh/release.v1',
    data: { release: Buffer.from(encode(record)).toString('base64') },
  };
  await (live ? api.replace(secret) : api.create(secret));
}

export async function setStatus(
  api: KubeApi,
  release: ReleaseName,
  revision: number,
  status: string,
  description?: string,
): Promise<void> {
  const live = await findRecordSecret(api, release, revision);
  if (live && live.metadata.labels?.status !== status)
    await writeRecord(api, withStatus(recordIn(live), status, description), { live });
}

export function deleteRecord(api: KubeApi, { name, namespace }: ReleaseName, revision: number): Promise<void> {
  return deleteSecret(api, namespace, nameOf(name, revision));
}
