import type { KubeApi } from '../../kubernetes/api.js';
import { hasStatus, unless } from '../../kubernetes/api-error.js';
import { missingVerbs } from '../../kubernetes/cluster-check.js';
import { discover, readLive, type Served, scoped } from '../../kubernetes/discovery.js';
import { RESOURCES, type Resource } from '../../kubernetes/resources.js';
import { afterApplying, isSameObject } from '../../manifests/apply-merge.js';
import type { ApplyRequest } from '../../manifests/apply-request.js';
import { checkHelmSecret } from '../../manifests/helm-secrets.js';
import { type Finding, info, invalidInput, overrule, type Problem, problem, warning } from '../../model/findings.js';
import { valueAt } from '../../model/json.js';
import { annotate, type KubeObject } from '../../model/kubernetes.js';
import { apiGroupOf, holdsData, identityOf, isA, labelOfObject } from '../../model/object-kinds.js';
import { type Job, jobIsBusy } from '../../planning/jobs.js';
import { faultsOf, preview } from './preview.js';
import { mayReplace } from './job.js';

export interface Setting {
  api: KubeApi;
  /** What earlier stages will have applied. */
  earlier: KubeObject[];
  /** Among those and this stage's own objects, the ones without which the server may refuse another. */
  coming: KubeObject[];
  namespaces?: string[];
  helmSecrets?: ApplyRequest['helmSecrets'];
  force?: boolean;
  /** The answers about permissions, which a thousand objects of one kind share. */
  rights: Map<string, Promise<string[]>>;
}

export interface ObjectPreflight {
  changes: boolean;
  findings: Finding[];
  live?: KubeObject;
  /** What the server would store, where it was asked. */
  stored?: KubeObject;
}

const PREREQUISITES = ['Namespace', 'Role', 'ClusterRole', 'ServiceAccount', 'PriorityClass', 'RuntimeClass'] as const;

export function settingFor(
  api: KubeApi,
  objects: KubeObject[],
  { earlier = [], ...rest }: Partial<Pick<Setting, 'earlier' | 'namespaces' | 'helmSecrets' | 'force'>>,
): Setting {
  const coming = [...earlier, ...objects].filter((object) => isA(object, 'CustomResourceDefinition', ...PREREQUISITES));
  return { ...rest, api, earlier, coming, rights: new Map() };
}

export function checkReach({ namespaces }: Pick<Setting, 'namespaces'>, namespace: string | undefined): void {
  if (!namespaces || (namespace && namespaces.includes(namespace))) return;
  const where = namespace ? `in ${namespace}` : 'on the whole cluster';
  throw problem(
    'Forbidden',
    `The worker may act only in ${namespaces.join(', ')}, and not ${where}.`,
    "Change the worker's --namespaces.",
  );
}

export function forbidden(missing: string[], namespace: string | undefined): Problem {
  const message = `Rollward's Kubernetes account may not ${missing.join(', ')}${namespace ? ` in namespace ${namespace}` : ''}.`;
  return problem(
    'Forbidden',
    message,
    'Grant that with a role and a binding; docs/reference/pipelines.md lists what each object needs.',
  );
}

/** What writing one object would do. A fault that lasts is a finding under its name. */
export function preflightObject(
  setting: Setting,
  given: KubeObject,
  isReplaced = isA(given, 'Job'),
): Promise<ObjectPreflight> {
  return examine(setting, given, isReplaced).catch((thrown: unknown) => ({
    changes: true,
    findings: faultsOf(given, thrown),
  }));
}

/** For an object that is only waited for. */
export async function preflightAwaited(setting: Setting, given: KubeObject): Promise<Finding[]> {
  try {
    const { resource, object } = await locate(setting, given);
    await checkVerbs(setting, resource, object.metadata.namespace, ['get']);
    return [];
  } catch (thrown) {
    return faultsOf(given, thrown);
  }
}

/** `promised`: a definition that is about to be applied gives its kind. */
export async function locate(
  setting: Setting,
  given: KubeObject,
): Promise<Record<'served' | 'promised', Served | undefined> & { resource: Served; object: KubeObject }> {
  const { api, coming } = setting;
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
  return { served, promised, resource, object };
}

