import { type Finding, invalidInput, problem, warning } from '../../model/findings.js';
import { omit } from '../../model/json.js';
import { annotate, type Pod, type PodTemplate } from '../../model/kubernetes.js';
import { DEFAULT_PROPAGATION_MS, type Pins } from '../../model/traffic.js';
import type { RolloutStep } from '../../model/steps.js';
import type { BlueGreen } from '../../model/steps-schema.js';
import { nearMatch } from '../../model/wording.js';
import { selects } from '../../planning/preflight/selectors.js';
import type { Service } from '../../planning/preflight/situation.js';
import type { Observation, Side } from '../../planning/scaling/observation.js';
import { tellApart } from '../../planning/routing/versions.js';

/** A stored format: the label that a rollout has added to a Service's selector, for when its lock has been deleted. */
export const PIN_ANNOTATION = 'rollward/pin-v1';

/** Time for clients to leave the old pods after the switch. */
const DEFAULT_KEEP_OLD_MS = 30_000;

const LOAD_BALANCER_GATE =
  /^target-health\.|^cloud\.google\.com\/load-balancer-neg-ready$|^service\.readiness\.alibabacloud\.com/;

/** The input's own steps run when the new version is up, and before it gets the users' traffic. */
export function blueGreenSteps(blueGreen: BlueGreen, own: RolloutStep[], replacesPods: boolean): RolloutStep[] {
  const { activeService, previewService, keepOld = DEFAULT_KEEP_OLD_MS } = blueGreen;
  const beside: RolloutStep = { kind: 'pods', halt: { beside: true } };
  if (!replacesPods) return [beside, ...own];
  return [
    { kind: 'traffic', move: 'pin' },
    beside,
    ...(previewService ? [{ kind: 'traffic', move: 'preview', target: `Service ${previewService}` } as const] : []),
    ...own,
    { kind: 'traffic', move: 'active', target: `Service ${activeService}` },
    ...(keepOld > 0 ? [{ kind: 'wait', milliseconds: keepOld, why: 'with the old version standing by' } as const] : []),
  ];
}

export function servicesOf(pins: Pins | undefined): string[] {
  return [pins?.active, pins?.preview].filter((name) => name !== undefined);
}

/** Without a value, the Service selects every version again. */
export function pinned(service: Service, label: string, value: string | undefined): Service {
  const selector =
    value === undefined ? omit(service.spec?.selector, label) : { ...service.spec?.selector, [label]: value };
  return annotate({ ...service, spec: { ...service.spec, selector } }, { [PIN_ANNOTATION]: value && label });
}

/** How the Services will tell the two versions apart. Throws if they cannot. */
export function planPins(blueGreen: BlueGreen, services: Service[], { old }: Observation, fresh: PodTemplate): Pins {
  const [stable, ...others] = old.filter(({ controller }) => controller.spec.replicas > 0);
  if (!stable || others.length > 0)
    throw invalidInput(
      'blue-green needs exactly one old version with pods.',
      'Finish or undo the earlier rollout first.',
    );
  const [before = {}, after = {}] = [stable.controller.spec.template.metadata?.labels, fresh.metadata?.labels];
  const { activeService: active, previewService: preview } = blueGreen;
  checkService('activeService', active, services, { old: before, new: after });
  if (preview) checkService('previewService', preview, services, { old: before, new: after });

  const propagationMs = blueGreen.propagation ?? DEFAULT_PROPAGATION_MS;
  return { active, preview, ...tellApart('blue-green', stable.controller, fresh), propagationMs };
}

/** A cloud's load balancer takes a pod in only once its Service selects it, and that can take a minute. */
export function checkLoadBalancer({ active }: Pins, pods: Pod[]): Finding[] {
  const gates = pods.flatMap(({ spec }) => spec?.readinessGates ?? []).map(({ conditionType }) => conditionType);
  const gate = gates.find((name) => LOAD_BALANCER_GATE.test(name));
  if (!gate) return [];
  return [
    warning(
      'UnsafeRouting',
      `The pods have a load balancer's readiness gate. It drops the old pods when Service ${active} is switched, and only then registers the new ones, so requests may fail in between.`,
      'Use strategy rolling, which waits for that gate.',
      [gate],
    ),
  ];
}

export function versionLabel({ controller }: Side, { label }: Pins): string | undefined {
  return controller.spec.template.metadata?.labels?.[label];
}

/** The labels of the old pods and of the new ones. */
type Versions = Record<'old' | 'new', Record<string, string>>;

function checkService(field: string, name: string, services: Service[], versions: Versions): void {
  const service = services.find(({ metadata }) => metadata.name === name);
  if (!service) {
    const names = services.map(({ metadata }) => metadata.name);
    const meant = nearMatch(name, names);
    const remedy = meant ? `Did you mean ${meant}?` : 'Create it first.';
    throw invalidInput(`blueGreen.${field}: there is no Service ${name}.`, remedy);
  }
  const { selector = {} } = service.spec ?? {};
  for (const [version, labels] of Object.entries(versions)) {
    if (Object.keys(selector).length > 0 && selects({ matchLabels: selector }, labels)) continue;
    throw problem(
      'SelectorConflict',
      `blueGreen.${field}: Service ${name} does not select the workload's ${version} pods.`,
      'Give it a selector that both versions match. Rollward narrows it during the rollout.',
      [`selector ${JSON.stringify(selector)}`, `labels ${JSON.stringify(labels)}`],
    );
  }
}
