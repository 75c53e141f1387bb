import { error, type Finding, warning } from '../../model/findings.js';
import type { Measurement } from '../../model/steps.js';
import type { Check } from '../../model/steps-schema.js';
import { count } from '../../model/wording.js';

const DEFAULT_INTERVAL_MS = 30_000;
const DEFAULT_INCONCLUSIVE_LIMIT = 2;

/** A check's measurements so far. */
export interface CheckTally {
  passed: number;
  failed: number;
  /** In a row, up to now. These do not count towards `count`. */
  inconclusive: number;
}

export const NO_MEASUREMENTS: CheckTally = { passed: 0, failed: 0, inconclusive: 0 };

export function withMeasurement(tally: CheckTally, { verdict }: Measurement): CheckTally {
  return { ...tally, inconclusive: 0, ...(verdict !== 'collecting' && { [verdict]: tally[verdict] + 1 }) };
}

/** The finding that stops the rollout, if the latest measurement has gone past a limit. */
export function breachOf(check: Check, tally: CheckTally, latest: Measurement, isOverdue = false): Finding | undefined {
  const { name, failureLimit = 0, inconclusiveLimit = DEFAULT_INCONCLUSIVE_LIMIT } = check;
  if (tally.failed > failureLimit) {
    const message = `Check ${name} failed ${count(tally.failed, 'time')}, and its limit is ${failureLimit}. ${latest.message}`;
    const { log } = latest;
    return { ...error('CheckFailed', message, 'See every measurement with rollward report.'), ...(log && { log }) };
  }
  if (isOverdue) {
    const message = `Check ${name} has had too little traffic for a verdict. ${latest.message}`;
    return error(
      'CheckInconclusive',
      message,
      'Resume to go on collecting, or abort. If there is traffic, look at its total query.',
    );
  }
  if (tally.inconclusive <= inconclusiveLimit) return undefined;
  return error(
    'CheckInconclusive',
    `Check ${name} was inconclusive ${count(tally.inconclusive, 'time')} in a row, which says nothing about the new version. ${latest.message}`,
    'Cure that and resume, or abort.',
  );
}

/** Two fifths of the size at which Temporal terminates a workflow. */
const CROWDED = { historyLength: 20_000, historySize: 20 * 2 ** 20 } as const;
const SPARING_INTERVAL_MS = 15 * 60_000;

/** A run cannot continue as new in the middle of a hook or a step, and measuring must not fill its history. */
export function intervalOf(
  { name, interval = DEFAULT_INTERVAL_MS }: Check,
  { historyLength, historySize }: Record<keyof typeof CROWDED, number>,
): { milliseconds: number; findings: Finding[] } {
  const isCrowded = historyLength >= CROWDED.historyLength || historySize >= CROWDED.historySize;
  if (!isCrowded || interval >= SPARING_INTERVAL_MS) return { milliseconds: interval, findings: [] };
  const message = `Check ${name} measures only every 15m until the present step or hook ends, to stay within Temporal's limit on a history.`;
  return {
    milliseconds: SPARING_INTERVAL_MS,
    findings: [warning('SettingOverridden', message, 'Give it a longer interval.')],
  };
}
