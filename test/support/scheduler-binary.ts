import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import getPort from 'get-port';
import { parse } from 'yaml';
import { findServers } from '../../src/sandbox/releases.js';

export interface Trial {
  config: any;
  policy?: string | undefined;
  flags?: string[];
  /** By default the scheduler is aimed at a closed loopback port. */
  kubeconfig?: string;
}

export const kubeconfigFor = (port: number) =>
  JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'local',
    clusters: [{ name: 'local', cluster: { server: `http://127.0.0.1:${port}` } }],
    contexts: [{ name: 'local', context: { cluster: 'local' } }],
  });

/** Changes only where the scheduler connects and listens, so that it stays on loopback. */
async function writeTrial(version: string, folder: string, { config, policy, flags = [], kubeconfig }: Trial) {
  const write = (name: string, text: string) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const local = structuredClone(config);
  local.clientConnection = {
    ...local.clientConnection,
    kubeconfig: kubeconfig ?? write('kubeconfig', kubeconfigFor(1)),
  };
  if (version <= '1.22')
    local.healthzBindAddress = local.metricsBindAddress = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
  const args = [...flags, '--secure-port=0'];
  if (policy && version === '1.18') local.algorithmSource = { policy: { file: { path: write('policy', policy) } } };
  else if (policy) args.push(`--policy-config-file=${write('policy', policy)}`);
  return [...args, `--config=${write('config', JSON.stringify(local))}`];
}

/** Starts the real kube-scheduler of a minor version. */
export async function startScheduler(version: string, trial: Trial, { dump = false } = {}) {
  const program = (await findServers(version))['kube-scheduler'];
  const folder = mkdtempSync(join(tmpdir(), 'rollward-scheduler-'));
  const dumpFile = join(folder, 'dump');
  const args = await writeTrial(version, folder, trial);
  const child = spawn(program, dump ? [...args, `--write-config-to=${dumpFile}`] : args, {
    stdio: ['ignore', 'ignore', 'pipe'],
    timeout: 20_000,
    killSignal: 'SIGKILL',
  });
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  const ended = new Promise<{ dump?: any }>((resolve) =>
    child.once('close', () => {
      resolve(existsSync(dumpFile) ? { dump: parse(readFileSync(dumpFile, 'utf8')) } : {});
      rmSync(folder, { recursive: true });
    }),
  );
  return { child, ended, log: () => log };
}

/** Whether the binary accepts a configuration, and what it makes of it. */
export async function loadOnBinary(version: string, trial: Trial) {
  // 1.18 writes its dump before it looks at the plugins, so it is started for real, until it first lists objects.
  const dump = version !== '1.18';
  const flags = [...(trial.flags ?? []), dump ? '-v=2' : '-v=3'];
  const { child, ended, log } = await startScheduler(version, { ...trial, flags }, { dump });
  const started = () => !dump && log().includes('Starting reflector');
  child.stderr.on('data', () => started() && child.kill('SIGKILL'));
  const result = await ended;
  const complaint = log()
    .split('\n')
    .filter((line) => /^(?![IW]\d{4} )\S/.test(line))
    .join('\n');
  return { loads: Boolean(result.dump) || started(), dump: result.dump, log: log(), complaint };
}
