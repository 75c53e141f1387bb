import type { Client } from '@temporalio/client';
import { askPrometheus } from '../../activities/rollout/checks/prometheus.js';
import { standingOf } from '../../activities/rollout/owners.js';
import { KubeApi } from '../../kubernetes/api.js';
import { checkVersion, missingPermissions, type Permissions, reachCluster } from '../../kubernetes/cluster-check.js';
import type { KubeconfigOptions } from '../../kubernetes/kubeconfig.js';
import { describeOwner, listLocks } from '../../lock/lease.js';
import { formatDuration } from '../../model/duration.js';
import { error, type Finding, isError, Problem, warning } from '../../model/findings.js';
import { EXIT } from '../../model/result.js';
import { formatTarget, WORKLOAD_KINDS, type WorkloadKind } from '../../model/target.js';
import { count, messageOf } from '../../model/wording.js';
import { connect, retentionOf } from '../../temporal/connection.js';
import { listOutboxes } from '../../temporal/outboxes.js';
import { lastPoll, noWorker } from '../../temporal/pollers.js';
import { temporalSettings } from '../../temporal/settings.js';
import { checkKeys } from '../../worker/encryption.js';
import { driverFor } from '../../workloads/index.js';
import { type ConfigOptions, readWorkerConfig } from '../files/worker-config.js';
import type { ClientOptions } from '../options.js';
import { deliveryFindings } from '../views/deliveries.js';
import { findingLines, type Output } from '../views/output.js';

interface Check {
  name: string;
  /** What was seen. Absent if the check could not get that far. */
  seen?: string;
  findings: Finding[];
}

type CheckResult = [seen: string, ...findings: Finding[]];
type DoctorOptions = ClientOptions & KubeconfigOptions & ConfigOptions;

/** An idle worker asks for work once a minute. */
const SILENT_WORKER_MS = 75_000;
const SHORT_RETENTION_MS = 7 * 86_400_000;
/** How long a notification that was given up is still shown. */
const LOSS_SHOWN_MS = 7 * 86_400_000;
const PREFLIGHT_HERE: Permissions = {
  Pod: ['create'],
  ResourceQuota: ['list'],
  LimitRange: ['list'],
  Service: ['list'],
  PodDisruptionBudget: ['list'],
  HorizontalPodAutoscaler: ['list'],
  Event: ['list', 'create'],
  ConfigMap: ['get'],
  Secret: ['get'],
  PersistentVolumeClaim: ['get'],
};
const PREFLIGHT_EVERYWHERE: Permissions = { Node: ['get', 'list'], Pod: ['list'] };

export async function doctor(options: DoctorOptions, output: Output): Promise<number> {
  const { cluster, namespace = 'default' } = options;
  const checks: Check[] = [];
  const check = async (name: string, run: () => Promise<CheckResult>): Promise<void> => {
    const entry: Check = { name, findings: [] };
    checks.push(entry);
    try {
      [entry.seen, ...entry.findings] = await run();
    } catch (thrown) {
      entry.findings = thrown instanceof Problem ? thrown.findings : [error('Unexpected', messageOf(thrown))];
    }
  };

  const reached: { client?: Client; api?: KubeApi } = {};
  await Promise.all([
    check('Temporal', async () => {
      reached.client = await connect(options);
      return [`${temporalSettings(options).connection.address}, namespace ${reached.client.options.namespace}`];
    }),
    check('Kubernetes', async () => {
      const api = KubeApi.connect(options);
      const version = await reachCluster(api);
      checkVersion(version);
      reached.api = api;
      return [`${api.server}, ${version}`];
    }),
  ]);
  const { client, api } = reached;
  if (client) await check('Worker', () => checkWorker(client, cluster));
  if (client) await check('Encryption', () => checkEncryption(client, options));
  if (client) await check('Retention', () => checkRetention(client));
  if (client) await check('Deliveries', () => checkDeliveries(client, cluster));
  if (api) await check('Permissions', () => checkRights(api, namespace));
  if (api && client) await check('Locks', () => checkLocks(api, client, namespace));
  if (options.config) await check('Config', () => checkConfig(options));

  const findings = checks.flatMap((entry) => entry.findings);
  const verdict = (entry: Check): string =>
    entry.findings.some(isError) ? 'error' : entry.findings.length > 0 ? 'warning' : 'ok';
  const document = {
    schemaVersion: 1,
    checks: checks.map((entry) => ({ name: entry.name, result: verdict(entry), seen: entry.seen ?? null })),
    findings,
  };
  output.print(
    document,
    checks.flatMap((entry) => [
      `${verdict(entry).padEnd(8)}${entry.name.padEnd(13)}${entry.seen ?? ''}`.trimEnd(),
      ...entry.findings.flatMap(findingLines).map((line) => `    ${line}`),
    ]),
  );
  return findings.some(isError) ? EXIT.unreachable : EXIT.ok;
}

