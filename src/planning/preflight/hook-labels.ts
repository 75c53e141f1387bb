import { error, type Finding } from '../../model/findings.js';
import type { KubeObject, LabelSelector, Pod, PodTemplate } from '../../model/kubernetes.js';
import { selects } from './selectors.js';

export interface SelectingService extends KubeObject {
  spec?: { selector?: Record<string, string> };
}

/** What must not take the pod of a hook or a job check for one of the workload's own. */
export interface Claimants {
  /** The workload's, before and after the change. */
  selectors: LabelSelector[];
  templates: PodTemplate[];
  services: SelectingService[];
}

export function checkHookLabels({ metadata }: Pod, { selectors, templates, services }: Claimants): Finding[] {
  const refusal = (who: string, { matchLabels = {}, matchExpressions = [] }: LabelSelector): Finding => {
    const keys = [...Object.keys(matchLabels), ...matchExpressions.map(({ key }) => key)];
    const message = `The labels of pod ${metadata.name} match the selector of ${who}.`;
    return error('InvalidInput', message, `Under its labels, leave out or change ${keys.join(' or ')}.`);
  };
  const adopting = selectors.find((selector) => selects(selector, metadata.labels));
  if (adopting) return [refusal('the workload, whose controller would adopt it', adopting)];
  return services.flatMap(({ metadata: { name }, spec }) => {
    const selector = { matchLabels: spec?.selector ?? {} };
    // A Service with no selector selects no pod.
    const isOurs =
      Object.keys(selector.matchLabels).length > 0 &&
      templates.some((template) => selects(selector, template.metadata?.labels));
    return isOurs && selects(selector, metadata.labels)
      ? [refusal(`Service ${name}, which would send it requests`, selector)]
      : [];
  });
}
