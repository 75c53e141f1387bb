import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../kubernetes/api-error.js';
import { type Finding, Problem } from '../../model/findings.js';
import type { Context } from './context.js';

const MOST_DENIALS = 20;

const isForbidden = ({ code }: Finding): boolean => code === 'Forbidden';

/** The lack of a permission, if that is what was thrown. */
export function denialIn(thrown: unknown): Finding | undefined {
  const findings = thrown instanceof ApiError ? [thrown.toFinding()] : thrown instanceof Problem ? thrown.findings : [];
  return findings.find(isForbidden);
}

/**
 * An API server that has just restarted denies everyone for a moment, until it has loaded its roles. So work that has
 * begun, with its permissions checked, is repeated. `findingsOf` is for an operation that returns its faults.
 */
export async function outwaitingDenial<T>(
  { signal, report }: Pick<Context, 'signal' | 'report'>,
  operation: () => Promise<T>,
  findingsOf: (outcome: T) => Finding[] = () => [],
): Promise<T> {
  for (let denials = 0; denials < MOST_DENIALS; denials++) {
    let denial: Finding | undefined;
    try {
      const outcome = await operation();
      denial = findingsOf(outcome).find(isForbidden);
      if (!denial) return outcome;
    } catch (thrown) {
      denial = denialIn(thrown);
      if (!denial) throw thrown;
    }
    report({ message: `Retrying: ${denial.message}` });
    await sleep(1000, undefined, { signal });
  }
  return operation();
}
