import { type Finding, info, invalidInput, warning } from '../model/findings.js';
import { isObject, type JsonObject } from '../model/json.js';
import { parseRequest, type Request } from '../model/request.js';
import { chooseWorkload } from './choose.js';
import { convertObject } from './convert/index.js';
import { withPlaces } from './faults.js';
import { placeGivenImages } from './given-images.js';
import { objectsIn, type SourceObject } from './objects.js';

/** Temporal refuses a payload of 2 MB, and an input is stored beside what is made from it. */
const LARGEST_INPUT_BYTES = 1024 * 1024;

export interface ReadRequest {
  request: Request;
  findings: Finding[];
  /** The input with only the chosen workload in it, not yet converted. Reading it gives the same request. */
  input: unknown;
}

/** Checks a rollout's input, and converts its manifest on the way. `files` stand in for the manifest. */
export function readRequest(raw: unknown, files?: SourceObject[]): ReadRequest {
  const objects = files ?? manifestObjects(raw);
  if (!isObject(raw) || !objects) return { request: parseRequest(raw), findings: [], input: raw };

  const { chosen, findings } = chooseWorkload(objects, raw);
  const input = { ...raw, manifest: chosen.value };
  const { object, updatePercent, findings: changes } = convertObject(chosen);
  const lifted = updatePercent === undefined ? { findings: [] } : liftUpdatePercent(raw, updatePercent);
  const filled = placeGivenImages({ ...raw, ...lifted.fields, manifest: object }, (images) =>
    parseRequest({ target: 'deployment/any', ...images }),
  );
  const request = parseAt(filled, files && chosen);
  checkSize(input);
  return { request, findings: [...findings, ...changes, ...lifted.findings], input };
}

/** Anything that is not even an object of some kind is left for `parseRequest` to explain. */
function manifestObjects(raw: unknown): SourceObject[] | undefined {
  const value = isObject(raw) ? raw.manifest : undefined;
  if (!isObject(value) || typeof value.kind !== 'string' || typeof value.apiVersion !== 'string') return undefined;
  return objectsIn([{ value, locate: () => 'manifest', findings: [] }]);
}

function liftUpdatePercent(input: JsonObject, updatePercent: number): { fields?: JsonObject; findings: Finding[] } {
  const winners = ['updatePercent', 'maxSurge', 'maxUnavailable'].filter((field) => input[field] !== undefined);
  if (input.strategy === 'recreate') winners.push('strategy recreate');
  if (winners.length === 0) {
    const message = `The manifest's updatePercent ${updatePercent} is lifted into this rollout's input.`;
    return { fields: { updatePercent }, findings: [info('Converted', message)] };
  }
  const message = `The input's ${winners.join(' and ')} overrides the manifest's updatePercent ${updatePercent}.`;
  return { findings: [warning('SettingOverridden', message, 'Give one or the other.')] };
}

/** Adds the file and line to each fault in the manifest. */
function parseAt(input: JsonObject, source: SourceObject | undefined): Request {
  try {
    return parseRequest(input);
  } catch (thrown) {
    throw withPlaces(thrown, (message) => {
      const path = /^manifest[.\w]*/.exec(message)?.[0].split('.').slice(1);
      return path && source?.locate(path);
    });
  }
}

export function checkSize(input: JsonObject): void {
  const bytes = Buffer.byteLength(JSON.stringify(input));
  if (bytes <= LARGEST_INPUT_BYTES) return;
  throw invalidInput(
    `The input is ${Math.ceil(bytes / 1024)} KiB, too large for a Temporal payload: the limit is 1024 KiB.`,
    'Pass the manifest through rollward convert first, which leaves out what the server wrote.',
  );
}
