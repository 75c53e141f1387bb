import { setTimeout as sleep } from 'node:timers/promises';
import {
  Client,
  Connection,
  isGrpcServiceError,
  NamespaceNotFoundError,
  WorkflowNotFoundError,
  type WorkflowExecutionDescription,
  type WorkflowExecutionInfo,
} from '@temporalio/client';
import { latestRunOf } from './await-result.js';
import { Keyring } from './codec/keyring.js';
import type { Poller } from './codec/worker-mark.js';
import { type Finding, error, Problem } from '../model/findings.js';
import { DEFAULT_CLUSTER, MEMO_KEY, type Memo, taskQueueOf } from '../model/workflow-contract.js';
import { connectionFault, tlsFault } from './connection-faults.js';
import { type TemporalOptions, type TemporalSettings, temporalSettings, unknownNamespace } from './settings.js';

/** What a description and a list's entry have in common. */
export type RunInfo = Omit<WorkflowExecutionInfo, 'raw'>;

export const GRPC_NOT_FOUND = 5;
const ONLY_THE_CLOSE_EVENT = 2;
const PROMPT_ANSWER_MS = 4000;
const SUSPICIOUS_WAIT_MS = 300;
/** A page of history is limited in events and not in bytes, and gRPC's default is 4 MiB. */
const LARGE_PAGES = { 'grpc.max_receive_message_length': 128 * 2 ** 20 };

export async function connect(options: TemporalOptions): Promise<Client> {
  const settings = temporalSettings(options);
  const { namespace, keys } = settings;
  const settled = new AbortController();
  let connection: Connection | undefined;
  try {
    connection = Connection.lazy({
      ...settings.connection,
      connectTimeout: PROMPT_ANSWER_MS,
      channelArgs: LARGE_PAGES,
    });
    const client = new Client({ connection, namespace, dataConverter: { payloadCodecs: [keys] } });
    const reached = connection
      .ensureConnected()
      .then(() => promptly(client, () => client.workflowService.describeNamespace({ namespace })));
    await Promise.race([reached, suspectTls(settings, settled.signal).then(() => reached)]);
    return client;
  } catch (thrown) {
    await connection?.close();
    if (thrown instanceof Problem) throw thrown;
    const missing =
      thrown instanceof NamespaceNotFoundError ||
      (isGrpcServiceError(thrown) && (thrown.code as number) === GRPC_NOT_FOUND);
    throw missing ? unknownNamespace(settings) : await connectionFault(settings, thrown);
  } finally {
    settled.abort();
  }
}

/** gRPC would repeat a failed handshake until its deadline. */
async function suspectTls(settings: TemporalSettings, signal: AbortSignal): Promise<void> {
  await sleep(SUSPICIOUS_WAIT_MS, undefined, { signal });
  const fault = await tlsFault(settings);
  if (fault) throw fault;
}

export function keysOf({ options }: Client): Keyring {
  return options.loadedDataConverter.payloadCodecs.find((codec) => codec instanceof Keyring) ?? new Keyring();
}

/** Temporal's calls have no deadline of their own, and a query with no worker would wait for ever. */
export function promptly<T>(client: Client, call: () => Promise<T>, timeoutMs = PROMPT_ANSWER_MS): Promise<T> {
  return client.withDeadline(Date.now() + timeoutMs, call);
}

export async function describe(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await promptly(client, () => client.workflow.getHandle(workflowId, runId).describe());
  } catch (thrown) {
    if (thrown instanceof WorkflowNotFoundError) return undefined;
    throw thrown;
  }
}

/** The run that a run has continued as or been reset to, however often. Any other run is itself. */
export async function describeLatest(
  client: Client,
  workflowId: string,
  runId: string,
): Promise<WorkflowExecutionDescription | undefined> {
  const run = await describe(client, workflowId, runId);
  const firstRunId = run?.raw.workflowExecutionInfo?.firstRunId;
  if (run?.status.name === 'TERMINATED' && firstRunId)
    return (await promptly(client, () => latestRunOf(client, { workflowId, firstRunId }))) ?? run;
  if (run?.status.name !== 'CONTINUED_AS_NEW') return run;
  const { history } = await promptly(client, () =>
    client.workflowService.getWorkflowExecutionHistory({
      namespace: client.options.namespace,
      execution: { workflowId, runId },
      // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- the client does not export this enum
      historyEventFilterType: ONLY_THE_CLOSE_EVENT,
    }),
  );
  const next = history?.events?.at(-1)?.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  return next ? describeLatest(client, workflowId, next) : run;
}

export function memoOf({ memo }: RunInfo): Memo | undefined {
  return memo?.[MEMO_KEY] as Memo | undefined;
}

/** A dead worker stays on the list for minutes. */
export async function pollersOf(client: Client, cluster: string): Promise<Poller[]> {
  const request = { namespace: client.options.namespace, taskQueue: { name: taskQueueOf(cluster) } };
  const { pollers } = await promptly(client, () => client.workflowService.describeTaskQueue(request));
  return pollers.map(({ identity, lastAccessTime }) => ({
    identity: identity ?? '',
    at: Number(lastAccessTime?.seconds ?? 0) * 1000 + (lastAccessTime?.nanos ?? 0) / 1e6,
  }));
}

/** When a worker last asked for work, by the server's clock. */
export async function lastPoll(client: Client, cluster: string): Promise<number | undefined> {
  const times = (await pollersOf(client, cluster)).map(({ at }) => at);
  return times.length > 0 ? Math.max(...times) : undefined;
}

export function noWorker(cluster: string): Finding {
  const command = `rollward worker${cluster === DEFAULT_CLUSTER ? '' : ` --cluster ${cluster}`}`;
  return error(
    'NoWorker',
    `No worker for cluster ${cluster} answers on task queue ${taskQueueOf(cluster)}.`,
    `Start one with: ${command}`,
  );
}

/** How long Temporal keeps a run after it has ended, in milliseconds. */
export async function retentionOf(client: Client): Promise<number> {
  const { namespace } = client.options;
  const { config } = await promptly(client, () => client.workflowService.describeNamespace({ namespace }));
  return Number(config?.workflowExecutionRetentionTtl?.seconds ?? 0) * 1000;
}
