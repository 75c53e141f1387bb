import { randomUUID } from 'node:crypto';
import { readKeyring } from '../../../temporal/codec/key-file.js';
import { invalidInput } from '../../../model/findings.js';
import { isObject, type JsonObject, type Path } from '../../../model/json.js';
import { PLAN_ID_PREFIX, type Sender } from '../../../model/workflow-contract.js';
import { readPipeline } from '../../../pipeline/read.js';
import { pairs } from '../../files/input.js';
import type { ManifestOptions } from '../../files/manifests.js';
import type { Output } from '../../views/output.js';
import { readPipelineSource } from '../../files/pipeline-file.js';
import { checkLaunchOptions, type LaunchOptions, startAndFollow } from '../shared/start-run.js';

interface PipelineOptions extends LaunchOptions, ManifestOptions, Sender {
  filename: string[];
  name?: string;
  concurrency?: string;
  onFailure?: string;
  onConflict?: string;
  force?: true;
  verifyFor?: string;
  label?: string[];
  dryRun?: true;
}

export async function pipelineStart(options: PipelineOptions, output: Output): Promise<number> {
  output.subject = { type: 'pipeline' };
  checkLaunchOptions(options);
  const { cluster } = options;
  const source = await readPipelineSource(options);
  const flags = flagFields(options, source.input);
  const input = { ...source.input, ...flags };
  const locate = (path: Path): string =>
    Object.hasOwn(flags, path[0] ?? '') ? 'The command line' : source.locate(path);
  const { name, digest, dryRun } = readPipeline(input, cluster, locate, readKeyring(options).encrypts);
  if (dryRun && options.id !== undefined)
    throw invalidInput('--id has no meaning for a dry run.', 'Leave it out, or take dryRun out of the file.');

  const id = dryRun ? `${PLAN_ID_PREFIX}${cluster}/${name}/${randomUUID().slice(0, 8)}` : options.id;
  const namespace = typeof input.namespace === 'string' ? input.namespace : null;
  const target = `pipeline/${name}`;
  const work = { type: 'pipeline' as const, input, namespace, target, digest, title: target };
  return startAndFollow({ ...options, id }, output, work, source.findings);
}

export function pipelinePlan(options: PipelineOptions, output: Output): Promise<number> {
  return pipelineStart({ ...options, dryRun: true }, output);
}

/** Flags win over the file, and labels are added to its own. */
function flagFields(options: PipelineOptions, file: JsonObject): JsonObject {
  const { name, namespace, concurrency, onFailure, onConflict, force, verifyFor, actor, reason, dryRun } = options;
  const added = pairs('--label', options.label);
  const labels = added && { ...(isObject(file.labels) && file.labels), ...added };
  const fields = {
    name,
    namespace,
    concurrency,
    onFailure,
    onConflict,
    force,
    verifyFor,
    actor,
    reason,
    labels,
    dryRun,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
