import { randomUUID } from 'node:crypto';
import { pipelineWork } from '../../../client/shared/work.js';
import { invalidInput } from '../../../model/findings.js';
import { isObject, type JsonObject, type Path } from '../../../model/json.js';
import { PLAN_ID_PREFIX, type Sender } from '../../../model/workflow-contract.js';
import { readPipeline } from '../../../pipeline/read.js';
import { readKeyring } from '../../../temporal/codec/key-file.js';
import { definedFields, pairs } from '../../files/input.js';
import type { ManifestOptions } from '../../files/manifests.js';
import { readPipelineSource } from '../../files/pipeline-file.js';
import type { Output } from '../../views/output.js';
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
  return startAndFollow({ ...options, id }, output, pipelineWork(input, { name, digest }), source.findings);
}

export function pipelinePlan(options: PipelineOptions, output: Output): Promise<number> {
  return pipelineStart({ ...options, dryRun: true }, output);
}

/** Flags win over the file, and labels are added to its own. */
function flagFields(options: PipelineOptions, file: JsonObject): JsonObject {
  const { name, namespace, concurrency, onFailure, onConflict, force, verifyFor, actor, reason, dryRun } = options;
  const added = pairs('--label', options.label);
  const labels = added && { ...(isObject(file.labels) && file.labels), ...added };
  const settings = { concurrency, onFailure, onConflict, force, verifyFor };
  return definedFields({ name, namespace, ...settings, actor, reason, labels, dryRun });
}
