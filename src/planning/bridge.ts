import { sameValue } from '../model/digest.js';
import type { Metadata } from '../model/kubernetes.js';
import { selects } from './preflight/selectors.js';

type Labels = Record<string, string>;

/**
 * The selector that a Service has while its pods are replaced. The `wanted` one would drop the old pods before any new
 * one is ready. So this selects both versions by what they share, which includes their workloads' `own` selector. If that
 * would miss the old pods or select strangers, the `live` one stays: a renamed workload's old pods last until the end.
 */
export function bridgingSelector(live: Labels, wanted: Labels, own: Labels, pods: Metadata[]): Labels {
  const running = pods.filter(({ deletionTimestamp }) => !deletionTimestamp).map(({ labels = {} }) => labels);
  const fits = (matchLabels: Labels) => (labels: Labels) => selects({ matchLabels }, labels);
  const old = Object.keys(live).length > 0 ? running.filter(fits(live)) : [];
  if (sameValue(live, wanted) || old.every(fits(wanted))) return wanted;
  const shared = Object.entries(wanted).filter(([key, value]) => old.every((labels) => labels[key] === value));
  const bridge = { ...Object.fromEntries(shared), ...own };
  const isStranger = (labels: Labels): boolean => !fits(live)(labels) && !fits(wanted)(labels);
  const isSafe =
    Object.keys(own).length > 0 && old.some(fits(bridge)) && !running.filter(fits(bridge)).some(isStranger);
  return isSafe ? bridge : live;
}
