import type { ContainerEdit } from '../manifests/container-edit.js';
import { digest, sameValue } from '../model/digest.js';
import { type Finding, info, invalidInput, warning } from '../model/findings.js';
import { omit } from '../model/json.js';
import { type ConfigMap, LAST_APPLIED } from '../model/kubernetes.js';
import type { ProfileWeights, SchedulerOrder, SchedulerReport, WeightChange, Weights } from '../model/scheduler.js';
import { compareWeights, convertSetup, withFlag } from './index.js';
import type { LiveSetup } from './live/setup.js';
import { type PodSpec, withFlags } from './pod-setup.js';
import {
  checkLeaders,
  checkSelfScheduling,
  checkSkew,
  chooseVersions,
  makeReadable,
  moveProbes,
} from './upgrade-rules.js';

export interface LiveScheduler extends Omit<LiveSetup, 'unreadable'> {
  name: string;
  namespace: string;
  spec: PodSpec;
  apiServerVersion: string;
  /** The replicas whose weights could be verified. */
  running: { pod: string; profiles: ProfileWeights[] }[];
  /** Its pods are of more than one version. */
  mixed: boolean;
}

export interface Upgrade {
  report: SchedulerReport;
  edit: ContainerEdit;
  file: string;
  /** Absent when the live ConfigMap is already right. */
  configMap?: ConfigMap;
  findings: Finding[];
}

/** For a scheduler that has had no file. */
const FIRST = { volume: 'kube-scheduler-config', mountPath: '/etc/kube-scheduler-config', key: 'config.yaml' };

/** The one change of image, flags and file that upgrades a scheduler. */
export function planUpgrade(order: SchedulerOrder, live: LiveScheduler): Upgrade {
  const { container, setup, source } = live;
  const { from, to } = chooseVersions(order, container.image ?? '');
  checkSkew(to, live.apiServerVersion);
  const { file, profiles, locks, ...converted } = convertSetup({ setup, from, to, weights: order.weights ?? 'adopt' });
  if (/\$\(\w+\)/.test(file) && !setup.file?.includes('$('))
    throw invalidInput(
      'A flag that has to move into the file refers to a variable, as $(NAME), and nothing would expand it there.',
      'Write its value out in the Deployment first.',
    );
  const readable = makeReadable(converted.flags);
  const flags = source ? readable.flags : withFlag(readable.flags, 'config', `${FIRST.mountPath}/${FIRST.key}`);

  const { probes, findings: probeFindings } = moveProbes(container, flags, to);
  const stale = checkRunning(live.running, profiles);
  const configMap = source && file === setup.file && stale.length === 0 ? undefined : successorOf(live, file);
  const configName = (configMap ?? source?.configMap)?.metadata.name ?? '';
  const image = order.image ?? container.image;
  const sameFlags = sameValue(flags, setup.flags);
  const twoLeaders = configMap || image !== container.image || !sameFlags ? checkLeaders(locks, live.mixed) : undefined;
  const fullStop = twoLeaders !== undefined;
  const names = profiles.map(({ name }) => name);

  return {
    report: {
      from,
      to,
      profiles,
      flags: { removed: missingFrom(flags, setup.flags), added: missingFrom(setup.flags, flags) },
      configMap: configName,
      fullStop,
    },
    edit: {
      name: container.name,
      image,
      ...(sameFlags ? { command: container.command, args: container.args } : withFlags(container, flags)),
      volume: source?.volume ?? FIRST.volume,
      configMap: configName,
      mountPath: source ? undefined : FIRST.mountPath,
      probes,
    },
    file,
    configMap,
    findings: [
      ...compareWeights(order.expect ?? {}, sideOf(profiles, 'after'), 'The converted file'),
      ...converted.findings,
      ...stale,
      ...readable.findings,
      ...probeFindings,
      ...(twoLeaders ? [twoLeaders] : []),
      ...checkSelfScheduling(live.spec.schedulerName ?? 'default-scheduler', names, fullStop),
      ...(configMap ? [info('Converted', `The file for ${to} goes into a new ConfigMap, ${configName}.`)] : []),
    ],
  };
}

export function sideOf(profiles: WeightChange[], side: 'before' | 'after'): ProfileWeights[] {
  return profiles.map((profile) => ({ name: profile.name, scoreWeights: profile[side] }));
}

/** In the form that `compareWeights` takes. */
export function asExpectation(profiles: ProfileWeights[]): Weights {
  return Object.fromEntries(
    profiles.flatMap(({ name, scoreWeights }) =>
      Object.entries(scoreWeights).map(([plugin, weight]) => [`${name}/${plugin}`, weight]),
    ),
  );
}

function missingFrom(list: string[], words: string[]): string[] {
  return words.filter((word) => !list.includes(word));
}

/** A scheduler reads its file once, so an edit since its start is not in effect. */
function checkRunning(running: LiveScheduler['running'], profiles: WeightChange[]): Finding[] {
  const expected = asExpectation(sideOf(profiles, 'before'));
  const differences = running.flatMap(({ pod, profiles: seen }) => compareWeights(expected, seen, `Pod ${pod}`));
  if (differences.length === 0) return [];
  return [
    warning(
      'WeightMismatch',
      'The running pods do not have the weights of their file. The upgrade, and a rollback, go by the file.',
      'Check who edited the ConfigMap after they started.',
      differences.slice(0, 10).map(({ message }) => message),
    ),
  ];
}

/** Named after its content, so that a repeated attempt makes the same one. The old one's other keys come along. */
function successorOf({ name, namespace, source }: LiveScheduler, file: string): ConfigMap {
  const old = source?.configMap;
  const content = { data: { ...old?.data, [source?.key ?? FIRST.key]: file }, binaryData: old?.binaryData };
  const stem = (old?.metadata.name ?? `${name}-config`).replace(/-[\da-f]{10}$/, '').slice(0, 240);
  // A tool that finds its own marks on an object that it did not apply would prune it.
  const unmarked = (marks: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(marks).filter(([key]) => !/helm|argo|flux|managed-by|instance$/.test(key)));
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: {
      name: `${stem}-${digest(content).slice(0, 10)}`,
      namespace,
      labels: unmarked(old?.metadata.labels),
      annotations: unmarked(omit(old?.metadata.annotations, LAST_APPLIED)),
    },
    ...content,
    immutable: old?.immutable,
  };
}
