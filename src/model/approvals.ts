export interface GateState {
  /** Every gate of the rollout, in order. */
  names: string[];
  /** In a pipeline, several may wait at once. */
  waiting: { name: string; deadline: string | null }[];
  opened: string[];
  /** Who approved with `all`. */
  blanket?: Pick<Decision, 'actor' | 'reason'>;
}

/** What became of one approval. It is stored in the history, as the memo field `rollwardApproval`. */
export interface Decision {
  accepted: boolean;
  step: string | null;
  message: string;
  actor?: string;
  reason?: string;
  /** Which of the run's `approve` signals it answers, from 0. Absent for a gate that an earlier `all` opened. */
  signal?: number;
  /** Chosen by the sender, to find its own decision. */
  id?: string;
}

export const APPROVAL_KEY = 'rollwardApproval';
/** The same, for a pipeline's `retry` and `skip`. */
export const DECISION_KEY = 'rollwardDecision';

/** Why an approval opens no gate, if so. A refused approval is dropped, so that it cannot open a later gate unseen. */
export function refusalOf(step: string | undefined, { names, waiting, opened }: GateState): string | undefined {
  const now = waiting.map(({ name }) => `Gate ${name} is waiting.`).join(' ') || 'No gate is waiting.';
  if (step === undefined) {
    if (names.length > 1) return `There are several gates, so it must name one as step. ${now}`;
    return waiting.length > 0 ? undefined : now;
  }
  if (waiting.some(({ name }) => name === step)) return undefined;
  if (opened.includes(step)) return `Gate ${step} has been approved already. ${now}`;
  return names.includes(step) ? `Gate ${step} is not waiting. ${now}` : `There is no gate ${step}. ${now}`;
}
