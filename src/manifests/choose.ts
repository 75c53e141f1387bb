import { type Finding, invalidInput, problem, warning } from '../model/findings.js';
import { isObject, valueAt } from '../model/json.js';
import { findKind, formatTarget, isBare, parseTarget, SUPPORTED_KINDS, WORKLOAD_GROUPS } from '../model/target.js';
import { count } from '../model/wording.js';
import { isArgo } from './convert/argo/parts.js';
import { faultAt } from './faults.js';
import { type ApiObject, labelOf, nameOf, type SourceObject } from './objects.js';

type Wish = { target?: unknown; namespace?: unknown };

const MOST_LISTED = 100;
const CONFIG_NAME = ['metadata', 'annotations', 'openshift.io/deployment-config.name'];

/** A misspelt kind or version counts, to get its own message later. A custom resource of the same kind does not. */
export function isWorkload({ apiVersion, kind }: Pick<ApiObject, 'apiVersion' | 'kind'>): boolean {
  const isOurGroup = apiVersion.includes('.openshift.io/') || WORKLOAD_GROUPS.includes(apiVersion.split('/')[0] ?? '');
  return findKind(kind) !== undefined && (isOurGroup || !/\..*\//.test(apiVersion));
}

/** Picks the one workload to roll, and names the objects that are left. */
export function chooseWorkload(objects: SourceObject[], wish: Wish): { chosen: SourceObject; findings: Finding[] } {
  const chosen = choose(objects, wish);
  // Rolling the Deployment that a Rollout refers to would skip that Rollout's steps.
  refuseArgo(objects.filter(({ value }) => valueAt(value, ['spec', 'workloadRef', 'name']) === nameOf(chosen.value)));
  const owner = ownerOf(chosen);
  if (owner !== undefined) {
    const message = `${labelOf(chosen.value)} belongs to ${owner}, which would undo any change to it`;
    const remedy = `Roll ${owner} instead. For a copy that stands alone, remove what names the owner.`;
    throw faultAt(chosen.locate(['metadata', 'ownerReferences']), [], message, remedy);
  }
  const findings = [...chosen.findings];
  const others = objects.filter((object) => object !== chosen);
  if (others.length > 0) {
    const message = `Only ${labelOf(chosen.value)} is rolled. Not applied: ${list(others)}.`;
    findings.push(warning('NotApplied', message, 'Apply what it needs first, with kubectl or oc.'));
  }
  const { generated } = chosen;
  if (generated.length > 0) {
    const message = `${labelOf(chosen.value)} uses ${generated.join(', ')}, generated anew each time, so every start is a new request and replaces the value.`;
    findings.push(warning('GeneratedValue', message, `Give a fixed value, as in -p ${generated[0] ?? ''}=VALUE.`));
  }
  return { chosen, findings };
}

function choose(objects: SourceObject[], { target, namespace }: Wish): SourceObject {
  const rollable = objects.filter(({ value }) => isWorkload(value));
  if (rollable.length === 0) {
    refuseArgo(objects);
    const found = objects.length === 0 ? 'there is no object at all' : `there is only ${list(objects)}`;
    throw invalidInput(`There is no workload that Rollward can roll: ${found}.`, `Give one of ${SUPPORTED_KINDS}.`);
  }
  const free = rollable.filter((object) => ownerOf(object) === undefined);
  const workloads = free.length > 0 ? free : rollable;
  const wanted = typeof target === 'string' ? formatTarget(parseTarget(target)) : undefined;
  const named = rollable.filter(({ value }) => labelOf(value) === wanted);
  const here = named.filter(({ value }) => (valueAt(value, ['metadata', 'namespace']) ?? namespace) === namespace);

  // With one workload, another TARGET is the controller to take over from, or a mismatch that `parseRequest` names.
  const candidates = named.length === 0 ? workloads : namespace !== undefined && here.length > 0 ? here : named;
  const [first] = candidates;
  if (first && candidates.length === 1) return first;
  const places = candidates.slice(0, MOST_LISTED).map(({ value, locate }) => `${labelOf(value)} at ${locate([])}`);
  if (named.length > 0)
    throw problem('InvalidInput', `${wanted ?? ''} is given more than once.`, 'Keep one, or choose with -n.', places);
  throw problem(
    'InvalidInput',
    `There are ${count(candidates.length, 'workload')}, and ${wanted ? `none is ${wanted}` : 'a rollout takes one'}: ${list(candidates)}.`,
    `Choose one with a TARGET, such as ${first ? labelOf(first.value) : ''}.`,
  );
}

function refuseArgo(objects: SourceObject[]): void {
  const rollout = objects.find(({ value }) => isArgo(value, 'Rollout'));
  if (!rollout) return;
  throw invalidInput(
    `${labelOf(rollout.value)} is an Argo Rollout, which has to become a Deployment and an input first.`,
    'Run: rollward convert -f FILE --write-spec input.yaml > deployment.yaml, and then: rollward start -f deployment.yaml --spec input.yaml',
  );
}

/** Old exports of a DeploymentConfig's controllers name it only in an annotation. */
function ownerOf({ value }: SourceObject): string | undefined {
  if (!isBare(value)) return undefined;
  const references = valueAt(value, ['metadata', 'ownerReferences']);
  const owner: unknown = Array.isArray(references) && references.find((item) => isObject(item) && item.controller);
  if (isObject(owner)) return formatTarget({ kind: String(owner.kind), name: String(owner.name) });
  const config = valueAt(value, CONFIG_NAME);
  return typeof config === 'string' && nameOf(value).startsWith(`${config}-`)
    ? `deploymentconfig/${config}`
    : undefined;
}

function list(objects: SourceObject[]): string {
  const labels = objects.slice(0, MOST_LISTED).map(({ value }) => labelOf(value));
  return labels.join(', ') + (objects.length > MOST_LISTED ? ` and ${objects.length - MOST_LISTED} more` : '');
}
