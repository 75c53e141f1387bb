import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { environmentFor, startWorkerProcess } from '../../src/sandbox/command.js';
import { startSandbox } from '../../src/sandbox/sandbox.js';
import { startTemporal } from '../../src/sandbox/temporal-server.js';
import { CONSOLE_URL, PUBLIC_KEY } from '../support/approvers.js';
import { serveDeploymentConfigs } from '../support/openshift.js';
import { answer, startProxy } from '../support/proxy.js';
import { KEY_ID, keyringOf } from '../support/recordings.js';
import { startWeb } from '../support/web.js';
import { startPrometheus } from '../support/prometheus.js';
import { POLICIES } from './approvals.js';

// Histories hold the host's name and stack traces, which have no place in a repository.
const ANONYMOUS =
  "import os from 'node:os';import m from 'node:module';os.hostname=()=>'recorder';m.syncBuiltinESMExports()";
const NODE_OPTIONS = `--stack-trace-limit=0 --import=data:text/javascript,${encodeURIComponent(ANONYMOUS)}`;

export type Studio = Awaited<ReturnType<typeof openStudio>>;

/** One sandbox under three names: `default`, `plain`, which serves no DeploymentConfigs, and `encrypted`. */
export async function openStudio() {
  const sandbox = await startSandbox({ version: '1.23', requestsPerSecond: 500 });
  const file = (name: string, content = '') => {
    writeFileSync(join(sandbox.folder, name), content, { mode: 0o600 });
    return join(sandbox.folder, name);
  };
  await serveDeploymentConfigs(sandbox.api);
  const temporal = await startTemporal({ database: join(sandbox.folder, 'temporal.db'), searchable: true });
  const plain = await startProxy(sandbox.kubeconfig, file('plain-kubeconfig'));
  plain.rule(({ url }, response) => url.startsWith('/apis/apps.openshift.io') && answer(response, 404, {}));

  /** What each path answers to an http check. */
  const answers = new Map<string, number | 'nothing'>();
  const web = await startWeb(({ url }, response) => {
    const status = answers.get(url!) ?? 200;
    if (status === 'nothing') response.destroy();
    else response.writeHead(status).end();
  });

  /** What Prometheus scrapes. */
  const metrics: (() => string[])[] = [];
  const prometheus = await startPrometheus(sandbox.folder, () => Promise.resolve(metrics.flatMap((read) => read())));

  const key = randomBytes(32).toString('base64');
  const ROLLWARD_CONFIG = file(
    'config.yaml',
    JSON.stringify({
      version: 1,
      prometheus: { main: { url: prometheus.url } },
      http: { allowedHosts: [web.host] },
      consoleUrl: CONSOLE_URL,
      approvals: { publicKeyFiles: [file('console.pub', PUBLIC_KEY)], policies: POLICIES },
    }),
  );
  const env = { ...environmentFor(sandbox.kubeconfig, temporal.address), NODE_OPTIONS, ROLLWARD_CONFIG };
  const workers = await Promise.all([
    startWorkerProcess(env),
    startWorkerProcess({ ...env, KUBECONFIG: plain.kubeconfig }, ['--cluster=plain']),
    startWorkerProcess(env, ['--cluster=encrypted', '--key-file', file('keys', `${KEY_ID}: ${key}\n`)]),
  ]);
  const connection = await Connection.connect({ address: temporal.address });
  const clientWith = (key?: string) =>
    new Client({ connection, identity: 'recorder', dataConverter: { payloadCodecs: [keyringOf(key)] } });

  const close = async () => {
    await Promise.all(workers.map((worker) => worker.kill()));
    await Promise.all([temporal.stop(), prometheus.stop()]);
    await sandbox.stop();
  };
  return { sandbox, env, file, plain, web, answers, metrics, key, clientWith, close };
}
