import type { KubeApi } from '../../kubernetes/api.js';
import { ApiError, unless } from '../../kubernetes/api-error.js';
import { checkPermissions, type Permissions, reachCluster } from '../../kubernetes/cluster-check.js';
import { error, type Finding, invalidInput } from '../../model/findings.js';
import { controllerOf, type Deployment, type KubeObject } from '../../model/kubernetes.js';
import type { SchedulerOrder } from '../../model/scheduler.js';
import { formatTarget } from '../../model/target.js';
import { canaryPod } from '../../scheduler/canary.js';
import { findSchedulerPods, readScheduler } from '../../scheduler/live/read.js';
import { readSetup } from '../../scheduler/live/setup.js';
import { runsInShell } from '../../scheduler/pod-setup.js';
import { planUpgrade, type Upgrade } from '../../scheduler/upgrade.js';
import { missingWorkload } from '../../workloads/common.js';
import type { TimedRequest } from '../../workloads/driver.js';

/** What an upgrade needs beyond the permissions for rolling a Deployment. */
const PERMISSIONS: Permissions = {
  ConfigMap: ['get', 'create', 'update', 'delete'],
  Pod: ['get', 'create', 'delete', 'get log'],
  ReplicaSet: ['delete'],
};

type Subject = Pick<TimedRequest, 'namespace' | 'target'>;

/** Reads the live image, flags and file, and converts them. */
export async function readUpgrade(
  api: KubeApi,
  { namespace, target }: Subject,
  order: SchedulerOrder,
): Promise<Upgrade & { canary: KubeObject }> {
  const spec = (await api.get<Deployment>('Deployment', namespace, target.name))?.spec.template.spec;
  if (!spec) throw await missingWorkload(api, namespace, target);
  const { unreadable, ...live } = await readSetup(api, namespace, spec);
  const remedy = 'Change that first. Or use rollward scheduler convert, and verify with expect alone.';
  if (runsInShell(live.container))
    throw invalidInput(
      `${formatTarget(target)} starts its scheduler from a shell script, whose flags cannot be changed safely.`,
      remedy,
    );
  if (unreadable) throw invalidInput(`The scheduler's file ${unreadable}, and not in a ConfigMap volume.`, remedy);

  const pods = await findSchedulerPods(api, { namespace, target });
  const readings = await Promise.all(pods.map((pod) => readScheduler(api, pod, { version: order.from })));
  const upgrade = planUpgrade(order, {
    ...live,
    name: target.name,
    namespace,
    spec,
    apiServerVersion: await reachCluster(api),
    running: readings.filter(({ verified }) => verified),
    mixed: new Set(pods.map((pod) => controllerOf(pod)?.uid)).size > 1,
  });
  return { ...upgrade, canary: canaryPod(spec, namespace, 'default-scheduler', 'dry run') };
}

/** The upgrade, and what would stop it after the pods have been replaced. */
export async function preflightUpgrade(api: KubeApi, subject: Subject, order: SchedulerOrder): Promise<Upgrade> {
  await checkPermissions(api, subject.namespace, PERMISSIONS);
  const { canary, ...upgrade } = await readUpgrade(api, subject, order);
  const refusals = await Promise.all([
    refusalOf(api, canary, 'a canary pod'),
    upgrade.configMap ? refusalOf(api, upgrade.configMap, 'the new ConfigMap') : [],
  ]);
  return { ...upgrade, findings: [...refusals.flat(), ...upgrade.findings] };
}

async function refusalOf(api: KubeApi, object: KubeObject, what: string): Promise<Finding[]> {
  try {
    await unless([409], api.create(object, { dryRun: true }));
    return [];
  } catch (thrown) {
    if (!(thrown instanceof ApiError) || thrown.isTransient) throw thrown;
    return [
      error('AdmissionDenied', `The API server would refuse ${what}.`, 'Change what it objects to.', [thrown.message]),
    ];
  }
}
