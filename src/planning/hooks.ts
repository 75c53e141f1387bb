import { formatDuration } from '../model/duration.js';
import { containerOf, error, type Finding, invalidInput, warning } from '../model/findings.js';
import {
  DEFAULT_HOOK_TIMEOUT_MS,
  HOOK_CONTAINER,
  HOOK_PHASES,
  type Hook,
  type HookPhase,
  type Hooks,
  hookExit,
} from '../model/hooks.js';
import type { Pod } from '../model/kubernetes.js';
import type { Bounds } from '../model/plan.js';
import type { Evidence } from './diagnosis/evidence.js';
import { diagnoseLonePod } from './diagnosis/index.js';
import type { WorkloadFacts } from './facts.js';

/** The hooks that will run: the input's, and else the workload's own. */
export function chooseHooks(
  given: Hooks | undefined,
  facts: WorkloadFacts,
  bounds: Bounds,
): { hooks: Hooks; findings: Finding[] } {
  const phases = HOOK_PHASES.filter((phase) => given?.[phase]);
  if (!facts.newVersion) {
    const message = 'There is no new version, so hooks will not run.';
    return {
      hooks: {},
      findings: phases.length > 0 ? [warning('SettingOverridden', message, 'To run them anyway, use restart.')] : [],
    };
  }
  const hooks = { ...facts.hooks, ...given };
  if (hooks.mid && facts.growsItself) {
    throw invalidInput(
      'hooks.mid cannot run for this kind, whose controller starts new pods as soon as the old have gone.',
      'Use pre or post.',
    );
  }
  if (hooks.mid && facts.replacesPods && !(bounds.oldGoneFirst && bounds.minAvailable === 0)) {
    throw invalidInput(
      'A mid hook runs when every old pod has gone and no new one exists, which these settings rule out.',
      'Use strategy recreate, or another hook.',
    );
  }
  const findings = phases
    .filter((phase) => facts.hooks?.[phase])
    .map((phase) => warning('SettingOverridden', `hooks.${phase} runs in place of the workload's own ${phase} hook.`));
  return { hooks, findings };
}

export type HookState =
  { kind: 'succeeded' } | { kind: 'failed'; finding: Finding } | { kind: 'running'; message: string };

export interface HookClock {
  /** Since the pod was created. */
  elapsedMs: number;
  now: number;
  progressDeadlineMs: number;
}

export function judgeHook(
  phase: HookPhase,
  pod: Pod,
  { timeout = DEFAULT_HOOK_TIMEOUT_MS }: Pick<Hook, 'timeout'>,
  clock: HookClock,
  gathered: Evidence,
): HookState {
  const { name, namespace = '' } = pod.metadata;
  const subject = `The ${phase} hook, pod ${name},`;
  const logs = `Read all its output with: kubectl logs ${name} -n ${namespace} -c ${HOOK_CONTAINER}`;
  const failed = (
    message: string,
    remedy: string,
    evidence: string[] = [],
    about: Pick<Finding, 'container'> = { container: containerOf(pod, HOOK_CONTAINER) },
  ): HookState => ({
    kind: 'failed',
    finding: { ...error('HookFailed', `${subject} ${message}`, remedy, evidence), ...about },
  });

  // The container shows its end a second before the pod does.
  const exit = hookExit(pod);
  if (exit?.exitCode === 0 || pod.status?.phase === 'Succeeded') return { kind: 'succeeded' };
  // Not its message: that may be the end of the log.
  if (exit) return failed(`exited with code ${exit.exitCode}.`, logs, [`reason ${exit.reason ?? 'unknown'}`]);
  if (pod.status?.phase === 'Failed')
    return failed(`was ended: ${pod.status.reason ?? 'unknown'}.`, logs, [pod.status.message ?? '']);

  if (pod.status?.phase === 'Running') {
    return clock.elapsedMs > timeout
      ? failed(
          `was still running after ${formatDuration(timeout)}, and was stopped.`,
          'Give the hook a longer timeout.',
        )
      : {
          kind: 'running',
          message: `Waiting for the ${phase} hook. Follow it with: kubectl logs -f ${name} -n ${namespace} -c ${HOOK_CONTAINER}`,
        };
  }
  const { finding: cause, final } = diagnoseLonePod(pod, gathered, clock.now);
  const limitMs = Math.min(timeout, clock.progressDeadlineMs);
  if (!final && clock.elapsedMs <= limitMs)
    return { kind: 'running', message: `Waiting for the ${phase} hook to start. ${cause.message}` };
  return failed(
    `did not start${final ? '' : ` in ${formatDuration(limitMs)}`}. ${cause.message}`,
    cause.remedy,
    cause.evidence,
    { container: cause.container },
  );
}
