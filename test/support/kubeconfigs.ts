import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';

export const EXEC_V1 = 'client.authentication.k8s.io/v1';

export const kubeconfigOf = (cluster: object, user: object, name = 'main') => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': name,
  clusters: [{ name, cluster }],
  users: [{ name, user }],
  contexts: [{ name, context: { cluster: name, user: name } }],
});

/** A folder for kubeconfigs and what they refer to, and the servers that a test starts. */
export class Desk {
  readonly folder = mkdtempSync(join(tmpdir(), 'rollward-kubeconfig-'));
  readonly #cleanups: (() => unknown)[] = [];

  write(name: string, content: string | object) {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : stringify(content), { mode: 0o700 });
    return path;
  }

  read(name: string) {
    return readFileSync(join(this.folder, name), 'utf8');
  }

  /** A credential plugin that notes each run in `runs`, and by default prints what `issue` last gave it. */
  plugin(script = 'cat answer') {
    this.write('runs', '');
    this.write(
      'bin/plugin',
      `#!/bin/sh\ncd '${this.folder}'\nprintf '%s\\n' "$KUBERNETES_EXEC_INFO" >>runs\n${script}\n`,
    );
    return { apiVersion: EXEC_V1, command: './bin/plugin', interactiveMode: 'IfAvailable' };
  }

  issue(status: object) {
    this.write('answer', JSON.stringify({ apiVersion: EXEC_V1, kind: 'ExecCredential', status }));
  }

  get runs() {
    return this.read('runs')
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  async listen(server: Server, host = '127.0.0.1') {
    server.on('connection', (socket: Socket) => {
      socket.on('error', () => undefined);
      this.#cleanups.push(() => socket.destroy());
    });
    this.#cleanups.push(() => server.close());
    await once(server.listen(0, host), 'listening');
    return (server.address() as AddressInfo).port;
  }

  /** A proxy that notes where it is asked to go, and always goes to this loopback port. */
  async tunnelTo(port: number, scheme: 'http' | 'socks5' = 'http') {
    const asked: string[] = [];
    const clients: Socket[] = [];
    const link = (client: Socket, greeting: string | Buffer) => {
      const upstream = connect(port, '127.0.0.1').on('error', () => client.destroy());
      client.on('close', () => upstream.destroy()).write(greeting);
      clients.push(client);
      client.pipe(upstream).pipe(client);
    };
    const server =
      scheme === 'http'
        ? http.createServer().on('connect', ({ url, headers }, client: Socket) => {
            asked.push([url, headers['proxy-authorization']].join(' ').trim());
            link(client, 'HTTP/1.1 200 OK\r\n\r\n');
          })
        : createServer((client) =>
            client.once('data', () => {
              client.write(Buffer.of(5, 0));
              client.once('data', (request) => {
                asked.push(`${request.subarray(5, -2).toString()}:${request.readUInt16BE(request.length - 2)}`);
                link(client, Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
              });
            }),
          );
    const address = `127.0.0.1:${await this.listen(server)}`;
    return { address, url: `${scheme}://${address}`, asked, cut: () => clients.forEach((client) => client.destroy()) };
  }

  close() {
    for (const cleanup of this.#cleanups) cleanup();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
