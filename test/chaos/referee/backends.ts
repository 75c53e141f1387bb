// Where requests go, by Gateway API's and Kubernetes' own rules.
import { viewOf } from '../../support/referee.js';
import type { Frame } from './replay.js';

export const routeIn = ({ objects }: Frame) => objects.find(({ kind }) => kind === 'HTTPRoute');

export const serviceIn = ({ objects }: Frame, name: string) =>
  objects.find(({ kind, metadata }) => kind === 'Service' && metadata.name === name);

export const selects = (service: any, { metadata }: any) =>
  service !== undefined &&
  Object.entries(service.spec.selector).every(([key, value]) => metadata.labels[key] === value);

export const readyBehind = (frame: Frame, name: string) => {
  const service = serviceIn(frame, name);
  return frame.objects.filter((pod) => pod.kind === 'Pod' && viewOf(pod).ready && selects(service, pod));
};

const hasHeader = ({ matches = [] }: any) => matches.some(({ headers }) => headers?.length);

/** The Services that get requests. With no route, that is the workload's own. */
export function backendsIn(frame: Frame): string[] {
  const rules = routeIn(frame)?.spec.rules ?? [{ backendRefs: [{ name: 'web' }] }];
  const reached = rules.flatMap((rule) => rule.backendRefs.filter(({ weight = 1 }) => weight > 0 || hasHeader(rule)));
  return [...new Set<string>(reached.map(({ name }) => name))];
}

/** The highest percentage of a rule's requests that goes to a Service with only this image behind it. */
export function weightOf(frame: Frame, image: string) {
  const isOwn = ({ name }) => {
    const pods = name === 'web' ? [] : readyBehind(frame, name);
    return pods.length > 0 && pods.every((pod) => viewOf(pod).image === image);
  };
  const total = (backends: any[]) => backends.reduce((sum, { weight = 1 }) => sum + weight, 0);
  const rules = (routeIn(frame)?.spec.rules ?? []).filter((rule) => !hasHeader(rule));
  return Math.max(0, ...rules.map(({ backendRefs }) => (100 * total(backendRefs.filter(isOwn))) / total(backendRefs)));
}
