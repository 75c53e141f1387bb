import { randomBytes } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { eventually } from './eventually.js';
import { startWeb } from './web.js';

export const newSecret = () => `whsec_${randomBytes(32).toString('base64')}`;

export interface Received {
  headers: Record<string, string>;
  body: string;
  json: any;
  at: number;
  /** Absent if it got no answer. */
  status?: number;
}

type Answer = number | 'nothing' | [status: number, headers: Record<string, string>];

/** A webhook's receiver on loopback. Its path stands for an address that is a secret. */
export async function startReceiver(answer: (request: Received, index: number) => Answer = () => 204) {
  const requests: Received[] = [];
  const respond = (request: Received, response: ServerResponse) => {
    const given = receiver.answer(request, requests.push(request) - 1);
    if (given === 'nothing') return;
    const [status, headers] = typeof given === 'number' ? [given] : given;
    request.status = status;
    response.writeHead(status, headers).end('a private body');
  };
  const web = await startWeb((request, response) => {
    void text(request).then((body) =>
      respond({ headers: request.headers as any, body, json: JSON.parse(body), at: Date.now() }, response),
    );
  });
  const taken = () => requests.filter(({ status = 500 }) => status < 300).map(({ json }) => json);
  const receiver = {
    url: `${web.url}/hook-${randomBytes(8).toString('hex')}`,
    host: web.host,
    close: web.close,
    answer,
    requests,
    taken,
    /** The events of the CloudEvents that it has taken, in order. */
    events: () => taken().map(({ type }) => type.replace('rollward.', '')),
    /** Waits for a CloudEvent to be taken, and gives its data. */
    hears: async (event: string) =>
      (await eventually(`it hears ${event}`, () => taken().find(({ type }) => type === `rollward.${event}`))).data,
    asked: (times: number) => eventually(`it is asked ${times} times`, () => requests.length >= times),
  };
  return receiver;
}