/** `isReplaced`: it is created anew in place of any of its name, as a Job and a hook are. */
async function examine(setting: Setting, given: KubeObject, isReplaced: boolean): Promise<ObjectPreflight> {
  const { api, earlier } = setting;
  const { served, promised, resource, object } = await locate(setting, given);
  const live = served && (await readLive(api, resource, object));
  if (live?.metadata.deletionTimestamp) throw problem('Busy', 'it is being deleted.', 'Try again when it has gone.');
  const touchedEarlier = earlier.some((other) => identityOf(scoped(other, resource)) === identityOf(object));
  if (isReplaced && isA(object, 'Job') && live && !(await mayReplace(api, object, live)))
    return { changes: true, live, findings: [jobIsBusy(live)] };
  if (!isReplaced && live && !touchedEarlier && isSameObject(afterApplying(object, live), live))
    return { changes: false, live, findings: [] };

  await checkRights(setting, resource, object, live, isReplaced);
  if (!served) return unchecked(object, 'its kind');
  try {
    // A conflict means that it passed every check, and only its name is taken, by the one that it replaces.
    const seen = await unless(
      isReplaced ? [409] : [],
      preview(api, resource, object, isReplaced ? undefined : live, setting.force),
    );
    const changes = isReplaced || touchedEarlier || !live || !seen || !isSameObject(seen.stored, live);
    const helms = setting.helmSecrets && live && seen ? checkHelmSecret(live, seen.stored) : [];
    const objections = setting.helmSecrets === 'warn' ? overrule(helms) : helms;
    return {
      changes,
      live,
      stored: seen?.stored,
      findings: changes ? [...objections, ...(seen?.findings ?? []), ...cautions(object, live)] : [],
    };
  } catch (thrown) {
    if ((hasStatus(thrown, 404) || hasStatus(thrown, 403)) && awaitsAnother(setting, thrown as Error))
      return { ...unchecked(object, 'what it depends on'), live };
    // Its definition is about to change, and today's may not know its fields.
    if (promised && (await isRedefined(setting, given)))
      return { ...unchecked(object, 'the new definition of its kind'), live };
    throw thrown;
  }
}

/** The objects as the server will know them: without a namespace, where their kind has none. */
export async function placed(api: KubeApi, objects: KubeObject[], earlier: KubeObject[] = []): Promise<KubeObject[]> {
  const definitions = [...earlier, ...objects].filter((other) => isA(other, 'CustomResourceDefinition'));
  const found: KubeObject[] = [];
  const resources = new Map<string, Served | undefined>();
  for (const object of objects) {
    const type = [object.apiVersion, object.kind].join();
    if (!resources.has(type))
      resources.set(
        type,
        (await discover(api, object)) ?? definitions.map((other) => definedBy(other, object)).findLast(Boolean),
      );
    const resource = resources.get(type);
    found.push(resource ? scoped(object, resource) : object);
  }
  return found;
}

function awaitsAnother({ coming }: Setting, { message }: Error): boolean {
  const isMissed = ({ metadata: { name } }: KubeObject): boolean =>
    message.includes(`"${name}" not found`) || message.includes(`with name ${name} was found`);
  return coming.some((other) => isA(other, ...PREREQUISITES) && isMissed(other));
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
  setting: Setting,
  resource: Served,
  object: KubeObject,
  live: KubeObject | undefined,
  isReplaced: boolean,
): Promise<void> {
  const { api } = setting;
  const { namespace } = object.metadata;
  // Only the holder of a permission may grant it, so narrowing a role can take fewer rights than putting it back.
  if (live && isA(object, 'Role', 'ClusterRole'))
    await unless([409], api.serving(resource).replace(annotate(live, { 'rollward/trial': '' }), { dryRun: true }));
  // The dry run of any other update asks for the right to make it, and so for the right to undo it.
  if (live && !isReplaced) return;
  const expires = isReplaced && (object as Job).spec?.ttlSecondsAfterFinished !== undefined;
  const verbs = ['create', ...(holdsData(object) ? [] : ['delete']), ...(expires ? ['update'] : [])];
  await checkVerbs(setting, resource, namespace, verbs);
  if (isA(object, 'Job')) await checkVerbs(setting, RESOURCES.Pod, namespace, ['list']);
}

export async function checkVerbs(
  { api, rights }: Setting,
  resource: Resource,
  namespace: string | undefined,
  verbs: string[],
): Promise<void> {
  const key = [resource.apiVersion, resource.kind, namespace, ...verbs].join();
  if (!rights.has(key)) rights.set(key, missingVerbs(api, namespace, resource, verbs));
  const missing = (await rights.get(key)) ?? [];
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
