import { type Entry, names } from './config.js';
import { BINARIES, type Binary } from './measured.js';
import { apisOf, isAtLeast, measuredMinor } from './versions.js';

/** What one API version means to one version of the scheduler. */
export interface Dialect {
  minor: number;
  api: string;
  /** As in `1.23 (v1beta3)`. */
  label: string;
  /** Whether a default plugin may be enabled again, which then replaces it. */
  overrides: boolean;
  hasMultiPoint: boolean;
  defaults: Record<string, Entry[]>;
  /** The built-in plugins that can run at each extension point. */
  offers: Record<string, string[]>;
  locks: string[];
  defaultLock: string;
}

function entriesOf(words = ''): Entry[] {
  return words
    .split(' ')
    .filter(Boolean)
    .map((word) => {
      const [name = '', weight] = word.split(':');
      return weight ? { name, weight: Number(weight) } : { name };
    });
}

export function dialectOf(minor: number, api = apisOf(minor).at(-1) ?? ''): Dialect {
  const binaryFor = (some: string): Binary => BINARIES[`1.${measuredMinor(minor, some)}`] as Binary;
  // The two alpha APIs differ only in where their keys stand.
  const { defaults = {}, optional = {} } = binaryFor(api).apis[api === 'v1alpha1' ? 'v1alpha2' : api] ?? {};
  const points = Object.keys({ ...defaults, ...optional }).filter((point) => point !== 'multiPoint');
  const offered = (point: string): string[] => names([...entriesOf(defaults[point]), ...entriesOf(optional[point])]);
  return {
    minor,
    api,
    label: `1.${minor} (${api})`,
    overrides: isAtLeast(api, 'v1beta2'),
    hasMultiPoint: isAtLeast(api, 'v1beta3'),
    defaults: Object.fromEntries(Object.entries(defaults).map(([point, words]) => [point, entriesOf(words)])),
    offers: Object.fromEntries(points.map((point) => [point, offered(point)])),
    locks: binaryFor('v1').locks.split(' '),
    // Leases became the default only in 1.20, which otherwise stands in for 1.19.
    defaultLock: minor === 19 ? 'endpointsleases' : binaryFor('v1').defaultLock,
  };
}

/** Every plugin that some version has built in. Any other is out of tree. */
export const BUILT_IN = new Set(
  Object.values(BINARIES)
    .flatMap(({ apis }) => Object.values(apis))
    .flatMap(({ defaults, optional }) => [...Object.values(defaults), ...Object.values(optional)])
    .flatMap((words) => names(entriesOf(words))),
);

export function isOffered({ offers }: Dialect, name: string, point = 'multiPoint'): boolean {
  return (point === 'multiPoint' ? Object.values(offers).flat() : (offers[point] ?? [])).includes(name);
}
