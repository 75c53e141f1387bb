import { error, type Finding } from '../../model/findings.js';
import type { LabelSelector, Pod, PodTemplate } from '../../model/kubernetes.js';
import { selects, serviceSelects } from './selectors.js';
import type { Service } from './situation.js';

/** What must not take the pod of a hook or a job check for one of the workload's own. */
export interface Claimants {
  /** The workload's, before and after the change. */
  selectors: LabelSelector[];
  templates: PodTemplate[];
  services: Service[];
}

export function checkHookLabels({ metadata }: Pod, { selectors, templates, services }: Claimants): Finding[] {
  const refusal = (who: string, { matchLabels = {}, matchExpressions = [] }: LabelSelector): Finding => {
    const keys = [...Object.keys(matchLabels), ...matchExpressions.map(({ key }) => key)];
    const message = `The labels of pod ${metadata.name} match the selector of ${who}.`;
    return error('InvalidInput', message, `Under its labels, leave out or change ${keys.join(' or ')}.`);
  };
  const adopting = selectors.find((selector) => selects(selector, metadata.labels));
  if (adopting) return [refusal('the workload, whose controller would adopt it', adopting)];
  return services
    .filter((service) => templates.some((template) => serviceSelects(service, template.metadata?.labels)))
    .filter((service) => serviceSelects(service, metadata.labels))
    .map(({ metadata: { name }, spec }) =>
      refusal(`Service ${name}, which would send it requests`, { matchLabels: spec?.selector }),
    );
}
