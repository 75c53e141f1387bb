import { error, type Finding, warning } from '../../model/findings.js';
import { sum } from '../../model/json.js';
import type { Pod } from '../../model/kubernetes.js';
import type { Sizes } from '../../model/plan.js';
import { hasEnded, isActive } from '../scaling/readiness.js';
import { checkpoints, describeFloor, type Fits, type Outlook, oldPodsThatStay, remedyFor } from './checkpoints.js';
import { amountsOf, formatQuantity, parseAmounts, withDefaults } from './pod-needs.js';
import { requiredTerms, selects } from './selectors.js';
import type { ClusterQuota, Quota, Situation } from './situation.js';

/** OpenShift's ClusterResourceQuota, as one namespace meets it. */
export function asQuota({ spec, status, ...rest }: ClusterQuota, namespace: string): Quota {
  const own = status?.namespaces?.find((each) => each.namespace === namespace);
  return { ...rest, spec: spec?.quota, status: status?.total, share: { used: own?.status?.used } };
}

function nameOf({ metadata, share }: Quota): string {
  return `${share ? 'ClusterResourceQuota' : 'quota'} ${metadata.name}`;
}

/** The pods of other namespaces may not be ours to read, so the quota's status has to say what they use. */
function usedElsewhere({ status, share }: Quota, resource: string, byOurPods: () => number): number {
  if (!share) return 0;
  return Math.max(0, (parseAmounts(status?.used)[resource] ?? 0) - (parseAmounts(share.used)[resource] ?? byOurPods()));
}

function isInScope({ spec }: Quota, pod: Pod): boolean {
  const scopes = [
    ...(spec?.scopes ?? []).map((scopeName) => ({ scopeName, operator: 'Exists' })),
    ...(spec?.scopeSelector?.matchExpressions ?? []),
  ];
  const { activeDeadlineSeconds, priorityClassName } = pod.spec ?? {};
  const bestEffort = (['requests', 'limits'] as const).every(
    (which) => !amountsOf(pod, which).cpu && !amountsOf(pod, which).memory,
  );
  const terms = [...requiredTerms(pod, 'podAffinity'), ...requiredTerms(pod, 'podAntiAffinity')];
  return scopes.every((scope) => {
    const answers: Record<string, boolean> = {
      Terminating: activeDeadlineSeconds !== undefined,
      NotTerminating: activeDeadlineSeconds === undefined,
      BestEffort: bestEffort,
      NotBestEffort: !bestEffort,
      PriorityClass: selects(
        { matchExpressions: [{ ...scope, key: 'class' }] },
        priorityClassName ? { class: priorityClassName } : {},
      ),
      CrossNamespacePodAffinity: terms.some(({ namespaces, namespaceSelector }) => namespaces ?? namespaceSelector),
    };
    return answers[scope.scopeName] ?? false;
  });
}

/** What one pod counts for under one line of a quota. */
function usageOf(quota: Quota, resource: string, pod: Pod): number {
  if (!isInScope(quota, pod)) return 0;
  if (resource === 'count/pods') return 1000;
  if (hasEnded(pod)) return 0;
  if (resource === 'pods') return 1000;
  const [, which, name = resource] = /^(requests|limits)\.(.*)$/.exec(resource) ?? [];
  // Of an extended resource, a quota counts only requests.NAME.
  if (name.includes('/') && which !== 'requests') return 0;
  return amountsOf(pod, which === 'limits' ? 'limits' : 'requests')[name] ?? 0;
}

/** One line of one quota. Use is summed from the pods, because a quota's status trails them. */
interface Line {
  quota: Quota;
  resource: string;
  hard: number;
  /** What the namespace would use with this many of the workload's pods, and perhaps a hook. */
  need(pods: Sizes, hook?: Pod): number;
  /** A quota stops only pods that need some of it. */
  stops(pods: Sizes, hook?: Pod): boolean;
}

function linesOf(situation: Situation, outlook: Outlook): Line[] {
  const { quotas = [], namespacePods, oldPods, newPods, pod, limitRanges } = situation;
  if (!namespacePods) return [];
  const own = new Set([...oldPods, ...newPods].filter(isActive).map(({ metadata }) => metadata.uid));
  const lasts = (other: Pod): boolean =>
    !other.metadata.deletionTimestamp && (hasEnded(other) || (other.spec?.restartPolicy ?? 'Always') === 'Always');
  const others = namespacePods.filter((other) => !own.has(other.metadata.uid) && (outlook === 'worst' || lasts(other)));
  const existing = newPods.filter(isActive);

  return quotas.flatMap((quota) =>
    Object.entries(parseAmounts(quota.spec?.hard)).map(([resource, hard]) => {
      const usage = (other: Pod): number => usageOf(quota, resource, other);
      const elsewhere = usedElsewhere(quota, resource, () => sum(namespacePods.map(usage)));
      const fixed = elsewhere + sum([...others, ...existing].map(usage));
      const old = oldPods
        .filter(isActive)
        .map(usage)
        .sort((a, b) => (outlook === 'best' ? a - b : b - a));
      const oldTotals = old.reduce((totals, amount) => (totals.push((totals.at(-1) ?? 0) + amount), totals), [0]);
      const each = usage(pod);
      const extra = (pods: Sizes, hook?: Pod): [number, number] => [
        Math.max(0, pods.new - existing.length) * each,
        hook ? usage(withDefaults(hook, limitRanges)) : 0,
      ];
      const need: Line['need'] = (pods, hook) =>
        fixed + (oldTotals[Math.min(pods.old, old.length)] ?? 0) + sum(extra(pods, hook));
      return {
        quota,
        resource,
        hard,
        need,
        stops: (pods, hook) => extra(pods, hook)[hook ? 1 : 0] > 0 && need(pods, hook) > hard,
      };
    }),
  );
}

