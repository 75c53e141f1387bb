import { defineSignal, setHandler } from '@temporalio/workflow';
import { DECISION_KEY } from '../../model/approvals.js';
import { isObject, type JsonObject } from '../../model/json.js';
import { LARGEST_STATE_BYTES } from '../../model/pipeline.js';
import type { Instance } from '../../pipeline/stored.js';
import { describeSender, readSender } from '../shared/sender.js';
import { stopOrRethrow } from '../shared/stops.js';
import type { PipelineRun } from './context.js';

/** `retry` and `skip`. Each is answered, and neither is kept for a stage that fails later. */
export function answerDecisions(run: PipelineRun): void {
  for (const verb of ['retry', 'skip'] as const) {
    setHandler(defineSignal<[unknown]>(verb), (payload) =>
      run.tasks.inThisRun(async () => {
        run.signers.hear(verb, payload);
        const given = isObject(payload) ? payload : {};
        const stage = typeof given.stage === 'string' ? given.stage.slice(0, 80) : null;
        const refusal = await decide(run, verb, stage, given);
        const sender = readSender(payload);
        const subject = `The ${verb} of stage ${stage ?? '(none)'}${describeSender(sender)}`;
        const id = typeof given.id === 'string' ? given.id.slice(0, 64) : undefined;
        const message = refusal ? `${subject} was refused. ${refusal}` : `${subject} was accepted.`;
        run.journal.decide(DECISION_KEY, 'decided', { accepted: !refusal, step: stage, message, ...sender, id });
      }),
    );
  }
}

/** Anyone can send a correction, so it may not touch the steps of a rollout or a release that have such a gate. */
function altersApprovers(input: JsonObject, correction: JsonObject): boolean {
  return ['steps', 'defaults', 'workloads'].some(
    (field) => field in correction && JSON.stringify(input[field] ?? null).includes('"approvers":'),
  );
}

/** Returns the reason for a refusal. */
async function decide(
  { state, journal, callLocal }: PipelineRun,
  verb: 'retry' | 'skip',
  name: string | null,
  given: JsonObject,
): Promise<string | undefined> {
  const stage = state.stored.stages.find(({ spec }) => spec.name === name);
  if (!stage || stage.inherited) return 'There is no such stage.';
  if (state.stored.successor) return 'The pipeline is being superseded.';
  const failed = (): Instance[] => (state.isStopping ? [] : stage.slots.filter((each) => each.state === 'failed'));
  const correction = given.with ?? undefined;
  if (correction !== undefined) {
    if (verb === 'skip' || !isObject(correction)) return 'Only a retry takes with, and as a map.';
    if (stage.spec.part) return 'A stage of a release takes no correction. Deploy the corrected release.';
    if (stage.spec.approvers || stage.slots.some((slot) => altersApprovers(state.inputOf(slot), correction)))
      return 'That correction would go past a gate that has approvers. Start the corrected pipeline.';
    const bytes =
      JSON.stringify([state.input, state.stored]).length + JSON.stringify(correction).length * stage.slots.length;
    if (bytes > LARGEST_STATE_BYTES)
      return 'With that correction, the pipeline would be too large for Temporal to carry.';
    try {
      for (const instance of failed()) {
        const [fault] = await callLocal('vetRetry', stage.spec.type, state.inputOf(instance, correction));
        if (fault) return `${fault.message} ${fault.remedy}`;
      }
    } catch (thrown) {
      return stopOrRethrow(thrown).findings[0]?.message;
    }
  }
  if (failed().length === 0) return state.phase === 'undo' ? 'The pipeline is being undone.' : 'It has not failed.';
  state.decided(stage, verb, correction);
  if (state.instances('failed').length === 0) journal.forgiveErrors();
  return undefined;
}
