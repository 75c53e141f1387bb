import { viewOf } from '../support/referee.js';
import { IN_PLACE_KINDS, KINDS } from '../support/workloads.js';
import { FAULT_TYPES, ROUTED_FAULT_TYPES } from './draw.js';
import type { Entry } from './referee/ledger.js';
import { imageOf, isDraining } from './referee/replay.js';
import { overlaps, PROMISES, workflowsOf } from './referee/story.js';
import type { Report } from './run.js';

const outcomesOf = ({ story }: Report) => workflowsOf(story).map(({ result }) => result?.outcome ?? 'never ended');
const outagesOf = ({ story, startedAt, endedAt }: Report) =>
  story.outages.filter((outage) => overlaps(outage, startedAt, endedAt));
const seconds = (ms: number) => (ms / 1000).toFixed(2).padStart(7);

export function headline(report: Report) {
  const { story, violations, startedAt, endedAt } = report;
  const { seed, kind, size, release, routing } = story.draw;
  const manner = routing ? (routing.rules ? 'weighted ' : 'drained ') : '';
  const subject = release
    ? `${release.firstInstall ? 'install' : 'upgrade'} of a release`
    : `${manner}${kind} of ${size}`;
  const verdict = violations.length > 0 ? 'VIOLATION' : 'ok';
  return `seed ${seed}: ${verdict}, ${subject}, ${outcomesOf(report).join(' and ')} in ${seconds(endedAt - startedAt).trim()} s`;
}

function describeEntry({ object, deleted, version }: Entry) {
  const { kind, metadata, spec } = object;
  const subject = `#${version} ${kind} ${metadata.name}`;
  if (deleted) return `${subject} deleted`;
  if (kind === 'HTTPRoute') {
    const rules = spec.rules.map(({ backendRefs }) =>
      backendRefs.map(({ name, weight }) => `${name}=${weight}`).join(' '),
    );
    return `${subject} ${rules.join(' | ')}`;
  }
  if (kind === 'Lease') return `${subject} ${spec.holderIdentity}`;
  if (['Service', 'ConfigMap', 'Secret', 'PersistentVolumeClaim'].includes(kind))
    return `${subject} ${JSON.stringify(spec?.selector ?? object.data?.mode ?? '')}`;
  if (kind !== 'Pod') {
    const settings = JSON.stringify([spec?.replicas, spec?.strategy ?? spec?.updateStrategy, spec?.paused]);
    return `${subject} ${imageOf(object)} ${settings} ${metadata.annotations?.['rollward/fence'] ?? ''}`;
  }
  const { image, ready, terminating } = viewOf(object);
  return `${subject} ${image} ${terminating ? 'terminating' : ready ? 'ready' : 'not ready'}${isDraining(object) ? ', draining' : ''}`;
}

/** Only the events that change what is said of their object. */
function changesIn(entries: Entry[]) {
  const last = new Map<string, string>();
  return entries.flatMap((entry) => {
    const text = describeEntry(entry);
    const [uid, state] = [entry.object.metadata.uid, text.slice(text.indexOf(' '))];
    if (last.get(uid) === state) return [];
    last.set(uid, state);
    return { at: entry.at, text };
  });
}

export function explain(report: Report, { flags = '', events = false } = {}) {
  const { story, hits, violations, startedAt } = report;
  const timeline = [
    ...hits.map(({ at, type, what }) => ({ at, text: `${type} ${what}` })),
    ...story.failedQueries.map(({ id, from, message }) => ({ at: from, text: `a query of ${id} fails: ${message}` })),
    ...outagesOf(report).map(({ type, from, to }) => ({
      at: from,
      text: `${type} for all runs, until ${seconds(to - startedAt).trim()}`,
    })),
    ...(events ? changesIn(report.entries) : []),
  ].sort((a, b) => a.at - b.at);
  return [
    ...violations.map(({ promise, message }) => `Promise ${promise} (${PROMISES[promise]}): ${message}`),
    `Repeat: npm run chaos -- --seed ${story.draw.seed} --runs 1${flags}`,
    `Draw: ${JSON.stringify(story.draw)}`,
    ...timeline.map(({ at, text }) => `${seconds(at - startedAt)} s  ${text}`),
    ...workflowsOf(story).flatMap(({ id, result }) => [
      `${id}: ${result?.outcome ?? 'open'}. ${result?.message ?? ''}`,
      ...(result?.findings ?? []).map(({ code, message }) => `  ${code}: ${message}`),
    ]),
  ].join('\n  ');
}

function table(head: string[], rows: (string | number)[][]) {
  const line = ([name, ...cells]: (string | number)[]) =>
    String(name).padEnd(24) + cells.map((cell) => String(cell).padStart(12)).join('');
  return [head, ...rows].map(line).join('\n');
}

/** What was exercised, as opposed to what was drawn. */
export function summarize(reports: Report[]) {
  const runs = (matches: (report: Report) => boolean) => reports.filter(matches).length;
  const outcomes = reports.flatMap(outcomesOf);
  const kindOf = ({ story: { draw } }: Report) => (draw.release ? 'release' : draw.kind);
  const kinds = [...KINDS, ...IN_PLACE_KINDS, 'release'].map((kind) => [
    kind,
    runs((report) => kindOf(report) === kind),
    runs((report) => kindOf(report) === kind && report.violations.length > 0),
  ]);
  const faults = [...FAULT_TYPES, ...ROUTED_FAULT_TYPES].map((type) => {
    const isOne = (candidate: { type: string }) => candidate.type === type;
    return [
      type,
      runs(({ story }) => story.draw.faults.some(isOne)),
      runs(({ hits }) => hits.some(isOne)),
      runs((report) => !report.hits.some(isOne) && outagesOf(report).some(isOne)),
    ];
  });
  const features = ['verifySeconds', 'hooksExit', 'checkExit', 'blueGreen', 'pipelineExit', 'resizesAtGate'].map(
    (name) => [
      name.replace(/Exit|Seconds/, ''),
      runs(
        ({ story }) =>
          story.draw.features[name] !== undefined && (name !== 'resizesAtGate' || story.resizes.length > 0),
      ),
    ],
  );
  const parts = ['firstInstall', 'third', 'movesSelector', 'jobExit'].map((name) => [
    `release: ${name.replace('Exit', '')}`,
    runs(({ story }) => (story.draw.release?.[name] ?? false) !== false),
  ]);
  const routed = [
    ['route', runs(({ story }) => Boolean(story.draw.routing?.rules))],
    ['route: header', runs(({ story }) => story.draw.steps.some((step) => 'header' in step))],
    ['drain alone', runs(({ story: { draw } }) => draw.routing !== undefined && !draw.routing.rules)],
  ];
  const ends = [...new Set(outcomes)].sort().map((name) => [name, outcomes.filter((other) => other === name).length]);
  return [
    table(['Kind', 'runs', 'violated'], kinds),
    table(['Feature', 'runs'], [...features, ...parts, ...routed]),
    table(['Fault, in runs', 'drawn', 'hit', 'bystander'], faults),
    table(['Outcome', 'workflows'], ends),
  ].join('\n\n');
}