export function quotaFits(situation: Situation): Fits {
  const lines = linesOf(situation, 'worst');
  return (pods) => !lines.some((line) => line.stops(pods));
}

export function checkQuotas(situation: Situation, everythingFits: Fits): Finding[] {
  const certain = firstExcess(situation, 'best', everythingFits);
  if (certain) return [error('QuotaExceeded', ...certain)];
  const feared = firstExcess(situation, 'worst', everythingFits);
  const doubt = 'That counts pods that are terminating, unready or will end, so it may only be a delay.';
  if (feared) return [warning('QuotaExceeded', `${feared[0]} ${doubt}`, feared[1])];
  return [...checkControllerCount(situation), ...checkUnseenQuota(situation)];
}

/** A quota that could not be read shows only in the dry run of a pod, which has all of the old pods beside it. */
function checkUnseenQuota({ denial = '', quotas = [], namespacePods }: Situation): Finding[] {
  const [, name] = /exceeded quota: ([^,\s]+)/.exec(denial) ?? [];
  if (!name || (namespacePods && quotas.some(({ metadata }) => metadata.name === name))) return [];
  const message = `Quota ${name} has no room for one more pod. Rollward cannot read it, and so cannot tell whether old pods will make room.`;
  return [warning('QuotaExceeded', message, 'Raise the quota, or let an old pod go first.', [denial])];
}

function firstExcess(
  situation: Situation,
  outlook: Outlook,
  everythingFits: Fits,
): [message: string, remedy: string] | undefined {
  const { plan, hookPods, oldPods } = situation;
  const { replicas, keepOld } = plan.bounds;
  const lines = linesOf(situation, outlook);
  const shortage = (line: Line, pods: Sizes, hook?: Pod): [sentence: string, raise: string] => {
    const amount = (thousandths: number): string => formatQuantity(line.resource, thousandths);
    const need = line.need(pods, hook);
    const name = nameOf(line.quota);
    return [
      `${name} is short by ${amount(need - line.hard)} ${line.resource}: ${line.quota.share ? 'its namespaces' : 'the namespace'} would need ${amount(need)} of ${amount(line.hard)}.`,
      `raise ${line.resource} of ${name} to ${amount(need)}`,
    ];
  };

  const end = { old: keepOld, new: replicas };
  const states = checkpoints(plan, oldPodsThatStay(situation, outlook));
  for (const line of lines) {
    const [worst] = states.filter((state) => line.stops(state)).sort((a, b) => line.need(b) - line.need(a));
    if (!worst) continue;
    const [sentence, raise] = shortage(line, worst);
    const opening = line.stops(end)
      ? 'Even with the old pods gone,'
      : `${describeFloor(situation)}. With ${worst.old} old and ${worst.new} new pods,`;
    return [
      `${opening} ${line.stops(end) ? shortage(line, end)[0] : sentence}`,
      remedyFor(situation, everythingFits, raise),
    ];
  }
  const whenHooksRun = { pre: { old: oldPods.length, new: 0 }, mid: { old: keepOld, new: 0 }, post: end };
  for (const phase of ['pre', 'mid', 'post'] as const) {
    const hook = hookPods[phase];
    const line = hook && lines.find((candidate) => candidate.stops(whenHooksRun[phase], hook));
    if (!line) continue;
    const [sentence, raise] = shortage(line, whenHooksRun[phase], hook);
    return [`For the ${phase} hook's pod, ${sentence}`, `Leave the hook out, or ${raise}.`];
  }
  return undefined;
}

/** The Deployment controller makes the ReplicaSet, so no dry run of ours would meet this limit. */
function checkControllerCount({ quotas = [], createsController }: Situation): Finding[] {
  const resource = 'count/replicasets.apps';
  const full = quotas.find(
    ({ status }) => (parseAmounts(status?.used)[resource] ?? 0) >= (parseAmounts(status?.hard)[resource] ?? Infinity),
  );
  if (!full || createsController !== 'ReplicaSet') return [];
  const message = `Quota ${full.metadata.name} allows ${full.status?.hard?.[resource] ?? ''} ReplicaSets, which exist, and the new version needs one more.`;
  return [error('QuotaExceeded', message, `Delete an empty ReplicaSet, or raise ${resource}.`)];
}
