import { HOOK_PHASES, type Hook } from '../../model/hooks.js';
import { formatPath, omit, type Path } from '../../model/json.js';
import { type ConfigSpec, type ConfigStrategy, checkConfig, strategyOf } from '../deployment-config.js';
import { withPlaces } from '../faults.js';
import { blankImages } from '../given-images.js';
import { nameOf } from '../objects.js';
import type { Draft } from './draft.js';
import { deriveSelector } from './workload-versions.js';

const STRATEGY = ['spec', 'strategy'];
const BLOCKS = ['rollingParams', 'recreateParams'];

/** Turns a DeploymentConfig into a Deployment, and names each setting that has no equivalent. */
export function toDeployment(draft: Draft): void {
  if (draft.form !== 'apps.openshift.io/v1 DeploymentConfig') return;
  dropTaggingHooks(draft);
  const { spec, strategy } = readConfig(draft);
  draft.note('the DeploymentConfig becomes an apps/v1 Deployment');
  nameTriggers(draft, spec);
  nameHooks(draft, strategy);
  nameDeployerSettings(draft, spec);

  const { type, maxSurge, maxUnavailable, timeoutSeconds } = strategy;
  const selects = Object.keys(spec.selector ?? {}).length > 0;
  draft.set(['apiVersion'], 'apps/v1');
  draft.set(['kind'], 'Deployment');
  for (const field of ['triggers', 'test']) draft.set(['spec', field], undefined);
  draft.set(['spec', 'selector'], selects ? { matchLabels: spec.selector } : undefined);
  deriveSelector(draft);
  draft.set(
    STRATEGY,
    type === 'Recreate' ? { type } : { type: 'RollingUpdate', rollingUpdate: { maxSurge, maxUnavailable } },
  );
  draft.set(['spec', 'progressDeadlineSeconds'], timeoutSeconds);
  const pace =
    type === 'Recreate' ? type : `RollingUpdate with maxSurge ${maxSurge} and maxUnavailable ${maxUnavailable}`;
  draft.note(`spec.strategy becomes ${pace}, and its timeout becomes spec.progressDeadlineSeconds ${timeoutSeconds}`);

  const label = ['spec', 'template', 'metadata', 'labels', 'deploymentconfig'];
  if (draft.get(label) === undefined) {
    const remedy = `If a Service selects it, add deploymentconfig: ${nameOf(draft.object)} there.`;
    draft.warn('NotConverted', label, 'was added to the pods by OpenShift, and a Deployment does not add it', remedy);
  }
}

function readConfig(draft: Draft): { spec: ConfigSpec; strategy: ConfigStrategy } {
  try {
    const spec = checkConfig({ spec: draft.get(['spec']) });
    return { spec, strategy: strategyOf(spec) };
  } catch (thrown) {
    throw withPlaces(thrown, (message) => {
      // Each of these messages starts with its path.
      const steps: string[] = /^[^\s:]*/.exec(message)?.[0].match(/[^.[\]]+/g) ?? [];
      return draft.placeOf(steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step)));
    });
  }
}

function lose(draft: Draft, path: Path, remedy: string): void {
  draft.warn('NotConverted', path, 'has no equivalent in a Deployment, and is left out', remedy);
}

function dropTaggingHooks(draft: Draft): void {
  for (const hook of BLOCKS.flatMap((block) => HOOK_PHASES.map((phase) => [...STRATEGY, block, phase]))) {
    if (draft.items([...hook, 'tagImages']).length === 0) continue;
    lose(draft, [...hook, 'tagImages'], 'Run oc tag after the rollout.');
    draft.set(draft.get([...hook, 'execNewPod']) ? [...hook, 'tagImages'] : hook, undefined);
  }
}

function nameTriggers(draft: Draft, { triggers }: ConfigSpec): void {
  if (triggers && !triggers.some(({ type }) => type === 'ConfigChange')) {
    const message = 'has no ConfigChange, but a Deployment rolls whenever its template changes';
    draft.warn('NotConverted', ['spec', 'triggers'], message, 'Change the template only through rollward start.');
  }
  const known = new Map<string, string>();
  for (const [index, { type, imageChangeParams }] of (triggers ?? []).entries()) {
    const at = ['spec', 'triggers', index];
    if (type === 'ConfigChange') {
      draft.note(`${formatPath(at)} (ConfigChange) is left out, because a Deployment always does that`);
      continue;
    }
    const { containerNames, lastTriggeredImage } = imageChangeParams ?? {};
    const flags = (containerNames ?? []).map((name) => `--images ${name}=IMAGE`).join(' ') || '--image IMAGE';
    lose(draft, at, `In place of this ImageChange trigger, roll each new image with ${flags}.`);
    if (lastTriggeredImage) for (const name of containerNames ?? []) known.set(name, lastTriggeredImage);
  }
  for (const { name, path } of blankImages(draft.object)) {
    const image = known.get(name);
    if (image === undefined) {
      const remedy = `Write the image there, or start the rollout with --images ${name}=IMAGE.`;
      draft.warn('NotConverted', path, 'is blank, and no trigger will fill it', remedy);
    } else {
      draft.set(path, image);
      draft.note(`the blank ${formatPath(path)} is set to its trigger's last image`);
    }
  }
}

function nameHooks(draft: Draft, { type, hooks, findings }: ConfigStrategy): void {
  const block = type === 'Recreate' ? 'recreateParams' : 'rollingParams';
  for (const finding of findings)
    draft.findings.push({ ...finding, message: `${draft.placeOf(STRATEGY)}: ${finding.message}` });
  for (const phase of HOOK_PHASES) {
    const hook = hooks[phase];
    if (!hook) continue;
    const remedy =
      phase === 'mid'
        ? `A Deployment has no mid hook. If it may run while the old pods do, use the input ${hookInput('pre', hook)}`
        : `Use the rollout input ${hookInput(phase, hook)}`;
    lose(draft, [...STRATEGY, block, phase], remedy);
  }
}

/** The values of env may be secrets, so only their names are shown. */
function hookInput(phase: string, hook: Hook): string {
  const input = JSON.stringify({ [phase]: omit(hook, 'env', 'timeout', ...(hook.volumes?.length ? [] : ['volumes'])) });
  const names = (hook.env ?? []).map(({ name }) => name);
  return `hooks: ${input}${names.length > 0 ? `, and copy its env (${names.join(', ')})` : ''}.`;
}

function nameDeployerSettings(draft: Draft, { test, strategy }: ConfigSpec): void {
  if (test) lose(draft, ['spec', 'test'], 'After the rollout, start one with --replicas 0.');
  for (const field of ['resources', 'labels', 'annotations', 'customParams']) {
    if (draft.keys([...STRATEGY, field]).length > 0)
      lose(draft, [...STRATEGY, field], 'It was for the deployer pod, which a Deployment does not have.');
  }
  if (strategy?.activeDeadlineSeconds)
    lose(draft, [...STRATEGY, 'activeDeadlineSeconds'], "Use --progress-deadline, and a hook's timeout.");
  const { updatePeriodSeconds, intervalSeconds } = strategy?.rollingParams ?? {};
  if (updatePeriodSeconds)
    lose(draft, [...STRATEGY, 'rollingParams', 'updatePeriodSeconds'], `Use --roll-delay ${updatePeriodSeconds}s.`);
  if (intervalSeconds) draft.note('spec.strategy.rollingParams.intervalSeconds is left out, because nothing polls');
}
