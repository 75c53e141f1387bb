import type { KubeApi } from '../../kubernetes/api.js';
import { ApiError } from '../../kubernetes/api-error.js';
import { digest } from '../../model/digest.js';
import type { ContainerRef } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';

/** A stored format. Each key is `POD.CONTAINER`, and each value is text. */
interface LogSecret extends KubeObject {
  type: string;
  data?: Record<string, string>;
}

const TYPE = 'rollward/log-v1';
/** The keys, latest first and separated by commas. */
const ORDER = 'logs.rollward/order';
const MOST_FAILURES = 5;
const LONGEST_NAME = 253;

function fitted(name: string): string {
  return name.length > LONGEST_NAME ? `${name.slice(0, 200).replace(/\W+$/, '')}-${digest(name)}` : name;
}

/** `workload` is as in `deployment/web`. With an `owner`, the Secret goes when that does. */
export function logSecretWith(
  earlier: LogSecret | undefined,
  { workload, owner }: { workload: string; owner?: KubeObject },
  container: ContainerRef,
  lines: string[],
): LogSecret {
  const key = keyOf(container);
  const others = (earlier?.metadata.annotations?.[ORDER]?.split(',') ?? [])
    .filter((other) => other !== key)
    .slice(0, MOST_FAILURES - 1);
  const { apiVersion, kind, metadata } = owner ?? {};
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      name: nameOf(workload),
      namespace: container.namespace,
      labels: { 'app.kubernetes.io/managed-by': 'rollward' },
      annotations: { [ORDER]: [key, ...others].join(',') },
      ...(apiVersion &&
        kind &&
        metadata?.uid && { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }] }),
    },
    type: TYPE,
    data: {
      ...Object.fromEntries(others.map((other) => [other, earlier?.data?.[other] ?? ''])),
      [key]: Buffer.from(`${lines.join('\n')}\n`).toString('base64'),
    },
  };
}

const nameOf = (workload: string): string => fitted(`rollward-log-${workload.replace('/', '-')}`);
const keyOf = ({ pod, name }: ContainerRef): string => fitted(`${pod}.${name}`);

/** Adds the lines to the workload's Secret, and gives the command that prints them. */
export async function storeLog(
  api: KubeApi,
  home: { workload: string; owner?: KubeObject },
  container: ContainerRef,
  lines: string[],
): Promise<string> {
  const { namespace } = container;
  const name = nameOf(home.workload);
  const earlier = await api.get<LogSecret>('Secret', namespace, name);
  if (earlier && earlier.type !== TYPE) throw new ApiError(409, `Secret ${name} is someone else's.`);
  // Not an update, which would take the right to change every Secret of the namespace.
  if (earlier) await api.delete(earlier);
  await api.create(logSecretWith(earlier, home, container, lines));
  return `kubectl get secret ${name} -n ${namespace} -o go-template='{{index .data "${keyOf(container)}" | base64decode}}'`;
}
