import { parseDocument, visit } from 'yaml';
import { type ContainerEdit, PROBES } from '../manifests/container-edit.js';
import { error, type Finding, info, invalidInput, problem, warning } from '../model/findings.js';
import type { Container } from '../model/kubernetes.js';
import type { LeaderLock, SchedulerOrder } from '../model/scheduler.js';
import { flagValue, minorOfImage, parseVersion, withFlag } from './index.js';
import { commandLine } from './pod-setup.js';

/** From this level on, a scheduler logs its effective configuration and each pod that it binds. */
const READABLE_LEVEL = 2;

export function chooseVersions(order: SchedulerOrder, liveImage: string): { from: string; to: string } {
  const from = versionOf('from', order.from, liveImage);
  const to = order.image === undefined ? parseVersion(order.to ?? '', 'to') : versionOf('to', order.to, order.image);
  if (order.image === undefined && to !== from)
    throw invalidInput(`image is missing: ${liveImage} is ${from}, and to is ${to}.`, `Give the image of ${to}.`);
  return { from, to };
}

function versionOf(field: string, given: string | undefined, image: string): string {
  const tagged = minorOfImage(image);
  const text = given ?? tagged;
  if (text === undefined)
    throw invalidInput(`${field} is missing, and the tag of ${image} is no Kubernetes version.`, `Give ${field}.`);
  const version = parseVersion(text, field);
  if (tagged !== undefined && tagged !== version)
    throw invalidInput(`${field} is ${version}, but the image is ${image}.`, `Leave ${field} out, or correct it.`);
  return version;
}

function minor(version: string): number {
  return Number(/^v?1\.(\d+)/.exec(version)?.[1]);
}

/** Kubernetes supports a scheduler of the API server's minor version, or of the one before. */
export function checkSkew(scheduler: string, apiServer: string): void {
  const behind = minor(apiServer) - minor(scheduler);
  if (behind === 0 || behind === 1) return;
  throw problem(
    'UnsupportedCluster',
    `Kubernetes does not support a ${scheduler} scheduler with an API server of ${apiServer}. It may look healthy and bind nothing.`,
    behind < 0 ? 'Upgrade the API server first.' : `Upgrade to 1.${minor(apiServer) - 1} or 1.${minor(apiServer)}.`,
  );
}

export function makeReadable(given: string[]): { flags: string[]; findings: Finding[] } {
  let flags = given;
  const changes: string[] = [];
  const level = Number(flagValue(flags, 'v') ?? 0);
  if (!(level >= READABLE_LEVEL)) {
    flags = withFlag(flags, 'v', String(READABLE_LEVEL));
    changes.push(`The log level is raised to --v=${READABLE_LEVEL}`);
  }
  if (flagValue(flags, 'logtostderr') === 'false' && flagValue(flags, 'alsologtostderr') !== 'true') {
    flags = withFlag(flags, 'alsologtostderr', 'true');
    changes.push('--alsologtostderr is set');
  }
  const why = "so that the new pods' configuration can be read from their logs. It stays so afterwards.";
  return { flags, findings: changes.map((change) => info('SettingOverridden', `${change}, ${why}`)) };
}

type Locks = Record<'before' | 'after', LeaderLock | null>;

/** A combined lock holds both of its objects, and so excludes a holder of either. */
function objectsOf({ type, namespace, name }: LeaderLock): string[] {
  return (type.match(/endpoints|configmaps|leases/g) ?? []).map((kind) => `${kind} ${namespace}/${name}`);
}

/** Why old and new pods must not run together, if that is so. `mixed`: pods of a third version may be running. */
export function checkLeaders({ before, after }: Locks, mixed: boolean): Finding | undefined {
  const fullStop = (cause: string): Finding =>
    warning(
      'Downtime',
      `${cause}, so an old and a new pod would both lead. Every old pod stops first, and nothing is scheduled meanwhile.`,
      'Choose a quiet moment.',
    );
  if (!before || !after) return fullStop('Leader election is off');
  const [held, wanted] = [objectsOf(before), objectsOf(after)];
  if (mixed) return fullStop('Pods of several versions are running, whose locks may differ');
  const shared = held.some((one) => wanted.includes(one));
  return shared ? undefined : fullStop(`The leader lock changes from ${held.join(' and ')} to ${wanted.join(' and ')}`);
}

const PLAIN_PORT = 10251;
const SECURE_PORT = 10259;

/** From 1.23 on there is no plain HTTP port. A liveness probe there would kill each pod soon after its verification. */
export function moveProbes(
  container: Container,
  flags: string[],
  to: string,
): { probes?: ContainerEdit['probes']; findings: Finding[] } {
  const plain = [PLAIN_PORT, Number(flagValue(commandLine(container).flags, 'port'))];
  const named = (container.ports ?? []).filter(({ containerPort }) => plain.includes(containerPort));
  const gone = [...plain, ...named.map(({ name }) => name)];
  const names = PROBES.filter((name) => {
    const { httpGet, tcpSocket } = container[name] ?? {};
    return gone.includes((httpGet ?? tcpSocket)?.port ?? -1);
  });
  if (minor(to) < 23 || names.length === 0) return { findings: [] };
  const port = Number(flagValue(flags, 'secure-port') ?? SECURE_PORT);
  const cause = `${to} has no plain HTTP port for the ${names.join(' and ')}`;
  if (!port)
    return { findings: [error('NotReady', `${cause}, and --secure-port is 0.`, 'Give it a secure port first.')] };
  return { probes: { names, port }, findings: [info('Converted', `${cause}. HTTPS on port ${port} takes its place.`)] };
}

/** A scheduler that places its own pods depends on itself for the way back. */
export function checkSelfScheduling(schedulerName: string, profiles: string[], fullStop: boolean): Finding[] {
  if (!profiles.includes(schedulerName)) return [];
  const cause = `The scheduler's own pods have schedulerName ${schedulerName}, which it serves itself.`;
  const remedy = 'Let another scheduler place them. If one of that name is running too, that is enough.';
  if (fullStop)
    return [
      error(
        'Unschedulable',
        `${cause} After a full stop, nothing would place the new ones.`,
        `${remedy} Then use force.`,
      ),
    ];
  return [
    warning('Unschedulable', `${cause} If the new version binds nothing, a rollback cannot place its pods.`, remedy),
  ];
}

/** An extender's private key or password must not reach a history or a terminal. */
export function maskKeys(given: string): string {
  const file = given.replace(/(:\/\/)[^\s/@]+@/g, '$1masked@');
  if (!/keyData/i.test(file)) return file;
  const document = parseDocument(file);
  visit(document, {
    Pair(_, pair) {
      if (/^keyData$/i.test(String(pair.key))) pair.value = document.createNode('(masked)');
    },
  });
  return document.toString();
}
