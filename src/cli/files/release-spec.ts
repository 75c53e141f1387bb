import { readDocuments } from '../../manifests/documents.js';
import { releaseSpecSchema } from '../../manifests/release-request.js';
import { invalidInput } from '../../model/findings.js';
import type { JsonObject } from '../../model/json.js';
import { parseInput } from '../../model/parse.js';
import type { Sender } from '../../model/workflow-contract.js';
import { Faults, type Locate } from '../../pipeline/faults.js';
import { definedFields, pairs } from './input.js';
import { displayName, readBytes } from './read.js';

export interface ReleaseOptions extends Sender {
  namespace?: string;
  spec?: string;
  createNamespace?: true;
  prune?: boolean;
  concurrency?: string;
  onFailure?: string;
  onConflict?: string;
  force?: boolean;
  verifyFor?: string;
  label?: string[];
}

/** The input of a release that `--spec` and the flags give. `locate` names a place in that file. */
export async function releaseFields(
  options: ReleaseOptions,
  name: string,
): Promise<{ fields: JsonObject; locate?: Locate }> {
  const { namespace, createNamespace, concurrency, onFailure, onConflict, force, verifyFor, actor, reason } = options;
  const settings = {
    createNamespace,
    prune: options.prune === false ? false : undefined,
    concurrency,
    onFailure,
    onConflict,
    force,
    verifyFor,
  };
  const flags = definedFields({ name, namespace, ...settings, actor, reason, labels: pairs('--label', options.label) });
  if (options.spec === undefined) return { fields: flags };

  const file = displayName(options.spec);
  const [document, ...more] = readDocuments(await readBytes(options.spec), file);
  if (!document || more.length > 0)
    throw invalidInput(
      `${file} holds ${document ? 'several documents' : 'nothing'}.`,
      'Give one map, with defaults and workloads.',
    );
  const faults = new Faults(document.locate);
  faults.within([], '', () => parseInput(releaseSpecSchema, document.value));
  faults.throwIfAny();
  return { fields: { ...(document.value as JsonObject), ...flags }, locate: document.locate };
}
