import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import type { KubeApi } from '../../src/kubernetes/api.js';
import { pathOf } from '../../src/kubernetes/resources.js';
import type { Sandbox } from '../../src/sandbox/sandbox.js';
import { run } from './programs.js';

/** A real token of the workers' service account. */
export async function workerToken(api: KubeApi, namespace = 'rollward') {
  const path = `${pathOf('ServiceAccount', namespace, 'rollward')}/token`;
  const body = { spec: { expirationSeconds: 86_400 } };
  return (await api.call<any>({ method: 'POST', path, body })).status.token as string;
}

/** Writes a kubeconfig for the same server with this token alone, and gives its path. */
export function withToken(kubeconfig: string, token: string, file = `${kubeconfig}-worker`) {
  const config = parse(readFileSync(kubeconfig, 'utf8'));
  config.users[0].user = { token };
  writeFileSync(file, stringify(config));
  return file;
}

/** Applies `deploy/`, and gives the token with which the suite's workers stand in for its pods. */
export async function install({ api, folder, kubeconfig, kubectl }: Sandbox, base = 'deploy') {
  const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(folder, 'kubectl-cache')}`, '--validate=false'];
  const { code, stderr } = await run(kubectl, ['apply', '-k', base, ...flags], process.env);
  if (code !== 0) throw new Error(stderr);
  // Simulated pods would do no work, and would take room that tests count on.
  await api.deleteByUid((await api.get('Deployment', 'rollward', 'rollward'))!);
  return workerToken(api);
}
