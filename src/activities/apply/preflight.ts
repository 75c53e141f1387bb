import pLimit from 'p-limit';
import type { KubeApi } from '../../kubernetes/api.js';
import { hasStatus, unless } from '../../kubernetes/api-error.js';
import { checkVersion, missingPermissions, missingVerbs, reachCluster } from '../../kubernetes/cluster-check.js';
import { discover, readLive, type Served, scoped } from '../../kubernetes/discovery.js';
import { afterApplying, isSameObject } from '../../manifests/apply-merge.js';
import type { ApplyRequest } from '../../manifests/apply-request.js';
import { checkHelmSecret } from '../../manifests/helm-secrets.js';
import {
  type Finding,
  findingsOf,
  info,
  invalidInput,
  overrule,
  Problem,
  problem,
  warning,
} from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import { annotate, type KubeObject } from '../../model/kubernetes.js';
import { apiGroupOf, holdsData, identityOf, isA, labelOfObject } from '../../model/object-kinds.js';
import { count } from '../../model/wording.js';
import { endOf, type Job, jobIsBusy } from '../../planning/jobs.js';
import { SNAPSHOT_PERMISSIONS } from '../shared/undo-snapshot.js';
import { faultsOf, preview } from './preview.js';

export interface ApplyPreflight {
  findings: Finding[];
  message: string;
  /** The places in `request.objects` of those that would be written. */
  changing: number[];
}

interface Setting {
  api: KubeApi;
  /** What earlier stages will have applied. */
  earlier: KubeObject[];
  /** `earlier`, and this stage's own objects. */
  coming: KubeObject[];
  namespaces: string[] | undefined;
  helmSecrets: ApplyRequest['helmSecrets'];
}

interface ObjectPreflight {
  changes: boolean;
  findings: Finding[];
}

const AT_ONCE = 8;

/** What applying would do, and what would go wrong. It changes nothing. `namespaces` are the worker's, if it is limited. */
export async function preflightApply(
  api: KubeApi,
  request: ApplyRequest,
  earlier: KubeObject[],
  namespaces?: string[],
): Promise<ApplyPreflight> {
  const { objects, helmSecrets } = request;
  const setting = { api, earlier, coming: [...earlier, ...objects], namespaces, helmSecrets };
  try {
    checkVersion(await reachCluster(api));
    await checkStageNamespace(setting, request.namespace);
  } catch (thrown) {
    return { findings: findingsOf(thrown), message: 'Nothing can be applied.', changing: [] };
  }
  const results = await pLimit(AT_ONCE).map(
    objects,
    (object): Promise<ObjectPreflight> =>
      preflightObject(setting, object).catch((thrown: unknown) => ({
        changes: true,
        findings: faultsOf(object, thrown),
      })),
  );
  const changing = results.flatMap(({ changes }, index) => (changes ? [index] : []));
  const message = `Would change ${changing.length} of ${count(objects.length, 'object')}.`;
  return { findings: results.flatMap(({ findings }) => findings), message, changing };
}

/** The stage's own namespace has to take its undo snapshots. */
async function checkStageNamespace(setting: Setting, namespace: string): Promise<void> {
  checkReach(setting, namespace);
  const { api } = setting;
  const missing = await missingPermissions(api, namespace, SNAPSHOT_PERMISSIONS);
  if (missing.length > 0) throw forbidden(missing, namespace);
  if (willCreateNamespace(setting, namespace)) return;
  // An account that is confined to one namespace may not read it, and its rights there show that it exists.
  const found = await unless([403], api.get('Namespace', undefined, namespace).then(Boolean));
  if (found === false)
    throw invalidInput(`Namespace ${namespace} does not exist.`, 'Create it, or add it to the manifests.');
}

function willCreateNamespace({ coming }: Setting, name: string | undefined): boolean {
  return coming.some((other) => isA(other, 'Namespace') && other.metadata.name === name);
}

function checkReach({ namespaces }: Setting, namespace: string | undefined): void {
  if (!namespaces || (namespace && namespaces.includes(namespace))) return;
  const where = namespace ? `in ${namespace}` : 'on the whole cluster';
  throw problem(
    'Forbidden',
    `The worker may act only in ${namespaces.join(', ')}, and not ${where}.`,
    "Change the worker's --namespaces.",
  );
}

function forbidden(missing: string[], namespace: string | undefined): Problem {
  const message = `Rollward's Kubernetes account may not ${missing.join(', ')}${namespace ? ` in namespace ${namespace}` : ''}.`;
  return problem(
    'Forbidden',
    message,
    'Grant that with a role and a binding; docs/reference/pipelines.md lists what a stage needs.',
  );
}

