import { type ReadRequest, readRequest } from '../../manifests/read-request.js';
import { gatherInput, type InputOptions } from './input.js';
import { type ManifestOptions, readManifests } from './manifests.js';

export type RequestOptions = InputOptions & ManifestOptions;

/** The request that the arguments of `start` or `plan` make, and what was found on reading its files. */
export async function requestFrom(options: RequestOptions, target: string | undefined): Promise<ReadRequest> {
  const given = await gatherInput(options, target);
  const files = await readManifests(options);
  const read = readRequest(given, files?.objects);
  return { ...read, findings: [...(files?.findings ?? []), ...read.findings] };
}
