import { visible } from '../../../audit/report/html.js';
import { PATHS, type Refusal } from '../../api.js';

/** A request that gave no value. `status` is 0 if the console's server did not answer. */
export class Refused extends Error {
  readonly status: number;
  readonly remedy: string;
  readonly signIn: Refusal['signIn'];

  constructor(status: number, { message, remedy, signIn }: Refusal) {
    super(message);
    this.status = status;
    this.remedy = remedy;
    this.signIn = signIn;
  }
}

export const NO_ANSWER: Refusal = {
  message: "The console's server does not answer.",
  remedy: 'Check your network, and that the console is running.',
};

const KEY_NAME = 'rollward-key';
const LONGEST_REQUEST_MS = 120_000;

/** These go back to the server, so they must stay as they are. Pass one through `visible` to show it. */
const IDENTIFIERS = new Set(['id', 'runId', 'parentId', 'undoId', 'seen']);

/** Control characters and direction marks are spelt out here, so that no screen can forget to. */
export function parseAnswer(text: string): unknown {
  return JSON.parse(text, (name, value: unknown) =>
    typeof value === 'string' && !IDENTIFIERS.has(name) ? visible(value) : value,
  );
}

async function refusalIn(response: Response): Promise<Refusal> {
  // A proxy in front of the console answers in its own way.
  if (response.headers.get('content-type')?.includes('json')) {
    const body = parseAnswer(await response.text()) as Partial<Refusal> | null;
    if (typeof body?.message === 'string') return { remedy: '', ...body, message: body.message };
  }
  return { ...NO_ANSWER, message: `The console's address answered with status ${response.status}.` };
}

/** With a body it is a POST. */
export async function send(path: string, signal: AbortSignal, body?: object): Promise<Response> {
  const key = localStorage.getItem(KEY_NAME);
  const response = await fetch(path, {
    signal,
    // Chromium makes a request wait for a cacheable one to the same address, which for a stream is a long wait.
    cache: 'no-store',
    headers: { ...(key && { authorization: `Bearer ${key}` }), ...(body && { 'content-type': 'application/json' }) },
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  }).catch(() => {
    throw new Refused(0, NO_ANSWER);
  });
  if (!response.ok) throw new Refused(response.status, await refusalIn(response));
  return response;
}

async function answerIn<Answer>(response: Response): Promise<Answer> {
  try {
    return parseAnswer(await response.text()) as Answer;
  } catch {
    throw new Refused(0, NO_ANSWER);
  }
}

export async function get<Answer>(path: string, signal: AbortSignal): Promise<Answer> {
  return answerIn(await send(path, AbortSignal.any([signal, AbortSignal.timeout(LONGEST_REQUEST_MS)])));
}

export async function post<Answer>(path: string, body: object): Promise<Answer> {
  return answerIn(await send(path, AbortSignal.timeout(LONGEST_REQUEST_MS), body));
}

export async function redeem(token: string): Promise<void> {
  localStorage.setItem(KEY_NAME, (await post<{ key: string }>(PATHS.redeem, { token })).key);
}

export async function logOut(): Promise<void> {
  await post(PATHS.logOut, {});
  localStorage.removeItem(KEY_NAME);
}
