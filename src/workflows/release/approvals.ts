import { APPROVAL_KEY } from '../../model/approvals.js';
import { valueAt } from '../../model/json.js';
import type { Instance } from '../../pipeline/stored.js';
import { someOf } from '../../model/wording.js';
import { signalChild } from '../pipeline/children.js';
import type { PipelineRun } from '../pipeline/context.js';
import { describeSender, readSender } from '../shared/sender.js';

/** A release's gates are in its workloads' steps. Each running rollout that has the gate answers the approval itself. */
export function passOnApprovals(run: PipelineRun): void {
  const { state, journal, gates } = run;
  gates.answerApprovals((payload) => {
    const step = valueAt(payload, ['step']) ?? undefined;
    const gatesOf = (instance: Instance): unknown[] =>
      [state.inputOf(instance).steps ?? []].flat().flatMap((each) => valueAt(each, ['approval']) ?? []);
    const gated = state
      .instances('running')
      .filter((instance) => gatesOf(instance).some((gate) => gate === (step ?? gate)));
    const sender = readSender(payload);
    const isVague = step === undefined && new Set(gated.flatMap(gatesOf)).size > 1;
    if (gated.length === 0 || isVague) {
      const why = isVague ? 'There are several gates, so it must name one as step.' : 'No such gate is waiting.';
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
