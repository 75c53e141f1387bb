import { dirname, join } from 'node:path';
import { run } from './programs.js';
import { servers, type World } from './world.js';

/** Runs a script that calls kubectl, as the administrator. */
export function shell(world: World, script: string) {
  const kubectl = `kubectl() { command kubectl --cache-dir=${join(servers.folder, 'kubectl-cache')} "$@"; }`;
  const env = { KUBECONFIG: world.kubeconfig, PATH: `${dirname(servers.kubectl)}:${process.env.PATH}` };
  return run('sh', ['-ec', `${kubectl}\n${script}`], env);
}
