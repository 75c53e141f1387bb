import { ContinueAsNew } from '@temporalio/workflow';
import { formatDuration } from '../../model/duration.js';
import { error } from '../../model/findings.js';
import type { Halt, Stage, TrafficMove } from '../../model/steps.js';
import type { CheckRunner } from './checks.js';
import type { Position } from './continuation.js';
import type { Run } from '../shared/run.js';
import { Stop } from '../shared/stops.js';
import type { Act } from './turns.js';
import { startTimer, type Waits } from './waits.js';

export interface Moves {
  act: Act;
  waits: Waits;
  checks: CheckRunner;
  /** Brings the pods to a halt, and sees every new one ready. */
  reach: (halt: Halt | undefined) => Promise<void>;
}

/** What comes before the rest of the pods roll. After a hold, it goes on with the stage that it had reached. */
export class StageRunner {
  readonly #run: Run;
  readonly #position: Position;
  readonly #moves: Moves;

  constructor(run: Run, position: Position, moves: Moves) {
    this.#run = run;
    this.#position = position;
    this.#moves = moves;
  }

  async runAll(): Promise<void> {
    const position = this.#position;
    for (const stage of position.ownership.stages.slice(position.stage)) {
      await this.#runOne(stage);
      position.stage++;
    }
  }

  /** Once there are new pods, nothing moves on a background check that has said nothing, or is in doubt. */
  awaitChecks(): Promise<void> {
    const { waits, checks } = this.#moves;
    const message = `Waiting for a conclusive measurement of ${checks.doubt() ?? 'each background check.'}`;
    return waits.stay({ waitingFor: 'check', message, done: () => checks.areConclusive(), milliseconds: 30_000 });
  }

  #runOne(stage: Stage): Promise<void> {
    const { waits, checks, reach } = this.#moves;
    switch (stage.kind) {
      case 'pods':
        return reach(stage.halt);
      case 'wait':
        return waits.delay(stage.milliseconds, stage.why, this.#returnToHalt);
      case 'check': {
        const message = `Waiting for check ${stage.name}.`;
        const done = checks.startStep(stage.name);
        return waits.stay({ waitingFor: 'check', message, done, milliseconds: Infinity, onResize: this.#returnToHalt });
      }
      case 'approval':
        return this.#awaitApproval(stage.name, stage.deadlineMs);
      case 'traffic':
        return this.#moveTraffic(stage.move);
    }
  }

  readonly #returnToHalt = (): Promise<void> => this.#moves.reach(this.#position.route?.halt);

  async #awaitApproval(name: string, deadlineMs: number | undefined): Promise<void> {
    const { steering } = this.#run;
    const { state } = steering.gates;
    if (steering.gates.arriveAt(name, deadlineMs)) return;
    const done = (): boolean => state.opened.includes(name);
    const expire = (): void => {
      if (done()) return;
      steering.gates.leave();
      const message = `Gate ${name} was not approved within ${formatDuration(deadlineMs ?? 0)}.`;
      steering.raise(
        new Stop('Problem', [error('NotApproved', message, 'Start again, or give it a longer deadline.')]),
      );
    };
    const deadline = state.waiting[0]?.deadline;
    const cancel = deadline
      ? startTimer(Date.parse(deadline), `wait for gate ${name}, until its deadline`, () =>
          steering.gates.inTurn(expire),
        )
      : undefined;
    const message = `Waiting for the approval of gate ${name}${deadline ? `, until ${deadline}` : ''}.`;
    try {
      await this.#moves.waits.stay({
        waitingFor: 'approval',
        message,
        done,
        milliseconds: Infinity,
        onResize: this.#returnToHalt,
      });
    } catch (thrown) {
      if (!(thrown instanceof ContinueAsNew)) steering.gates.leave();
      throw thrown;
    } finally {
      cancel?.();
    }
    this.#run.journal.doing('pods', 'Going on.');
  }

  async #moveTraffic(move: TrafficMove): Promise<void> {
    const { journal, request } = this.#run;
    const { activeService = '', previewService = '' } = request.blueGreen ?? {};
    const service = `Service ${move === 'active' ? activeService : previewService}`;
    const summary = move === 'pin' ? 'keep the Services on the old version' : `switch ${service} to the new version`;
    for (;;) {
      if (move === 'active') await this.awaitChecks();
      await this.#moves.waits.heedPeople();
      if (move === 'active' && this.#moves.checks.doubt()) continue;
      journal.doing('pods', `Waiting to ${summary}.`);
      if ((await this.#moves.act('moveTraffic', summary, { move })).moved) break;
      await this.#returnToHalt();
    }
    if (move !== 'pin') journal.note(`${service} now selects the new version.`);
  }
}
