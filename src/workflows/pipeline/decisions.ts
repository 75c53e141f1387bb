import { defineSignal, setHandler } from '@temporalio/workflow';
import { DECISION_KEY } from '../../model/approvals.js';
import { isObject, type JsonObject } from '../../model/json.js';
import { LARGEST_STATE_BYTES } from '../../model/pipeline.js';
import { vetRetry } from '../shared/calls.js';
import { describeSender, readSender } from '../shared/sender.js';
import type { Board, Unit } from './board.js';

/** `retry` and `skip`. Each is answered, and neither is kept for a stage that fails later. */
export function answerDecisions(board: Board): void {
  for (const verb of ['retry', 'skip'] as const) {
    setHandler(defineSignal<[unknown]>(verb), (payload) =>
      board.settling(async () => {
        const given = isObject(payload) ? payload : {};
        const stage = typeof given.stage === 'string' ? given.stage.slice(0, 80) : null;
        const refusal = await decide(board, verb, stage, given);
        const sender = readSender(payload);
        const subject = `The ${verb} of stage ${stage ?? '(none)'}${describeSender(sender)}`;
        const id = typeof given.id === 'string' ? given.id.slice(0, 64) : undefined;
        const message = refusal ? `${subject} was refused. ${refusal}` : `${subject} was accepted.`;
        board.journal.decide(DECISION_KEY, { accepted: !refusal, step: stage, message, ...sender, id });
      }),
    );
  }
}

/** Gives the reason for a refusal. */
async function decide(
  board: Board,
  verb: 'retry' | 'skip',
  name: string | null,
  given: JsonObject,
): Promise<string | undefined> {
  const stage = board.state.stages.find(({ spec }) => spec.name === name);
  if (!stage || stage.inherited) return 'There is no such stage.';
  if (board.state.successor) return 'The pipeline is being superseded.';
  const failed = (): Unit[] =>
    board.state.undoing || board.state.successor ? [] : stage.slots.filter(({ state }) => state === 'failed');
  const correction = given.with ?? undefined;
  if (correction !== undefined) {
    if (verb === 'skip' || !isObject(correction)) return 'Only a retry takes with, and as a map.';
    const bytes =
      JSON.stringify([board.input, board.state]).length + JSON.stringify(correction).length * stage.slots.length;
    if (bytes > LARGEST_STATE_BYTES)
      return 'With that correction, the pipeline would be too large for Temporal to carry.';
    for (const unit of failed()) {
      const [fault] = await vetRetry(stage.spec.type, board.inputOf(unit, correction));
      if (fault) return `${fault.message} ${fault.remedy}`;
    }
  }
  const units = failed();
  if (units.length === 0) return board.state.undoing ? 'The pipeline is being undone.' : 'It has not failed.';

  // Later waves would fail in the same way, so they get the correction too.
  for (const unit of stage.slots)
    if (correction && ['failed', 'pending'].includes(unit.state))
      unit.corrections = [...(unit.corrections ?? []), correction];
  for (const unit of units)
    Object.assign(
      unit,
      verb === 'retry' ? { state: 'pending', outcome: null } : { state: 'skipped', outcome: 'skipped' },
    );
  if (board.units('failed').length === 0) board.journal.forgiveErrors();
  return undefined;
}
