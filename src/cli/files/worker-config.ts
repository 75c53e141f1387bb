import { dirname, resolve } from 'node:path';
import { parseWorkerConfig, type WorkerConfig } from '../../model/worker-config.js';
import { loadApprovals } from './approval-keys.js';
import { displayName, readBytes, readOneDocument, reportingAt } from './read.js';

export interface ConfigOptions {
  config?: string;
}

/** The configuration that `--config` names, if it does. */
export async function readWorkerConfig({ config: file }: ConfigOptions): Promise<WorkerConfig | undefined> {
  if (!file) return undefined;
  const raw = await readOneDocument(file);
  return reportingAt(displayName(file), async () => {
    const config = parseWorkerConfig(raw);
    await loadApprovals(config.approvals, dirname(file));
    await locateFiles(config, dirname(file));
    return config;
  });
}

/** Makes each path absolute. The files are read again at each use, and here only so that a wrong path shows early. */
async function locateFiles({ prometheus = {}, http }: WorkerConfig, folder: string): Promise<void> {
  const locate = async <Field extends string>(
    holder: Partial<Record<Field, string>> | undefined,
    field: Field,
  ): Promise<void> => {
    const given = holder?.[field];
    if (!holder || given === undefined) return;
    const path = resolve(folder, given);
    await readBytes(path);
    holder[field] = path;
  };
  await locate(http, 'caFile');
  for (const server of Object.values(prometheus)) {
    await locate(server, 'caFile');
    await locate(server, 'bearerTokenFile');
    await locate(server.basicAuth, 'passwordFile');
  }
}
