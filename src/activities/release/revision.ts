// The records of a revision: written before its first change, and settled after its last.
import pLimit from 'p-limit';
import type { KubeApi } from '../../kubernetes/api.js';
import { discover, readLive } from '../../kubernetes/discovery.js';
import { returnFields } from '../../kubernetes/field-ownership.js';
import { OUR_MANAGER } from '../../manifests/ownership/authors.js';
import { withFieldsGivenTo } from '../../manifests/ownership/loan.js';
import { asWarning, type Finding, warning } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { identityOf, labelOfObject } from '../../model/object-kinds.js';
import { type ObjectRef, type ReleaseName, type Source, stubOf } from '../../model/release.js';
import type { WorkflowRef } from '../../model/workflow-contract.js';
import { fingerprintOf } from '../../release/content.js';
import { asPending, isPending, type Operation, withStatus } from '../../release/helm-record.js';
import {
  type History,
  isHalfWay,
  KEPT_REVISIONS,
  type Ledger,
  lastGood,
  latestOfHelm,
  type OpenRevision,
  stampOf,
} from '../../release/history.js';
import { afterClosing, type Ending } from '../../release/closing.js';
import { faultsOf } from '../apply/preview.js';
import type { Context } from '../shared/context.js';
import { deleteRecord, findRecordSecret, readHistory, readRecord, setStatus, writeRecord } from './helm-store.js';
import { distinct, membersOf, readInventory, refsOf } from './inventory.js';
import { findSource, loadSource } from './source.js';
import { findStalePods } from './stale-pods.js';
import { amendLedger, contentIn, deleteContent, deleteOrphans, newSalt, readLedger } from './store.js';

/** What a plan says of its revision. */
export interface PlannedRevision {
  source: Source;
  number: number;
  operation: Operation;
  /** The history that the plan was made for. */
  stamp: string;
  /** The workloads that read configuration which is about to change. */
  stale: string[];
  pace: Ledger['pace'];
}

/** The run has the release's lock. If another run has made a revision since the plan, nothing is written. */
export async function openRevision(
  { api }: Context,
  { revision, workflow }: { revision: PlannedRevision; workflow: WorkflowRef },
): Promise<{ opened: boolean }> {
  const { source, number, operation } = revision;
  const [history, content] = await Promise.all([readHistory(api, source), loadSource(api, source)]);
  const earlier = history.ledger?.open;
  if (earlier?.workflow.firstRunId === workflow.firstRunId) return { opened: true };
  if (stampOf(history) !== revision.stamp) return { opened: false };

  const at = new Date().toISOString();
  const abandoned = [
    ...history.helm.filter(({ status }) => isPending(status)).map((entry) => entry.number),
    ...history.ownPending,
  ];
  const isReused = content.chart !== undefined && history.ownPending.includes(number);
  for (const other of abandoned.filter((each) => !isReused || each !== number))
    await setStatus(api, source, other, 'failed', 'Abandoned while it was pending');
  if (content.chart) {
    const live = isReused ? await findRecordSecret(api, source, number) : undefined;
    const record = asPending(content.chart.record, number, operation, at);
    await writeRecord(api, record, { live, labels: history.helm.at(-1)?.labels, pendingFor: workflow.workflowId });
  }

  const [objects, inventory] = await Promise.all([refsOf(api, membersOf(content)), readInventory(api, history)]);
  const inherits = earlier?.heir === workflow.firstRunId;
  const ledger = await amendLedger(
    api,
    source,
    (found = { version: 1, salt: content.salt || newSalt(), inventory: [], revisions: [] }) =>
      found.open?.workflow.firstRunId === workflow.firstRunId
        ? found
        : {
            ...found,
            inventory: distinct([...inventory, ...objects]),
            stale: [...new Set([...(found.stale ?? []), ...revision.stale])],
            pace: revision.pace ?? found.pace,
            open: {
              number,
              after: latestOfHelm(history),
              workflow,
              source,
              isChart: content.chart !== undefined,
              fingerprint: fingerprintOf(content),
              objects,
              beganHalfWay: inherits ? earlier.beganHalfWay : isHalfWay(history),
              wasStale: inherits ? earlier.wasStale : (found.stale ?? []),
              at,
            },
          },
  );
  await deleteUnused(api, source, history.ledger, ledger);
  return { opened: true };
}

export interface CloseTask extends Ending {
  release: ReleaseName;
  workflow: WorkflowRef;
  /** The workloads whose stages never started, as `NAMESPACE/kind/name`. */
  unrolled?: string[];
}