async function preflightObject(setting: Setting, given: KubeObject): Promise<ObjectPreflight> {
  const { api, earlier, coming } = setting;
  const served = await discover(api, given);
  const promised = coming.map((other) => definedBy(other, given)).findLast(Boolean);
  const resource = served ?? promised;
  if (!resource)
    throw invalidInput(
      `the cluster does not serve ${given.apiVersion} ${given.kind}.`,
      'Check the spelling, or apply its CustomResourceDefinition first.',
    );
  const object = scoped(given, resource);
  checkReach(setting, isA(object, 'Namespace') ? object.metadata.name : object.metadata.namespace);
  const live = served && (await readLive(api, resource, object));
  if (live?.metadata.deletionTimestamp) throw problem('Busy', 'it is being deleted.', 'Try again when it has gone.');
  const touchedEarlier = earlier.some((other) => identityOf(scoped(other, resource)) === identityOf(object));
  const isJob = isA(object, 'Job');
  if (isJob && live && !endOf(live)) return { changes: true, findings: [jobIsBusy(live)] };
  if (!isJob && live && !touchedEarlier && isSameObject(afterApplying(object, live), live))
    return { changes: false, findings: [] };

  await checkRights(api, resource, object, live);
  if (!served) return unchecked(object, 'its kind');
  try {
    // A conflict means that a Job passed every check, and only its name is taken, by the one that it replaces.
    const seen = await unless(isJob ? [409] : [], preview(api, resource, object, isJob ? undefined : live));
    const changes = isJob || touchedEarlier || !live || !seen || !isSameObject(seen.stored, live);
    const helms = setting.helmSecrets && live && seen ? checkHelmSecret(live, seen.stored) : [];
    const objections = setting.helmSecrets === 'warn' ? overrule(helms) : helms;
    return { changes, findings: changes ? [...objections, ...cautions(object, live)] : [] };
  } catch (thrown) {
    if (hasStatus(thrown, 404) && awaitsAnother(setting, thrown as Error))
      return unchecked(object, 'what it depends on');
    // Its definition is about to change, and today's may not know its fields.
    if (promised && (await isRedefined(setting, given))) return unchecked(object, 'the new definition of its kind');
    throw thrown;
  }
}

/** The objects as the server will know them: without a namespace, where their kind has none. */
export async function placed(api: KubeApi, objects: KubeObject[], earlier: KubeObject[] = []): Promise<KubeObject[]> {
  const definitions = [...earlier, ...objects].filter((other) => isA(other, 'CustomResourceDefinition'));
  const found: KubeObject[] = [];
  for (const object of objects) {
    const resource =
      (await discover(api, object)) ?? definitions.map((other) => definedBy(other, object)).findLast(Boolean);
    found.push(resource ? scoped(object, resource) : object);
  }
  return found;
}

function awaitsAnother({ coming }: Setting, { message }: Error): boolean {
  return coming.some(
    (other) => isA(other, 'Namespace', 'Role', 'ClusterRole') && message.includes(`"${other.metadata.name}" not found`),
  );
}

async function isRedefined({ api, coming }: Setting, object: KubeObject): Promise<boolean> {
  const definition = coming.findLast((other) => definedBy(other, object));
  const resource = definition && (await discover(api, definition));
  if (!definition || !resource) return false;
  const manifest = scoped(definition, resource);
  const live = await readLive(api, resource, manifest);
  return !live || !isSameObject((await preview(api, resource, manifest, live)).stored, live);
}

function unchecked(object: KubeObject, lacking: string): ObjectPreflight {
  const message = `${labelOfObject(object)} gets its dry run only when ${lacking} has been applied.`;
  return { changes: true, findings: [info('Unchecked', message)] };
}

/** The resource that `definition` gives to objects like this one, if it is their CustomResourceDefinition. */
function definedBy(definition: KubeObject, { apiVersion, kind }: KubeObject): Served | undefined {
  const spec = (...path: string[]): unknown => valueAt(definition, ['spec', ...path]);
  const group = apiGroupOf({ apiVersion });
  if (!isA(definition, 'CustomResourceDefinition') || spec('group') !== group || spec('names', 'kind') !== kind)
    return undefined;
  const serves = [spec('versions')]
    .flat()
    .some((version) => valueAt(version, ['served']) && `${group}/${String(valueAt(version, ['name']))}` === apiVersion);
  return serves
    ? { apiVersion, kind, plural: String(spec('names', 'plural')), namespaced: spec('scope') !== 'Cluster' }
    : undefined;
}

/** Also checks the rights to undo the write: one that turned out to be missing half way would leave the stage stuck. */
async function checkRights(
  api: KubeApi,
  resource: Served,
  object: KubeObject,
  live: KubeObject | undefined,
): Promise<void> {
  const { namespace } = object.metadata;
  const isJob = isA(object, 'Job');
  // Only the holder of a permission may grant it, so narrowing a role can take fewer rights than putting it back.
  if (live && isA(object, 'Role', 'ClusterRole'))
    await unless([409], api.serving(resource).replace(annotate(live, { 'rollward/trial': '' }), { dryRun: true }));
  // The dry run of any other update asks for the right to make it, and so for the right to undo it.
  if (live && !isJob) return;
  const expires = isJob && (object as Job).spec?.ttlSecondsAfterFinished !== undefined;
  const verbs = ['create', ...(holdsData(object) ? [] : ['delete']), ...(expires ? ['update'] : [])];
  const missing = [
    ...(await missingVerbs(api, namespace, resource, verbs)),
    ...(isJob ? await missingPermissions(api, namespace, { Pod: ['list'] }) : []),
  ];
  if (missing.length > 0) throw forbidden(missing, namespace);
}

function cautions(object: KubeObject, live: KubeObject | undefined): Finding[] {
  const label = labelOfObject(object);
  const freezes =
    live && isA(object, 'ConfigMap', 'Secret') && valueAt(object, ['immutable']) && !valueAt(live, ['immutable']);
  const frozen = warning(
    'NotUndone',
    `${label} becomes immutable, which cannot be undone.`,
    'Give the new version a new name.',
  );
  return freezes ? [frozen] : [];
}