async function checkConfig(options: ConfigOptions): Promise<CheckResult> {
  const { prometheus = {}, http, notifications } = (await readWorkerConfig(options)) ?? {};
  const trials = Object.entries(prometheus).map(async ([name, server]) => {
    const answer = await askPrometheus(server, 'vector(1)');
    if (answer.kind === 'value') return [];
    const remedy = 'If it is the same for the worker, checks that use it will hold their rollouts.';
    return warning('CheckInconclusive', `Prometheus server ${name} ${answer.why}.`, remedy);
  });
  const seen = [count(trials.length, 'Prometheus server'), count(http?.allowedHosts.length ?? 0, 'allowed host')];
  if (notifications) seen.push(count(notifications.length, 'receiver'));
  return [seen.join(', '), ...(await Promise.all(trials)).flat()];
}

async function checkDeliveries(client: Client, cluster: string): Promise<CheckResult> {
  const outboxes = await listOutboxes(client, cluster, new Date(Date.now() - LOSS_SHOWN_MS));
  // A long run may have had several outboxes, all with one id.
  const failing = new Set(outboxes.flatMap(({ id, deliveries }) => (deliveries?.failing.length ? id : []))).size;
  const seen = failing > 0 ? `the notifications of ${count(failing, 'run')} are failing` : 'no notification is failing';
  return [seen, ...deliveryFindings(outboxes)];
}

async function checkWorker(client: Client, cluster: string): Promise<CheckResult> {
  const silence = Date.now() - ((await lastPoll(client, cluster)) ?? 0);
  if (silence > SILENT_WORKER_MS) throw new Problem(noWorker(cluster));
  return [`cluster ${cluster}, last heard from ${formatDuration(Math.max(0, Math.round(silence / 1000)) * 1000)} ago`];
}

async function checkEncryption(client: Client, options: ClientOptions): Promise<CheckResult> {
  const settings = temporalSettings(options);
  await checkKeys(client.connection, settings, options.cluster);
  const [first, ...others] = settings.keys.ids;
  if (first === undefined) return ['off'];
  return [`with key ${first}${others.length > 0 ? `; also reads ${others.join(', ')}` : ''}`];
}

async function checkRetention(client: Client): Promise<CheckResult> {
  const { namespace } = client.options;
  const retentionMs = await retentionOf(client);
  const retention = formatDuration(retentionMs);
  if (retentionMs >= SHORT_RETENTION_MS) return [retention];
  const remedy = `Run: temporal operator namespace update --namespace ${namespace} --retention 30d`;
  return [
    retention,
    warning('ShortRetention', `Temporal forgets a rollout, and its --id, ${retention} after it ends.`, remedy),
  ];
}

async function checkRights(api: KubeApi, namespace: string): Promise<CheckResult> {
  const needs = (Object.keys(WORKLOAD_KINDS) as WorkloadKind[]).map((kind) => {
    const target = { kind, name: '' };
    return missingPermissions(api, namespace, driverFor(target).permissions({ namespace, target }));
  });
  const lacking = await Promise.all(needs);
  const required = [...new Set(lacking.flat())];
  const here = await missingPermissions(api, namespace, PREFLIGHT_HERE);
  const everywhere = await missingPermissions(api, undefined, PREFLIGHT_EVERYWHERE);
  const optional = [...here, ...everywhere.map((permission) => `${permission} in the cluster`)];
  const remedy = 'Grant it; docs/reference/workers.md lists the roles.';
  const severity = lacking.every((missing) => missing.length > 0) ? error : warning;
  const result: CheckResult = [`of this kubeconfig, in namespace ${namespace}`];
  if (required.length > 0)
    result.push(severity('Forbidden', `Rollouts are refused where they need to ${required.join(', ')}.`, remedy));
  if (optional.length > 0)
    result.push(warning('Unchecked', `Some causes go unnamed without permission to ${optional.join(', ')}.`, remedy));
  return result;
}

async function checkLocks(api: KubeApi, client: Client, namespace: string): Promise<CheckResult> {
  const locks = await listLocks(api, namespace);
  const findings: Finding[] = [];
  for (const { owner, targets } of locks) {
    if ((await standingOf(client, owner)) === 'running') continue;
    const target = formatTarget(targets[0]);
    const remedy = `Run: rollward recover ${target} -n ${namespace}, with --finish or --revert`;
    findings.push(
      warning('Terminated', `${target} is locked by ${describeOwner(owner)}, which is not running here.`, remedy),
    );
  }
  return [`${locks.length} in namespace ${namespace}`, ...findings];
}
