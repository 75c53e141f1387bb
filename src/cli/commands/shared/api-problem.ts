import { ApiError } from '../../../kubernetes/api-error.js';
import { Problem } from '../../../model/findings.js';

/** For a `catch`: an error of the API server is thrown on as a finding with a remedy. */
export function throwAsProblem(thrown: unknown): never {
  throw thrown instanceof ApiError ? new Problem(thrown.toFinding()) : thrown;
}
