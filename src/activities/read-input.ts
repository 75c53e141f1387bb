import { type Finding, Problem } from '../model/findings.js';
import { isObject, omit } from '../model/json.js';
import { parseRequest, type Request } from '../model/request.js';
import { DNS_LABEL, formatTarget, parseTarget } from '../model/target.js';

export type ReadInput = { namespace: string | null; target: string | null } & (
  | { valid: true; request: Omit<Request, 'manifest'> }
  | { valid: false; findings: Finding[] }
);

/**
 * Checks a rollout's input. This is an activity so that its answer is recorded: a later version that accepts more
 * must still replay the runs that this one refused.
 */
export function readInput(input: unknown): ReadInput {
  try {
    const request = parseRequest(input);
    // The workflow has the manifest already, and history need not hold it twice.
    return {
      valid: true,
      namespace: request.namespace,
      target: formatTarget(request.target),
      request: omit(request, 'manifest'),
    };
  } catch (thrown) {
    if (!(thrown instanceof Problem)) throw thrown;
    return { valid: false, ...subjectOf(input), findings: thrown.findings };
  }
}

/** Even a refused run should be found under its workload. */
function subjectOf(input: unknown): Pick<ReadInput, 'namespace' | 'target'> {
  const { target, namespace = 'default' } = isObject(input) ? input : {};
  try {
    if (typeof target === 'string' && typeof namespace === 'string' && DNS_LABEL.test(namespace)) {
      return { namespace, target: formatTarget(parseTarget(target)) };
    }
  } catch {
    // The findings already say what is wrong with it.
  }
  return { namespace: null, target: null };
}
