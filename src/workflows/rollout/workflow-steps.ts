import { ContinueAsNew } from '@temporalio/workflow';
import { formatDuration } from '../../model/duration.js';
import { error } from '../../model/findings.js';
import type { RolloutStep } from '../../model/steps.js';
import { startTimer } from '../shared/interrupt.js';
import type { Run } from '../shared/run.js';
import { Stop } from '../shared/stops.js';
import type { CheckRunner } from './checks.js';
import type { PodScaler } from './pods.js';
import type { WorkflowSteps } from './steps.js';
import type { Waits } from './waits.js';

interface Needs extends Pick<Run, 'journal' | 'steering' | 'gates'> {
  waits: Waits;
  checks: CheckRunner;
  pods: PodScaler;
  /** What an approval is for, if not this rollout alone. */
  change?: string;
}

export function workflowSteps(needs: Needs): WorkflowSteps {
  const { waits, checks } = needs;
  const onResize = needs.pods.returnToHalt;
  return {
    wait: ({ milliseconds, why }) => waits.delay(milliseconds, why, onResize),
    check({ name }) {
      const done = checks.startStep(name);
      const message = `Waiting for check ${name}.`;
      return waits.until({ waitingFor: 'check', message, done, milliseconds: Infinity, onResize });
    },
    approval: (step) => awaitApproval(needs, step),
  };
}

async function awaitApproval(needs: Needs, step: RolloutStep & { kind: 'approval' }): Promise<void> {
  const { journal, steering, gates, waits, pods, change } = needs;
  const { name, deadlineMs, approvers } = step;
  if (gates.arriveAt(name, { deadlineMs, approvers, change })) return;
  const done = (): boolean => gates.opened.includes(name);
  const expire = (): void => {
    if (done()) return;
    gates.leave();
    const message = `Gate ${name} was not approved within ${formatDuration(deadlineMs ?? 0)}.`;
    steering.raise(new Stop('Problem', [error('NotApproved', message, 'Start again, or give it a longer deadline.')]));
  };
  const deadline = gates.waiting(name)?.deadline;
  const cancel = deadline
    ? startTimer(Date.parse(deadline), `wait for gate ${name}, until its deadline`, () => gates.inTurn(expire))
    : undefined;
  const message = `Waiting for the approval of gate ${name}${deadline ? `, until ${deadline}` : ''}.`;
  try {
    const wait = { message, done, milliseconds: Infinity, onResize: pods.returnToHalt, notice: gates.noticeOf(name) };
    await waits.until({ waitingFor: 'approval', ...wait });
  } catch (thrown) {
    if (!(thrown instanceof ContinueAsNew)) gates.leave();
    throw thrown;
  } finally {
    cancel?.();
  }
  journal.doing('pods', 'Going on.');
}
