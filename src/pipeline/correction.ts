import { readApplyRequest } from '../manifests/apply-request.js';
import { invalidInput } from '../model/findings.js';
import { isObject, type JsonObject } from '../model/json.js';
import { checkSize } from './read.js';

/** Checks a retry's `with` before it is sent, since a signal stays in the history even if the workflow refuses it. */
export function checkCorrection(fields: JsonObject, encrypted: boolean): void {
  checkSize(fields, 'The correction');
  // A list replaces the stage's own, so it can be checked alone.
  if (fields.manifests !== undefined && fields.manifests !== null)
    readApplyRequest({ manifests: fields.manifests }, encrypted);
  if (holdsSecret({ ...fields, manifests: undefined }))
    throw invalidInput(
      "The correction holds a Secret's values outside manifests.",
      'Give the Secret under manifests, or leave it out.',
    );
}

function holdsSecret(value: unknown): boolean {
  if (isObject(value) && value.kind === 'Secret' && (value.data ?? value.stringData)) return true;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsSecret);
}
