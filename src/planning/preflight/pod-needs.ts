import type { Container, Pod } from '../../model/kubernetes.js';
import type { LimitRange } from './situation.js';

/** Amounts by resource, in thousandths, so that CPU is a whole number. */
export type Amounts = Record<string, number>;

const SCALES: Readonly<Record<string, number>> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
};
const BINARY: readonly string[] = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

export function parseQuantity(quantity: string | number): number {
  const [, digits = '0', suffix = ''] = /^([-+]?[\d.]+(?:[eE][-+]?\d+)?)(\w*)$/.exec(String(quantity)) ?? [];
  const scale = BINARY.includes(suffix) ? 1024 ** (BINARY.indexOf(suffix) + 1) : (SCALES[suffix] ?? 1);
  return Math.round(Number(digits) * scale * 1000);
}

export function formatQuantity(resource: string, thousandths: number): string {
  const value = thousandths / 1000;
  return /memory|storage|hugepages/.test(resource) ? `${Math.ceil(value / 2 ** 20)}Mi` : String(value);
}

export function parseAmounts(quantities: Record<string, string> = {}): Amounts {
  return Object.fromEntries(
    Object.entries(quantities).map(([resource, quantity]) => [resource, parseQuantity(quantity)]),
  );
}

function combine(a: Amounts, b: Amounts, how: (a: number, b: number) => number): Amounts {
  const combined = { ...a };
  for (const [resource, amount] of Object.entries(b)) combined[resource] = how(a[resource] ?? 0, amount);
  return combined;
}

export const add = (a: Amounts, b: Amounts): Amounts => combine(a, b, (x, y) => x + y);

export function total(all: Amounts[]): Amounts {
  const sums: Amounts = {};
  for (const amounts of all)
    for (const resource in amounts) sums[resource] = (sums[resource] ?? 0) + (amounts[resource] ?? 0);
  return sums;
}

/** A pod's effective amounts: its containers and sidecars together, or its greediest init container if that is more. */
export function amountsOf({ spec }: Pod, which: 'requests' | 'limits'): Amounts {
  const own = ({ resources }: Container): Amounts => parseAmounts(resources?.[which]);
  let [sidecars, peak]: [Amounts, Amounts] = [{}, {}];
  for (const container of spec?.initContainers ?? []) {
    const running = add(sidecars, own(container));
    if (container.restartPolicy === 'Always') sidecars = running;
    peak = combine(peak, running, Math.max);
  }
  const containers = combine((spec?.containers ?? []).map(own).reduce(add, sidecars), peak, Math.max);
  return add({ ...containers, ...parseAmounts(spec?.resources?.[which]) }, parseAmounts(spec?.overhead));
}

/** What admission would fill in, for when the API server cannot be asked: a limit is also a request. */
export function withDefaults(pod: Pod, limitRanges: LimitRange[] = []): Pod {
  if (!pod.spec) return pod;
  const ranges = limitRanges.flatMap(({ spec }) => spec?.limits ?? []).filter(({ type }) => type === 'Container');
  const defaults = (field: string): Record<string, string> =>
    Object.assign(
      {},
      ...ranges.map((range) => (range as unknown as Record<string, object | undefined>)[field]),
    ) as Record<string, string>;
  const fill = (container: Container): Container => {
    const { requests, limits } = container.resources ?? {};
    return {
      ...container,
      resources: {
        limits: { ...defaults('default'), ...limits },
        requests: { ...defaults('defaultRequest'), ...limits, ...requests },
      },
    };
  };
  return {
    ...pod,
    spec: {
      ...pod.spec,
      containers: pod.spec.containers.map(fill),
      initContainers: pod.spec.initContainers?.map(fill),
    },
  };
}

interface HostPort {
  port: number;
  protocol: string;
  address: string;
}

export function hostPortsOf({ spec }: Pod): HostPort[] {
  const sidecars = (spec?.initContainers ?? []).filter(({ restartPolicy }) => restartPolicy === 'Always');
  return [...sidecars, ...(spec?.containers ?? [])]
    .flatMap(({ ports = [] }) => ports)
    .map(({ hostPort, containerPort, protocol = 'TCP', hostIP = '0.0.0.0' }) => ({
      port: spec?.hostNetwork ? containerPort : (hostPort ?? 0),
      protocol,
      address: hostIP,
    }))
    .filter(({ port }) => port > 0);
}

export function sharedHostPort(ours: HostPort[], other: Pod): number | undefined {
  if (ours.length === 0) return undefined;
  const clash = (a: HostPort, b: HostPort): boolean =>
    a.port === b.port &&
    a.protocol === b.protocol &&
    (a.address === b.address || [a.address, b.address].includes('0.0.0.0'));
  return hostPortsOf(other).find((theirs) => ours.some((own) => clash(own, theirs)))?.port;
}
