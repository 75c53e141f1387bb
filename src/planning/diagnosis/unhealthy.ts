import type { Controller, KubeObject, Pod } from '../../model/kubernetes.js';
import type { Observation } from '../scaling/observation.js';
import type { Evidence } from './evidence.js';
import { leavingPods, troubledPods } from './index.js';
import { hasEmptyPlace, refusalOf } from './refusal.js';

/** What is worth a look beyond the watches. It does not grow with the workload. */
export interface Unhealthy {
  /** Whose Events to read. */
  objects: KubeObject[];
  nodes: string[];
  leases: boolean;
}

const MOST_PODS = 3;
const MOST_NODES = 10;
/** Most pods start or stop in less time than this. */
const SLOW_AFTER_MS = 5000;

export function unhealthyAmong(pods: Pod[], leaving: Pod[] = [], refused?: Controller): Unhealthy {
  const few = pods.slice(0, MOST_PODS);
  const nodes = new Set([...few, ...leaving].flatMap(({ spec }) => spec?.nodeName ?? []));
  return {
    objects: refused ? [refused, ...few] : few,
    nodes: [...nodes].slice(0, MOST_NODES),
    leases: few.some(({ status }) => status?.phase === 'Running'),
  };
}

export function isSlow({ metadata }: Pod, now: number): boolean {
  const { creationTimestamp = '', deletionTimestamp, deletionGracePeriodSeconds = 0 } = metadata;
  const since = deletionTimestamp
    ? Date.parse(deletionTimestamp) - deletionGracePeriodSeconds * 1000
    : Date.parse(creationTimestamp);
  return now - since >= SLOW_AFTER_MS;
}

/** When the rollout is about to fail, a troubled pod counts however young it is. */
export function unhealthyIn(observation: Observation, gathered: Evidence, now: number, failing: boolean): Unhealthy {
  const pods = troubledPods(observation, gathered, now)
    .filter(({ pod, cause }) => failing || cause.finding.code !== 'NotReady' || isSlow(pod, now))
    .map(({ pod }) => pod);
  const leaving = leavingPods(observation)
    .filter((pod) => failing || isSlow(pod, now))
    .sort((a, b) => (a.metadata.deletionTimestamp ?? '').localeCompare(b.metadata.deletionTimestamp ?? ''));
  const controller = observation.new?.controller;
  const refused = controller && (refusalOf(controller) !== undefined || hasEmptyPlace(observation));
  return unhealthyAmong(pods, leaving, refused ? controller : undefined);
}
