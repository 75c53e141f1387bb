import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { problem } from '../model/findings.js';
import { messageOf } from '../model/wording.js';
import { type Health, OK } from './health.js';
import type { Metrics } from './metrics.js';

export interface Listener {
  host: string;
  port: number;
}

type Answer = [status: number, body: string, contentType?: string];

/** Serves health and metrics for as long as the process lives. */
export async function serve({ host, port }: Listener, health: Health, metrics: Metrics): Promise<void> {
  const server = createServer((request, response) => {
    void answer(request, health, metrics)
      .catch((thrown: unknown): Answer => [500, `${messageOf(thrown)}\n`])
      .then(([status, body, type = 'text/plain; charset=utf-8']) =>
        response.writeHead(status, { 'content-type': type, allow: 'GET, HEAD' }).end(body),
      );
  });
  await once(server.listen(port, host).unref(), 'listening').catch((thrown: unknown) => {
    throw problem('SetupFailed', `Cannot open the port: ${messageOf(thrown)}`, 'Change --http-port or --http-host.');
  });
}

async function answer({ method, url = '' }: IncomingMessage, health: Health, metrics: Metrics): Promise<Answer> {
  if (method !== 'GET' && method !== 'HEAD') return [405, 'Use GET.\n'];
  switch (url.split('?')[0] ?? '') {
    // Always 200: a restart would not bring Temporal or Kubernetes back, and a worker that fails exits by itself.
    case '/healthz':
      return [200, `${OK}\n`];
    case '/readyz': {
      const checks = await health.check();
      const ready = Object.values(checks).every((verdict) => verdict === OK);
      return [ready ? 200 : 503, `${JSON.stringify({ ready, ...checks })}\n`, 'application/json'];
    }
    case '/metrics':
      return [200, await metrics.render(), metrics.contentType];
    default:
      return [404, 'There are /healthz, /readyz and /metrics.\n'];
  }
}
