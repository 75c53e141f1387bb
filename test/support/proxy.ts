import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { parse, stringify } from 'yaml';

export interface Seen {
  method: string;
  url: string;
  body: string;
  status?: number;
}

/** Gives true to say that it has dealt with the request. */
export type Rule = (seen: Seen, response: http.ServerResponse, forward: () => Promise<number>) => boolean;

export const isWrite = ({ method, url }: Seen) => method !== 'GET' && !/dryRun|selfsubject|\/events/.test(url);
export const isWorkloadWrite = (seen: Seen) => isWrite(seen) && !seen.url.includes('/leases');

export type Proxy = Awaited<ReturnType<typeof startProxy>>;

/** A loopback proxy in front of the sandbox's API server, to delay or spoil chosen requests. */
export async function startProxy(kubeconfig: string, file: string) {
  const config = parse(readFileSync(kubeconfig, 'utf8'));
  const upstream = config.clusters[0].cluster;
  const agent = new https.Agent({ keepAlive: true, ca: readFileSync(upstream['certificate-authority']) });
  const requests: Seen[] = [];
  const rules: Rule[] = [];
  const intercept: Rule = (seen, response, forward) => {
    requests.push(seen);
    return rules.some((rule) => rule(seen, response, forward));
  };

  const handle = async (request: http.IncomingMessage, response: http.ServerResponse) => {
    const seen: Seen = { method: request.method!, url: request.url!, body: await text(request) };
    const forward = () =>
      new Promise<number>((resolve) => {
        // As `kubectl proxy` does, since a kubeconfig's credentials are not sent over plain HTTP.
        const authorization = `Bearer ${config.users[0].user.token}`;
        const headers = { authorization, ...request.headers, host: new URL(upstream.server).host };
        const outgoing = https.request(
          upstream.server + seen.url,
          { method: seen.method, headers, agent },
          (answer) => {
            seen.status = answer.statusCode!;
            resolve(seen.status);
            if (response.destroyed) answer.resume();
            else answer.pipe(response.writeHead(seen.status, answer.headers));
            answer.on('error', () => response.destroy());
            if (seen.method === 'GET') response.on('close', () => answer.destroy());
          },
        );
        outgoing.on('error', () => {
          response.destroy();
          resolve(0);
        });
        outgoing.end(seen.body);
      });
    if (!intercept(seen, response, forward)) await forward();
  };
  const server = http.createServer(
    (request, response) => void handle(request, response).catch(() => response.destroy()),
  );
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));

  const cluster = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'insecure-skip-tls-verify': true,
  };
  writeFileSync(file, stringify({ ...config, clusters: [{ name: 'sandbox', cluster }] }));

  return {
    kubeconfig: file,
    requests,
    /** Applies its rules to a request that another proxy has received. */
    intercept,
    rule: (rule: Rule) => rules.push(rule),
    /** Holds back the first matching request. Resolves, once there is one, with a function that lets it through. */
    hold: (matches: (seen: Seen) => boolean) =>
      new Promise<() => Promise<number>>((resolve) => {
        let caught = false;
        rules.push((seen, _, forward) => {
          if (caught || !matches(seen)) return false;
          resolve(forward);
          return (caught = true);
        });
      }),
    close() {
      server.close();
      server.closeAllConnections();
      agent.destroy();
    },
  };
}

export function answer(response: http.ServerResponse, status: number, body: object, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  return true;
}
