// Usage: npm run scheduler-data. Asks each kube-scheduler binary what it has, and writes src/scheduler/measured.ts.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { findServers, RELEASES } from '../src/sandbox/releases.js';
import { loadOnBinary } from '../test/support/scheduler-binary.js';
import { sourceOf } from './scheduler-source.js';

type Lists = Record<string, string[]>;

// v1alpha1 is left out: the scheduler turns it into v1alpha2.
const APIS = ['v1alpha2', 'v1beta1', 'v1beta2', 'v1beta3', 'v1'];
const LOCKS = ['endpoints', 'configmaps', 'endpointsleases', 'configmapsleases', 'leases'];
const METHOD =
  /scheduler\/framework\/plugins\/\w+\.\(\*(\w+)\)\.(PreEnqueue|Less|PreFilter|Filter|PostFilter|PreScore|Score|Reserve|PreBind|Bind|PostBind)\0/g;

/** Go types whose plugin has another name. */
const NAMES: Lists = {
  Fit: ['NodeResourcesFit'],
  BalancedAllocation: ['NodeResourcesBalancedAllocation'],
  LeastAllocated: ['NodeResourcesLeastAllocated'],
  MostAllocated: ['NodeResourcesMostAllocated'],
  ResourceLimits: ['NodeResourceLimits'],
  CSILimits: ['NodeVolumeLimits'],
  nonCSILimits: ['EBSLimits', 'GCEPDLimits', 'AzureDiskLimits', 'CinderLimits'],
};
const RATIO = {
  name: 'RequestedToCapacityRatio',
  args: { shape: [{ utilization: 0, score: 1 }], resources: [{ name: 'cpu', weight: 1 }] },
};

const mapLists = <T>(lists: Lists, change: (names: string[]) => T) =>
  Object.fromEntries(Object.entries(lists).map(([point, names]) => [point, change(names)]));

function configOf(api: string, profile: object = {}, rest: object = {}) {
  const head = { apiVersion: `kubescheduler.config.k8s.io/${api}`, kind: 'KubeSchedulerConfiguration' };
  return { ...head, ...rest, profiles: [profile] };
}

/** No command lists the plugins, but Go keeps the names of their methods. The binary confirms each one later. */
function candidatesIn(program: string): Lists {
  const lists: Lists = {};
  for (const [, type, method] of readFileSync(program, 'latin1').matchAll(METHOD)) {
    // Any type that can be sorted has a Less.
    if (method === 'Less' && !type!.endsWith('Sort')) continue;
    const point = method === 'Less' ? 'queueSort' : method![0]!.toLowerCase() + method!.slice(1);
    (lists[point] ??= []).push(...(NAMES[type!] ?? [type![0]!.toUpperCase() + type!.slice(1)]));
  }
  return mapLists(lists, (names) => [...new Set(names)].sort());
}

/** Enables all the names at one point, and takes out whichever the binary objects to until it loads. */
async function accepted(version: string, api: string, point: string, names: string[], disabled = [{ name: '*' }]) {
  const enabled = names.map((name) => ({ name }));
  const profile = {
    plugins: { [point]: { enabled, disabled } },
    pluginConfig: names.includes(RATIO.name) ? [RATIO] : [],
  };
  const { loads, complaint } = await loadOnBinary(version, { config: configOf(api, profile) });
  if (loads) return names;
  const culprit = [...complaint.matchAll(/"(\w+)\\?"/g)].map(([, name]) => name!).find((name) => names.includes(name));
  const rest = names.filter((name) => name !== culprit);
  if (culprit) return accepted(version, api, point, rest, disabled);
  if (/unknown field/.test(complaint) || (disabled.length === 0 && /one queue sort/.test(complaint))) return [];
  throw new Error(`${version} ${api} ${point}: ${complaint}`);
}

async function offersOf(version: string, api: string, candidates: Lists) {
  const offers: Lists = {};
  for (const [point, names] of Object.entries(candidates)) {
    // Of the resource scorers, 1.22 takes Fit only on its own.
    const alone = point === 'score' ? names.filter((name) => name === 'NodeResourcesFit') : [];
    const groups = [names.filter((name) => !alone.includes(name)), alone].filter((group) => group.length > 0);
    for (const group of groups) (offers[point] ??= []).push(...(await accepted(version, api, point, group)));
  }
  return offers;
}

/** 1.18 dumps no plugins, but refuses to enable a default twice. Its weights cannot be asked for offline. */
async function defaultsByRefusal(version: string, api: string, offers: Lists) {
  const defaults: Lists = {};
  for (const [point, names] of Object.entries(offers)) {
    const others = await accepted(version, api, point, names, []);
    const weight = (name: string) => (point !== 'score' ? '' : name === 'NodePreferAvoidPods' ? ':10000' : ':1');
    defaults[point] = names.filter((name) => !others.includes(name)).map((name) => name + weight(name));
  }
  return defaults;
}

function defaultsOfDump(dump: any): Lists {
  const word = ({ name, weight }: any) => (weight ? `${name}:${weight}` : name);
  const sets = Object.entries<any>(dump.profiles[0].plugins);
  return Object.fromEntries(sets.map(([point, set]) => [point, (set?.enabled ?? []).map(word)]));
}

function compact(lists: Lists) {
  const filled = Object.entries(lists).filter(([, names]) => names.length > 0);
  return mapLists(Object.fromEntries(filled.sort(([a], [b]) => a.localeCompare(b))), (names) => names.join(' '));
}

async function measure(version: string, program: string) {
  const candidates = candidatesIn(program);
  const apis: Record<string, object> = {};
  let newest = '';
  for (const api of APIS) {
    const { loads, dump } = await loadOnBinary(version, { config: configOf(api) });
    if (!loads) continue;
    const offers = await offersOf(version, api, candidates);
    const defaults = dump ? defaultsOfDump(dump) : await defaultsByRefusal(version, api, offers);
    const isDefault = (point: string, name: string) => defaults[point]?.some((word) => word.split(':')[0] === name);
    const extras = Object.entries(offers).map(([point, names]) => [point, names.filter((n) => !isDefault(point, n))]);
    apis[api] = { defaults: compact(defaults), optional: compact(Object.fromEntries(extras)) };
    newest = api;
  }
  const locks: string[] = [];
  for (const resourceLock of LOCKS) {
    const config = configOf(newest, {}, { leaderElection: { resourceLock } });
    if ((await loadOnBinary(version, { config })).loads) locks.push(resourceLock);
  }
  const defaultLock = /--leader-elect-resource-lock .*?\(default "(\w+)"\)/s.exec(helpOf(program))?.[1];
  return { defaultLock, locks: locks.join(' '), apis };
}

const helpOf = (program: string) => execFileSync(program, ['--help'], { encoding: 'utf8', stdio: 'pipe' });

const binaries: Record<string, object> = {};
const flagVersions: Lists = {};
for (const release of RELEASES) {
  const version = release.replace(/\.\d+$/, '');
  const program = (await findServers(version))['kube-scheduler'];
  binaries[version] = await measure(version, program);
  for (const [, flag] of helpOf(program).matchAll(/^ {2}(?:-\w, | {4})--([\w-]+)/gm))
    (flagVersions[flag!] ??= []).push(version);
  console.error(`Measured ${release}`);
}
const flags: Lists = {};
for (const [flag, versions] of Object.entries(flagVersions))
  (flags[`${versions[0]}-${versions.at(-1)}`] ??= []).push(flag);

writeFileSync('src/scheduler/measured.ts', sourceOf(RELEASES, binaries, compact(flags)));
