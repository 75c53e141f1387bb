import type { Finding } from '../../model/findings.js';
import type { PipelineState } from '../../pipeline/state.js';
import { about } from '../../pipeline/status.js';
import type { Instance } from '../../pipeline/stored.js';
import type { Run } from '../shared/run.js';

/** What the parts of a pipeline work with. */
export interface PipelineRun extends Run {
  readonly state: PipelineState;
  readonly tasks: Tasks;
}

export function report({ journal, state }: PipelineRun, instance: Instance, findings: Finding[]): void {
  journal.find(...about(state, instance, findings));
}

/** Keeps track of the work that runs beside the main loop. */
export class Tasks {
  #ended = 0;
  #unfinishable = 0;

  /** Rises whenever such work may have changed the state. The main loop waits on it. */
  get ended(): number {
    return this.#ended;
  }

  /** Whether a new run could take up all the work that is under way. */
  get canContinueAsNew(): boolean {
    return this.#unfinishable === 0;
  }

  wake(): void {
    this.#ended++;
  }

  /** A rejection is a bug in workflow code, and suspends the run. */
  spawn(work: () => Promise<void>): void {
    void work().then(() => this.#ended++);
  }

  /** For work that a new run could not take up, such as starting a child. */
  async inThisRun<T>(work: () => Promise<T>): Promise<T> {
    this.#unfinishable++;
    try {
      return await work();
    } finally {
      this.#unfinishable--;
      this.#ended++;
    }
  }
}
