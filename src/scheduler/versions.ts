import { type Finding, invalidInput, warning } from '../model/findings.js';

export const OLDEST = 18;
export const NEWEST = 34;
/** Newest first. */
export const KNOWN_MINORS = Array.from({ length: NEWEST - OLDEST + 1 }, (_, index) => NEWEST - index);

/** Oldest first, each with the first and the last minor version that loads it. */
const API_LIFE: Record<string, [number, number]> = {
  v1alpha1: [18, 18],
  v1alpha2: [18, 18],
  v1beta1: [19, 22],
  v1beta2: [22, 27],
  v1beta3: [23, 28],
  v1: [25, Infinity],
};
export const APIS = Object.keys(API_LIFE);
export const LAST_WITH_POLICY = 22;

export const minorOf = (version: string): number => Number(version.split('.')[1]);
export const isAtLeast = (api: string, other: string): boolean => APIS.indexOf(api) >= APIS.indexOf(other);

export function apisOf(minor: number): string[] {
  return Object.entries(API_LIFE).flatMap(([api, [first, last]]) => (first <= minor && minor <= last ? [api] : []));
}

export function lifeOf(api: string): string {
  const [first, last] = API_LIFE[api] ?? [OLDEST, Infinity];
  return first === last ? `1.${first}` : `1.${first} ${last === Infinity ? 'and later' : `to 1.${last}`}`;
}

export function parseVersion(text: string, field: string): string {
  const minor = Number(/^v?1\.([1-9]\d)(?:\.\d+)?(?:[-+][\w.+-]*)?$/.exec(text.trim())?.[1]);
  if (minor >= OLDEST) return `1.${minor}`;
  throw invalidInput(
    `${field}: "${text.slice(0, 40)}" is not a Kubernetes version that Rollward knows.`,
    `Give 1.${OLDEST} or later, as in 1.23 or v1.${NEWEST}.3.`,
  );
}

export function minorOfImage(image: string): string | undefined {
  const [, repository = '', major, minor] = /^([^@]*):v?([01])\.(\d\d)(?:[.+_-][^/@]*)?(?:@.*)?$/.exec(image) ?? [];
  // The scheduler-plugins project numbers its builds as the Kubernetes libraries do: v0.23 for 1.23.
  const isKubernetes = major === '1' || /scheduler-plugins|kube-scheduler$/.test(repository);
  return minor && isKubernetes ? `1.${minor}` : undefined;
}

/** The binary that stands in for a version of which there is none. */
export function measuredMinor(minor: number, api: string): number {
  if (minor === 19) return 20;
  if (minor === 28 && api === 'v1') return 29;
  return minor >= 26 && minor <= 28 ? 25 : Math.min(minor, NEWEST);
}

export function unmeasured(minor: number, api: string): Finding[] {
  const standIn = measuredMinor(minor, api);
  if (standIn === minor) return [];
  const message =
    minor > NEWEST
      ? `Kubernetes 1.${minor} is newer than Rollward's rules, so those of 1.${NEWEST} are used.`
      : `No 1.${minor} scheduler was measured, so the plugins and defaults of 1.${standIn} are used.`;
  return [warning('Unchecked', message, `Try the file with kube-scheduler 1.${minor} --write-config-to.`)];
}
