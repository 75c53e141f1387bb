// Which objects a run releases, and as which revision.
import type { KubeApi } from '../../kubernetes/api.js';
import { error, type Finding, problem, warning } from '../../model/findings.js';
import type { Source } from '../../model/release.js';
import { type Content, fingerprintOf, fingerprintOfRecord } from '../../release/content.js';
import { isPending, type Operation } from '../../release/helm-record.js';
import {
  candidatesFor,
  type History,
  isHalfWay,
  judgePending,
  lastGood,
  latestOfHelm,
  type Revision,
  revisionsOf,
} from '../../release/history.js';
import { readRecord } from './helm-store.js';

export async function fingerprintOfRevision(
  api: KubeApi,
  { ledger }: History,
  { source, number }: Revision,
): Promise<string | undefined> {
  if (source.content) return ledger?.revisions.find((revision) => revision.number === number)?.fingerprint;
  const record = await readRecord(api, source, number);
  return record && fingerprintOfRecord(record);
}

/** A rollback of Helm's may mark a failed revision as superseded. Only its description still tells. */
async function hadFailed(api: KubeApi, { source, number }: Revision): Promise<boolean> {
  const record = source.content ? undefined : await readRecord(api, source, number);
  return /^(\w+ "[^"]*" failed|Failed):/.test(record?.info.description ?? '');
}

/** With 0, the newest revision that succeeded and differs from what is serving. */
export async function revisionToRestore(api: KubeApi, history: History, toRevision: number): Promise<Revision> {
  const serving = toRevision === 0 && !isHalfWay(history) ? lastGood(history) : undefined;
  const current = serving && (await fingerprintOfRevision(api, history, serving));
  for (const candidate of candidatesFor(history, toRevision)) {
    if (toRevision === 0 && (await hadFailed(api, candidate))) continue;
    if (!serving || (await fingerprintOfRevision(api, history, candidate)) !== current) return candidate;
  }
  const { name, namespace } = history;
  throw revisionsOf(history).length === 0
    ? problem(
        'NoEarlierVersion',
        `There is no release ${name} in namespace ${namespace}.`,
        'Check its name, -n and --cluster.',
      )
    : problem(
        'NoEarlierVersion',
        `Release ${name} has no earlier revision that succeeded and differs from what is serving.`,
        'Deploy what you want.',
      );
}

/** What takes back the revision that a pipeline's stage made. For a first revision, that is no object at all. */
export function sourceBeforeStage(history: History, key: string): { source: Source; number?: number } {
  const { name, namespace, ledger } = history;
  if (ledger?.staged?.key !== key || ledger.staged.number !== lastGood(history)?.number)
    throw problem(
      'OtherWriter',
      `Release ${name} has been deployed again since this stage, and that is not undone.`,
      'Decide which revision it should have.',
    );
  const { previous } = ledger.staged;
  return previous === null ? { source: { name, namespace } } : (candidatesFor(history, previous)[0] as Revision);
}

/** Like Helm, this upgrades whatever has a record, even one of a failure. */
export function operationFor(history: History, { chart }: Content): Operation {
  const isNew = chart ? [undefined, 'uninstalled'].includes(history.helm.at(-1)?.status) : !lastGood(history);
  return isNew ? 'install' : 'upgrade';
}

export async function isNews(api: KubeApi, history: History, content: Content): Promise<boolean> {
  const serving = isHalfWay(history) ? undefined : lastGood(history);
  return (
    !serving ||
    history.ledger?.open !== undefined ||
    (await fingerprintOfRevision(api, history, serving)) !== fingerprintOf(content)
  );
}

/** What stands in the way on Helm's side. */
export async function checkHelm(
  api: KubeApi,
  history: History,
  { chart }: Content,
  force: boolean,
): Promise<Finding[]> {
  const latest = history.helm.at(-1);
  const findings: Finding[] = [];
  if (chart?.after !== undefined && chart.after !== latestOfHelm(history)) {
    const message = `The chart was rendered to follow revision ${chart.after}, and the latest is now ${latestOfHelm(history)}.`;
    findings.push(error('StaleRender', message, 'Deploy it again, so that it is rendered for the release as it is.'));
  }
  if (latest && isPending(latest.status)) {
    const began = (await readRecord(api, history, latest.number))?.info.last_deployed;
    const changed = Number(latest.labels.modifiedAt ?? latest.labels.createdAt) * 1000;
    // An uninstall changes the record of an old deploy.
    const times =
      latest.status === 'uninstalling' ? [changed] : [Date.parse(began ?? ''), changed, Date.parse(latest.at)];
    findings.push(
      ...judgePending(latest, Math.min(Date.now(), ...times.filter((time) => time > 0)), Date.now(), force),
    );
  }
  if (!chart && lastGood(history)?.source.helmRevision !== undefined) {
    const message = `Release ${history.name} is a chart's. Helm's record will not have these objects, so its rollback and uninstall would miss them.`;
    findings.push(warning('OtherWriter', message, 'Use --chart to keep Helm working.'));
  }
  return findings;
}