export async function closeRevision(
  { api }: Context,
  { release, workflow, unrolled = [], ...ending }: CloseTask,
): Promise<{ findings: Finding[] }> {
  const history = await readHistory(api, release);
  const open = history.ledger?.open;
  if (open?.workflow.firstRunId !== workflow.firstRunId) return { findings: [] };
  const findings: Finding[] = [];
  if (ending.status === 'rolled-back' && open.beganHalfWay) {
    const message = 'An earlier run had left the release half way, and it is back there.';
    findings.push(
      warning(
        'NotUndone',
        message,
        `Deploy again, or run: rollward undo release/${release.name} -n ${release.namespace}`,
      ),
    );
  }
  if (ending.status === 'rolled-back' && unrolled.length > 0) {
    const readers = ((await findSource(api, open.source))?.objects ?? []).filter(
      (object) =>
        history.ledger?.stale?.includes(identityOf(object)) &&
        unrolled.includes(`${object.metadata.namespace ?? ''}/${labelOfObject(object)}`),
    );
    const found = await findStalePods(api, readers, open.at);
    ending.stale = found.stale;
    findings.push(...found.findings);
  }
  if (open.isChart && ending.status !== 'superseded')
    findings.push(...(await giveToHelm(api, history, open)), ...(await settleRecords(api, history, open, ending)));
  const ledger = await amendLedger(api, release, (found) =>
    found?.open?.workflow.firstRunId === workflow.firstRunId ? afterClosing(found, found.open, ending) : found,
  );
  await deleteUnused(api, release, history.ledger, ledger);
  await deleteOrphans(api, release, contentIn(ledger));
  return { findings };
}

async function deleteUnused(
  api: KubeApi,
  release: ReleaseName,
  before: Ledger | undefined,
  after: Ledger | undefined,
): Promise<void> {
  const kept = new Set(contentIn(after).map(({ id }) => id));
  for (const content of contentIn(before)) if (!kept.has(content.id)) await deleteContent(api, release, content);
}

/** For a run that opens no revision. Whoever starts a run names its content, so a revision's is never deleted. */
export async function discardContent({ api }: Pick<Context, 'api'>, { source }: { source: Source }): Promise<object> {
  const kept = contentIn(await readLedger(api, source));
  if (source.content && !kept.some(({ id }) => id === source.content?.id))
    await deleteContent(api, source, source.content);
  return {};
}

/** Leaves the records that `helm upgrade --atomic` would. Each write may be repeated. */
async function settleRecords(
  api: KubeApi,
  history: History,
  open: OpenRevision,
  { status, cause = '' }: Ending,
): Promise<Finding[]> {
  const { number } = open;
  const earlier = { ...history, helm: history.helm.filter((entry) => entry.number < number) };
  const back = status === 'rolled-back' && !open.beganHalfWay ? lastGood(earlier)?.source.helmRevision : undefined;
  const restored = back === undefined ? undefined : await readRecord(api, history, back);
  const description = `Rollback to ${back ?? ''}`;
  const isOvertaken =
    latestOfHelm(history) > number &&
    (await readRecord(api, history, latestOfHelm(history)))?.info.description !== description;
  if (isOvertaken) {
    await setStatus(api, history, number, 'failed', 'Helm made a later revision meanwhile');
    const message = `Helm made revision ${latestOfHelm(history)} while this one was under way, so the release may have parts of both.`;
    return [warning('OtherWriter', message, 'Deploy the one that you want.')];
  }
  // A first install that has been taken back leaves no release, so that the next is an install again.
  if (status === 'rolled-back' && !open.beganHalfWay && !restored)
    return deleteRecord(api, history, number).then(() => []);

  if (restored && latestOfHelm(history) <= number) {
    const record = withStatus(
      asPending(restored, number + 1, 'rollback', new Date().toISOString()),
      'deployed',
      description,
    );
    await writeRecord(api, record, { labels: earlier.helm.at(-1)?.labels });
  }
  if (status === 'succeeded') await setStatus(api, history, number, 'deployed');
  else await setStatus(api, history, number, 'failed', `Failed: ${cause}`.slice(0, 300));
  if (status !== 'succeeded' && !restored) return [];
  for (const entry of earlier.helm)
    if (entry.status === 'deployed') await setStatus(api, history, entry.number, 'superseded');
  for (const entry of earlier.helm.slice(0, (restored ? 2 : 1) - KEPT_REVISIONS))
    await deleteRecord(api, history, entry.number);
  return [];
}

/** Helm 4 applies on the server, and would meet a conflict on each field of an object that Rollward has created. */
async function giveToHelm(api: KubeApi, history: History, open: OpenRevision): Promise<Finding[]> {
  const record = await readRecord(api, history, open.number);
  const heir = { manager: 'helm', operation: record?.apply_method === 'ssa' ? 'Apply' : 'Update' };
  const isOurs = ({ metadata }: KubeObject): boolean =>
    (metadata.managedFields ?? []).some(({ manager, subresource }) => manager === OUR_MANAGER && !subresource);
  const give = async (ref: ObjectRef): Promise<Finding[]> => {
    const resource = await discover(api, stubOf(ref));
    const live = resource && (await readLive(api, resource, stubOf(ref)));
    if (resource) await returnFields(api.serving(resource), live, isOurs, (object) => withFieldsGivenTo(object, heir));
    return [];
  };
  const faults = await pLimit(8).map(open.objects, (ref) =>
    give(ref).catch((thrown: unknown) => faultsOf(stubOf(ref), thrown)),
  );
  return faults.flat().slice(0, 10).map(asWarning);
}
