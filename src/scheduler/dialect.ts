import { mergeOver } from '../model/pipeline.js';
import { type Entry, names } from './config.js';
import { MEASUREMENTS } from './measured.js';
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

/** By extension point: plugins' names, each with its weight after a colon. */
type Words = Record<string, string>;

/** What one binary does under one API. `optional` is what can be enabled at a point besides its own defaults. */
type Measured = Record<'defaults' | 'optional', Words> & Record<'locks' | 'defaultLock', string>;

/** By version and API, as in `1.23 v1beta3`. */
const MEASURED = new Map<string, Measured>();
for (const [name, changes] of Object.entries(MEASUREMENTS))
  MEASURED.set(name, mergeOver([...MEASURED.values()].at(-1), changes) as Measured);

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
  // The two alpha APIs differ only in where their keys stand.
  const name = `1.${measuredMinor(minor, api)} ${api === 'v1alpha1' ? 'v1alpha2' : api}`;
  const { defaults = {}, optional = {} } = MEASURED.get(name) ?? {};
  const [, binary] = [...MEASURED].find(([each]) => each.startsWith(`1.${measuredMinor(minor, 'v1')} `)) ?? [];
  const { locks = '', defaultLock = '' } = binary ?? {};
  const points = [...new Set([defaults, optional].flatMap((words) => Object.keys(words).sort()))].filter(
    (point) => point !== 'multiPoint',
  );
  const offered = (point: string): string[] => names([...entriesOf(defaults[point]), ...entriesOf(optional[point])]);
  return {
    minor,
    api,
    label: `1.${minor} (${api})`,
    overrides: isAtLeast(api, 'v1beta2'),
    hasMultiPoint: isAtLeast(api, 'v1beta3'),
    defaults: Object.fromEntries(
      Object.keys(defaults)
        .sort()
        .map((point) => [point, entriesOf(defaults[point])]),
    ),
    offers: Object.fromEntries(points.map((point) => [point, offered(point)])),
    locks: locks.split(' '),
    // Leases became the default only in 1.20, which otherwise stands in for 1.19.
    defaultLock: minor === 19 ? 'endpointsleases' : defaultLock,
  };
}

/** Every plugin that some version has built in. Any other is out of tree. */
export const BUILT_IN = new Set(
  [...MEASURED.values()]
    .flatMap(({ defaults, optional }) => [...Object.values(defaults), ...Object.values(optional)])
    .flatMap((words) => names(entriesOf(words))),
);

export function isOffered({ offers }: Dialect, name: string, point = 'multiPoint'): boolean {
  return (point === 'multiPoint' ? Object.values(offers).flat() : (offers[point] ?? [])).includes(name);
}
