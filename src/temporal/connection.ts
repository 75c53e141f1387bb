import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection, isGrpcServiceError, NamespaceNotFoundError } from '@temporalio/client';
import { Problem } from '../model/findings.js';
import { Keyring } from './codec/keyring.js';
import { connectionFault, tlsFault } from './connection-faults.js';
import { type TemporalOptions, type TemporalSettings, temporalSettings, unknownNamespace } from './settings.js';

const GRPC_CODES = { INVALID_ARGUMENT: 3, DEADLINE_EXCEEDED: 4, NOT_FOUND: 5, UNAVAILABLE: 14 };
const CALL_TIMEOUT_MS = 4000;
/** For a page of a list or of a history. */
export const PAGE_TIMEOUT_MS = 30_000;
const TLS_CHECK_AFTER_MS = 300;
/** A page of history is limited in events and not in bytes, and gRPC's default is 4 MiB. */
const LARGE_PAGES = { 'grpc.max_receive_message_length': 128 * 2 ** 20 };
/** gRPC would send even a connection to loopback through the proxy that the environment names. */
const NO_PROXY = { 'grpc.enable_http_proxy': 0 };

/** It connects at its first call. */
export function clientOf({ connection: options, namespace, keys }: TemporalSettings, isLocal: boolean): Client {
  const channelArgs = { ...LARGE_PAGES, ...(isLocal && NO_PROXY) };
  const connection = Connection.lazy({ ...options, connectTimeout: CALL_TIMEOUT_MS, channelArgs });
  return new Client({ connection, namespace, dataConverter: { payloadCodecs: [keys] } });
}

export async function connect(options: TemporalOptions): Promise<Client> {
  const settings = temporalSettings(options);
  const { namespace } = settings;
  const settled = new AbortController();
  let connection: Client['connection'] | undefined;
  try {
    const client = clientOf(settings, options.localPort !== undefined);
    ({ connection } = client);
    const reached = connection
      .ensureConnected()
      .then(() => withDeadline(client, () => client.workflowService.describeNamespace({ namespace })));
    await Promise.race([reached, checkTlsIfSlow(settings, settled.signal).then(() => reached)]);
    return client;
  } catch (thrown) {
    await connection?.close();
    if (thrown instanceof Problem) throw thrown;
    const missing = thrown instanceof NamespaceNotFoundError || hasGrpcCode(thrown, 'NOT_FOUND');
    throw missing ? unknownNamespace(settings) : await connectionFault(settings, thrown);
  } finally {
    settled.abort();
  }
}

/** gRPC would repeat a failed TLS handshake until its deadline, so a slow connection is tested separately. */
async function checkTlsIfSlow(settings: TemporalSettings, signal: AbortSignal): Promise<void> {
  await sleep(TLS_CHECK_AFTER_MS, undefined, { signal });
  const fault = await tlsFault(settings);
  if (fault) throw fault;
}

export function hasGrpcCode(thrown: unknown, name: keyof typeof GRPC_CODES): boolean {
  return isGrpcServiceError(thrown) && (thrown.code as number) === GRPC_CODES[name];
}

export function keysOf({ options }: Client): Keyring {
  return options.loadedDataConverter.payloadCodecs.find((codec) => codec instanceof Keyring) ?? new Keyring();
}

/** Temporal's calls have no deadline of their own, and a query with no worker would wait for ever. */
export function withDeadline<T>(client: Client, call: () => Promise<T>, timeoutMs = CALL_TIMEOUT_MS): Promise<T> {
  return client.withDeadline(Date.now() + timeoutMs, call);
}

/** How long Temporal keeps a run after it has ended, in milliseconds. */
export async function retentionOf(client: Client): Promise<number> {
  const { namespace } = client.options;
  const { config } = await withDeadline(client, () => client.workflowService.describeNamespace({ namespace }));
  return Number(config?.workflowExecutionRetentionTtl?.seconds ?? 0) * 1000;
}
