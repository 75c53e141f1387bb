import { type Finding, invalidInput } from '../../model/findings.js';
import { isObject, type JsonObject } from '../../model/json.js';
import type { Locate } from '../../pipeline/faults.js';
import { checkNamespace, nameFor, stagesFor } from '../../pipeline/from-manifests.js';
import { Inliner } from './inliner.js';
import { type ManifestOptions, type Manifests, objectsFrom, readFiles } from './manifests.js';

export interface PipelineSource {
  input: JsonObject;
  locate: Locate;
  findings: Finding[];
}

/** The input that `-f` stands for, with every manifest in it. It is not checked yet. */
export async function readPipelineSource(
  options: ManifestOptions & { filename: string[]; namespace?: string },
): Promise<PipelineSource> {
  const files = await readFiles(options.filename);
  const document = files.documents.find(({ value }) => isObject(value) && !value.kind && !value.apiVersion);
  if (!document) return fromManifests(await objectsFrom(options, files), options.namespace);
  if (files.documents.length > 1 || (options.param ?? options.paramFile))
    throw invalidInput(
      `${document.locate([])}: this has no kind, so it is read as a pipeline, and that takes no other document or parameter.`,
      'Give a pipeline file alone, and name the manifests in its stages.',
    );
  const inliner = new Inliner(document, document.file);
  const input = await inliner.pipeline(options.namespace);
  return { input, locate: inliner.locate, findings: [...files.findings, ...inliner.findings] };
}

function fromManifests({ objects, findings }: Manifests, namespace: string | undefined): PipelineSource {
  const derived = stagesFor(objects);
  if (namespace !== undefined) checkNamespace(derived.stages, namespace);
  const stages = derived.stages.map(({ apply, rollout, ...rest }) => ({
    ...rest,
    ...(apply && { apply: { ...apply, manifests: apply.manifests.map(({ value }) => value) } }),
    ...(rollout && { rollout: { manifest: rollout.manifest.value } }),
  }));
  const locate: Locate = ([, index, , , ...rest]) => {
    const { apply, rollout } = derived.stages[Number(index)] ?? {};
    if (rollout) return rollout.manifest.locate(rest);
    return apply?.manifests[Number(rest[0])]?.locate(rest.slice(1)) ?? 'The manifests';
  };
  const remarks = objects.flatMap((object) => object.findings);
  return {
    input: { name: nameFor(objects), stages },
    locate,
    findings: [...findings, ...remarks, ...derived.findings],
  };
}
