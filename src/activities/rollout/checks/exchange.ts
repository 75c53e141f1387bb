import { readFile } from 'node:fs/promises';
import { type IncomingMessage, type OutgoingHttpHeaders, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { formatDuration } from '../../../model/duration.js';

/** Why a server gave no answer, as the rest of a sentence about it. It quotes nothing that was sent or received. */
export class NoAnswer extends Error {}

export interface Exchange {
  url: URL;
  headers?: OutgoingHttpHeaders;
  /** Makes it a POST, and has the answer's body read. */
  form?: URLSearchParams;
  caFile?: string;
  timeout?: number;
  signal?: AbortSignal;
}

export interface Reply {
  status: number;
  location?: string;
  body: string;
}

const DEFAULT_TIMEOUT_MS = 10_000;
const LARGEST_BODY_BYTES = 1024 * 1024;

/** One request. Not through `fetch`, which cannot be given a CA. It follows no redirect. */
export async function exchange(asked: Exchange): Promise<Reply> {
  const { url, headers, form, caFile, signal, timeout = DEFAULT_TIMEOUT_MS } = asked;
  const ca = caFile === undefined ? undefined : await readSetting(caFile, 'caFile');
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const timer = setTimeout(abort, timeout);
  signal?.addEventListener('abort', abort);
  try {
    signal?.throwIfAborted();
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      // A connection of its own: one that is kept open would go on reaching the same pod behind a Service.
      const options = { method: form ? 'POST' : 'GET', headers, ca, agent: false, signal: stop.signal };
      const send = url.protocol === 'https:' ? secureRequest : plainRequest;
      send(url, options, resolve).on('error', reject).end(form?.toString());
    });
    const body = form ? await readBody(response) : '';
    response.destroy();
    return { status: response.statusCode ?? 0, location: response.headers.location, body };
  } catch (thrown) {
    signal?.throwIfAborted();
    if (thrown instanceof NoAnswer) throw thrown;
    throw new NoAnswer(
      stop.signal.aborted ? `did not answer in ${formatDuration(timeout)}` : `cannot be reached: ${codeOf(thrown)}`,
    );
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}

async function readBody(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > LARGEST_BODY_BYTES) throw new NoAnswer('answered with more than 1 MiB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** Read at each use, because a mounted token or certificate is rotated. */
export async function readSetting(path: string, field: string): Promise<string> {
  try {
    return (await readFile(path, 'utf8')).trim();
  } catch (thrown) {
    throw new NoAnswer(`was not asked, because the worker cannot read its ${field}: ${codeOf(thrown)}`);
  }
}

function codeOf(thrown: unknown): string {
  return (thrown as NodeJS.ErrnoException).code ?? 'unknown error';
}
