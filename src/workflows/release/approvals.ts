import { APPROVAL_KEY } from '../../model/approvals.js';
import { valueAt } from '../../model/json.js';
import type { InputStep } from '../../model/steps-schema.js';
import type { Instance } from '../../pipeline/stored.js';
import { someOf } from '../../model/wording.js';
import { signalChild } from '../pipeline/children.js';
import type { PipelineRun } from '../pipeline/context.js';
import { describeSender, readSender } from '../shared/sender.js';

/**
 * A release's gates are in its workloads' steps. Each running rollout that has the gate answers the approval itself. One
 * with `approvers` takes only what was signed for that rollout, so nothing is passed on to it.
 */
export function passOnApprovals(run: PipelineRun): void {
  const { state, journal, gates } = run;
  gates.answerApprovals((payload) => {
    const step = valueAt(payload, ['step']) ?? undefined;
    const gatesOf = (instance: Instance): InputStep[] =>
      ((state.inputOf(instance).steps ?? []) as InputStep[]).filter(
        ({ approval }) => approval && approval === (step ?? approval),
      );
    const running = state.instances('running');
    const meant = [...new Set(running.flatMap(gatesOf).map(({ approval }) => approval))];
    const gated = running.filter((instance) => gatesOf(instance).some(({ approvers }) => !approvers));
    const sender = readSender(payload);
    if (gated.length === 0 || meant.length > 1) {
      const [name, other] = meant;
      const closed = name ? `Gate ${name} takes only signed approvals.` : 'No such gate is waiting.';
      const why = other ? 'There are several gates, so it must name one as step.' : closed;
      const id = valueAt(payload, ['id']);
      const decision = { accepted: false, step: typeof step === 'string' ? step.slice(0, 80) : null, ...sender };
      const message = `An approval${describeSender(sender)} was refused. ${why}`;
      journal.decide(APPROVAL_KEY, 'approval-refused', {
        ...decision,
        message,
        id: typeof id === 'string' ? id.slice(0, 64) : undefined,
      });
      return;
    }
    const names = gated.map((instance) => state.specOf(instance).name);
    journal.record('signal', `An approval${describeSender(sender)} was passed on to ${someOf(names, 10)}.`);
    for (const { child } of gated) void signalChild(run, child, 'approve', payload);
  });
}
