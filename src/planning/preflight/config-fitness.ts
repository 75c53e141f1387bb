import type { Pod, PodTemplate } from '../../model/kubernetes.js';
import { configurationReadBy, referencesOf } from './references.js';

/** A ConfigMap or a Secret that a rollback has put back. */
export interface RestoredConfig {
  namespace: string;
  /** As in `ConfigMap/NAME`. */
  reference: string;
  label: string;
  keys: string[];
  /** When it was put back, in milliseconds. */
  at: number;
}

/** Why a workload's new version cannot stay now that this configuration is the old one again, if that is so. */
export function whyUnfit(template: PodTemplate, pods: Pod[], restored: RestoredConfig[]): string | undefined {
  const needs = referencesOf({ apiVersion: 'v1', kind: 'Pod', metadata: { name: '' }, spec: template.spec });
  const reads = configurationReadBy(template);
  for (const { reference, label, keys, at } of restored.filter((config) => reads.includes(config.reference))) {
    const missing = needs
      .flatMap((need) => (`${need.kind}/${need.name}` === reference ? need.keys : []))
      .find((key) => !keys.includes(key));
    if (missing !== undefined) return `its pods cannot start without key ${missing}, which the earlier ${label} lacks`;
    // A pod reads its environment once, so applying the new configuration again would not reach this one.
    const late = pods.find(({ status }) =>
      status?.containerStatuses?.some(({ state }) => Date.parse(state?.running?.startedAt ?? '') > at),
    );
    if (late) return `pod ${late.metadata.name} has started with the earlier ${label}`;
  }
  return undefined;
}
