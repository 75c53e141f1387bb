import { z } from 'zod';
import { type Finding, info } from '../../../model/findings.js';
import type { JsonObject } from '../../../model/json.js';
import { type ApiObject, labelOf, nameOf, type SourceObject } from '../../objects.js';
import { Draft } from '../draft.js';
import { deriveSelector } from '../workload-versions.js';
import { Analyses } from './analysis.js';
import { CANARY, changed, isArgo, isNamed, loseAllBut, namespaceOf, objectionTo, read } from './parts.js';
import { convertStrategy } from './strategy.js';
import { alignRoute } from './routing.js';

export interface RolloutInput {
  /** The name of the Deployment that the input rolls. */
  name: string;
  input: JsonObject;
}

/** These mean the same in a Deployment. */
const SHARED = ['replicas', 'minReadySeconds', 'revisionHistoryLimit', 'progressDeadlineSeconds', 'paused'];
const REF = ['spec', 'workloadRef'];

/** Turns each Argo Rollout into a Deployment and a rollout's input, and brings the objects around it into line. */
export function fromArgo(sources: SourceObject[]): {
  objects: SourceObject[];
  inputs: RolloutInput[];
  findings: Finding[];
} {
  const inputs: RolloutInput[] = [];
  const findings: Finding[] = [];
  const replaced = new Map<SourceObject, SourceObject | undefined>();
  for (const source of sources.filter(({ value }) => isArgo(value, 'Rollout'))) {
    const draft = new Draft(source);
    const analyses = new Analyses(draft, sources);
    const name = read(draft, [...REF, 'name'], z.string('a name').optional()) ?? nameOf(source.value);
    const input = inputOf(draft, name, analyses);
    inputs.push({ name, input });
    replaced.set(source, undefined);
    const home = draft.get(REF) ? referredTo(draft, name, sources) : source;
    if (home) replaced.set(home, asDeployment(draft, home));
    for (const neighbour of sources) {
      const current = replaced.get(neighbour) ?? neighbour;
      const aligned = align(current, source.value, name) ?? alignRoute(current, source.value, input);
      if (aligned) replaced.set(neighbour, aligned);
    }
    findings.push(...source.findings, ...draft.findings);
    for (const template of analyses.used) {
      if (!replaced.has(template))
        findings.push(info('Converted', `${labelOf(template.value)} is left out: its checks are in the input.`));
      replaced.set(template, undefined);
    }
  }
  const objects = sources.flatMap((source) => (replaced.has(source) ? (replaced.get(source) ?? []) : source));
  return { objects, inputs, findings };
}

function inputOf(draft: Draft, name: string, analyses: Analyses): JsonObject {
  const fields = {
    target: `deployment/${name}`,
    namespace: namespaceOf(draft.object),
    ...convertStrategy(draft, analyses),
  };
  const input = JSON.parse(JSON.stringify(fields)) as JsonObject;
  const objection = objectionTo(input);
  if (objection) throw draft.fault(['spec', 'strategy'], 'this does not make a valid input', objection);
  loseAllBut(draft, ['spec'], [...SHARED, 'selector', 'template', 'strategy', 'workloadRef', 'progressDeadlineAbort']);
  if (draft.get(['spec', 'progressDeadlineAbort']) !== true)
    draft.note('a rollout that misses its progress deadline is now rolled back, unless onFailure is hold');
  return input;
}

function referredTo(draft: Draft, name: string, sources: SourceObject[]): SourceObject | undefined {
  read(draft, [...REF, 'kind'], z.literal('Deployment', 'Deployment, or put the template in the Rollout'));
  loseAllBut(draft, REF, ['apiVersion', 'kind', 'name'], 'The Deployment runs the pods itself again.');
  const found = sources.find(({ value }) => value.kind === 'Deployment' && isNamed(value, name, draft.object));
  if (found) return found;
  const message = `names Deployment ${name}, which is not in the files, so only the input is made`;
  const remedy = "Give it too, with another -f, so that it gets the Rollout's replicas and other settings.";
  draft.warn('NotConverted', REF, message, remedy);
  return undefined;
}

/** `home` is the Rollout itself, or the Deployment that it refers to. */
function asDeployment(rollout: Draft, home: SourceObject): SourceObject {
  const draft = new Draft(home);
  if (!draft.get(['spec', 'template']))
    throw draft.fault(['spec'], 'there is no template', 'Give one, or a workloadRef.');
  const [maxSurge, maxUnavailable] = ['maxSurge', 'maxUnavailable'].map((field) => rollout.get([...CANARY, field]));
  const spec = {
    ...Object.fromEntries(SHARED.map((field) => [field, rollout.get(['spec', field])])),
    selector: draft.get(['spec', 'selector']),
    // Both kinds have the same defaults.
    strategy:
      (maxSurge ?? maxUnavailable) === undefined
        ? undefined
        : { type: 'RollingUpdate', rollingUpdate: { maxSurge, maxUnavailable } },
    template: draft.get(['spec', 'template']),
  };
  draft.set(['spec'], JSON.parse(JSON.stringify(spec)));
  if (isArgo(home.value, 'Rollout')) {
    draft.set(['apiVersion'], 'apps/v1');
    draft.set(['kind'], 'Deployment');
    if (draft.get(['metadata', 'annotations', 'rollout.argoproj.io/revision']))
      draft.prune(['metadata', 'annotations', 'rollout.argoproj.io/revision']);
    draft.note('the Rollout becomes an apps/v1 Deployment');
  } else draft.note(`all of spec but its template and selector is now that of ${labelOf(rollout.object)}`);
  deriveSelector(draft);
  return changed(home, draft);
}

/** An autoscaler follows the Rollout to its Deployment, and a Service must not go on selecting by Argo's label. */
function align(source: SourceObject, rollout: ApiObject, deployment: string): SourceObject | undefined {
  const draft = new Draft(source);
  const target = ['spec', 'scaleTargetRef'];
  const hash = ['spec', 'selector', 'rollouts-pod-template-hash'];
  if (draft.get([...target, 'kind']) === 'Rollout' && isNamed(rollout, draft.get([...target, 'name']), source.value)) {
    draft.set(target, { apiVersion: 'apps/v1', kind: 'Deployment', name: deployment });
    draft.note('spec.scaleTargetRef now names apps/v1 Deployment');
  } else if (draft.form === 'v1 Service' && draft.get(hash) !== undefined) {
    draft.set(hash, undefined);
    const message = "is left out, because a Deployment's pods do not have that label";
    draft.warn(
      'Converted',
      hash,
      message,
      'Argo wrote it, so kubectl apply leaves it on the live Service: remove it there.',
    );
  } else return undefined;
  return changed(source, draft);
}
