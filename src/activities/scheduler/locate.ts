import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { error, type Finding, findingsOf, invalidInput, warning } from '../../model/findings.js';
import { type ConfigMap, controllerOf, type Pod } from '../../model/kubernetes.js';
import type { SchedulerReport, WeightChange } from '../../model/scheduler.js';
import type { SchedulerRequest } from '../../model/scheduler-request.js';
import type { Target } from '../../model/target.js';
import { convertSetup } from '../../scheduler/index.js';
import { readScheduler } from '../../scheduler/live/read.js';
import { readSetup } from '../../scheduler/live/setup.js';
import { chooseVersions, maskKeys } from '../../scheduler/upgrade-rules.js';
import type { Context } from '../shared/context.js';
import { podsOf } from './outside.js';

export type Location = { target: Target } | { findings: Finding[]; report?: SchedulerReport };

const OPENSHIFT = 'openshift-kube-scheduler';

/** The Deployment behind a selector, or why there is none to change. */
export async function locateScheduler({ api }: Context, { request }: { request: SchedulerRequest }): Promise<Location> {
  const pods = await podsOf(api, request);
  const [first] = pods;
  if (first.metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined)
    return explainStatic(api, request, first);
  const [name, ...others] = new Set(await Promise.all(pods.map((pod) => deploymentOf(api, pod))));
  if (name !== undefined && others.length === 0) return { target: { kind: 'Deployment', name } };
  throw invalidInput(
    `selector: the pods that match ${request.selector ?? ''} do not all belong to one Deployment.`,
    'Name the Deployment as target.',
  );
}

async function deploymentOf(api: KubeApi, pod: Pod): Promise<string | undefined> {
  const owner = controllerOf(pod);
  const replicaSet = owner?.kind === 'ReplicaSet' && (await api.get('ReplicaSet', pod.metadata.namespace, owner.name));
  const deployment = replicaSet ? controllerOf(replicaSet) : undefined;
  return deployment?.kind === 'Deployment' ? deployment.name : undefined;
}

async function explainStatic(api: KubeApi, request: SchedulerRequest, pod: Pod): Promise<Location> {
  const { namespace, selector = '' } = request;
  const cause =
    namespace === OPENSHIFT
      ? "OpenShift's operator owns this scheduler, and would undo any change."
      : `Pod ${pod.metadata.name} mirrors a static pod, as kubeadm makes them. Its image, flags and file are on the node.`;
  const refusal = (expect: string[]): Finding =>
    error(
      'UnsupportedCluster',
      `${cause} It cannot be changed through the API.`,
      `Upgrade it with the cluster's own tool. To wait for that and verify it, run: rollward scheduler upgrade -n ${namespace} -l '${selector}' --expect ${expect.join(',') || 'PLUGIN=WEIGHT'}`,
    );
  try {
    const { report, findings } = await convertStatic(api, request, pod);
    const [first, ...others] = report.profiles;
    const { name, before, after }: WeightChange = first ?? { name: '', before: {}, after: {} };
    const changed = Object.entries(after).filter(([plugin, weight]) => (before[plugin] ?? weight) !== weight);
    const prefix = others.length > 0 ? `${name}/` : '';
    const expect = (changed.length > 0 ? changed : Object.entries(after)).map(
      ([plugin, weight]) => `${prefix}${plugin}=${weight}`,
    );
    return { report, findings: [refusal(expect), ...findings] };
  } catch (thrown) {
    return { findings: [refusal([]), ...findingsOf(thrown)] };
  }
}

async function convertStatic(
  api: KubeApi,
  request: SchedulerRequest,
  pod: Pod,
): Promise<{ report: SchedulerReport; findings: Finding[] }> {
  const { namespace, weights = 'adopt' } = request;
  const { container, setup, unreadable } = await readSetup(api, namespace, pod.spec ?? { containers: [] });
  // No image is needed, since nothing will be rolled.
  const { from, to } = chooseVersions({ ...request, image: request.image ?? 'scheduler' }, container.image ?? '');
  const findings: Finding[] = [];
  if (unreadable) {
    const convert = `On the node, run: rollward scheduler convert -f FILE --from ${from} --to ${to}`;
    const operators =
      namespace === OPENSHIFT ? await unless([403], api.get<ConfigMap>('ConfigMap', namespace, 'config')) : undefined;
    const own = operators?.data?.['config.yaml'];
    setup.file = own ?? (await readScheduler(api, pod, { version: from })).dump;
    if (setup.file === undefined)
      throw invalidInput(`Its file cannot be shown: ${unreadable}, and is not in its log.`, convert);
    if (own === undefined) {
      const message = `The file ${unreadable}, so this is converted from the scheduler's log. That has every default written out, and no comments or disabled plugins.`;
      findings.push(warning('Converted', message, convert));
    }
  }
  const { file, flags, profiles, findings: found } = convertSetup({ setup, from, to, weights });
  const removed = setup.flags.filter((flag) => !flags.includes(flag));
  return {
    report: {
      from,
      to,
      profiles,
      flags: { removed, added: [] },
      configMap: null,
      fullStop: false,
      file: maskKeys(file),
    },
    findings: [...findings, ...found],
  };
}
