import { type Finding, invalidInput, problem, warning } from '../../model/findings.js';
import type { Amount, Pace } from '../../model/plan.js';
import type { Request } from '../../model/request.js';

/** The workload's own strategy, which fills in what a request leaves out. */
export type OwnStrategy = { type: 'recreate' } | { type: 'rolling'; maxSurge: Amount; maxUnavailable: Amount };

export const BARE_STRATEGY = { type: 'rolling', maxSurge: 1, maxUnavailable: 0 } as const;
export const KUBERNETES_DEFAULT_STRATEGY = { type: 'rolling', maxSurge: '25%', maxUnavailable: '25%' } as const;

export type PaceSettings = Pick<
  Request,
  'strategy' | 'maxSurge' | 'maxUnavailable' | 'updatePercent' | 'minimumReplicas' | 'rollDelay'
>;

export function isZero(amount: Amount): boolean {
  return Number.parseInt(String(amount), 10) === 0;
}

/** Combines a request's settings with the workload's own. A setting that loses to another gets a finding. */
export function choosePace(settings: PaceSettings, own: OwnStrategy): { pace: Pace; findings: Finding[] } {
  const { maxSurge, maxUnavailable, updatePercent, minimumReplicas = 0 } = settings;
  const findings: Finding[] = [];

  if (settings.strategy === 'blue-green')
    return {
      pace: { style: 'rolling', maxSurge: '100%', maxUnavailable: 0, minimumReplicas, wholeSteps: true },
      findings,
    };

  if (isRecreate(settings, own, findings)) {
    if (minimumReplicas > 0) {
      throw problem(
        'MinimumUnreachable',
        `minimumReplicas is ${minimumReplicas}, but strategy recreate takes ready pods to 0.`,
        'Use strategy rolling, or leave minimumReplicas out.',
      );
    }
    return { pace: { style: 'recreate', minimumReplicas }, findings };
  }

  if (updatePercent !== undefined) {
    const overridden = given(settings, 'maxSurge', 'maxUnavailable');
    if (overridden.length > 0) {
      const message = `updatePercent ${updatePercent} overrides ${overridden.join(' and ')}.`;
      findings.push(warning('SettingOverridden', message, 'Give one or the other.'));
    }
    return { pace: { style: 'batches', updatePercent, minimumReplicas }, findings };
  }

  const minimumAlone = settings.minimumReplicas !== undefined && maxSurge === undefined && maxUnavailable === undefined;
  const defaults = minimumAlone
    ? { maxSurge: 0, maxUnavailable: '100%' }
    : own.type === 'rolling'
      ? own
      : KUBERNETES_DEFAULT_STRATEGY;
  const pace = {
    style: 'rolling',
    maxSurge: maxSurge ?? defaults.maxSurge,
    maxUnavailable: maxUnavailable ?? defaults.maxUnavailable,
    minimumReplicas,
    wholeSteps: (settings.rollDelay ?? 0) > 0,
  } as const;
  if (maxUnavailable !== undefined && isZero(maxUnavailable) && isZero(pace.maxSurge)) {
    throw invalidInput(
      `maxUnavailable is 0 and ${maxSurge === undefined ? "the workload's own " : ''}maxSurge is 0, so no pod could move.`,
      'Raise maxSurge or maxUnavailable to 1.',
    );
  }
  return { pace, findings };
}

function isRecreate(settings: PaceSettings, own: OwnStrategy, findings: Finding[]): boolean {
  if (settings.strategy) return settings.strategy === 'recreate';
  if (own.type === 'rolling') return false;
  const rolling = given(settings, 'maxSurge', 'maxUnavailable', 'updatePercent', 'minimumReplicas', 'rollDelay');
  if (rolling.length === 0) return true;
  findings.push(
    warning(
      'SettingOverridden',
      `The workload's own strategy is Recreate, but ${rolling.join(' and ')} makes this a rolling update.`,
      'Give strategy rolling to confirm that both versions may run together.',
    ),
  );
  return false;
}

export function given<T extends object>(settings: T, ...fields: (keyof T & string)[]): string[] {
  return fields.filter((field) => settings[field] !== undefined);
}
