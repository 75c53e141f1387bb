import { containerOf, type Finding } from '../../model/findings.js';
import type { Pod } from '../../model/kubernetes.js';
import { isTerminating, statusesOf } from '../../planning/scaling/readiness.js';
import { type Keeper, type Reading, readOutput, withLog } from '../shared/keep-log.js';

/** A Job's controller deletes the pods that still run when it fails. So their output is read before it has. */
export class JobLog {
  readonly #keeper: Keeper;
  readonly #name: string;
  readonly #seen = new Set<string>();
  #latest: Reading | undefined;

  constructor(keeper: Keeper, name: string) {
    this.#keeper = keeper;
    this.#name = name;
  }

  /** Reads once for each run of a container that has failed, or that is being stopped. */
  async follow(pods: Pod[]): Promise<void> {
    for (const pod of pods) {
      const failed = statusesOf(pod).find(
        ({ state, lastState }) => (state?.terminated ?? lastState?.terminated)?.exitCode,
      );
      const status = failed ?? (isTerminating(pod) ? pod.status?.containerStatuses?.[0] : undefined);
      const run = [pod.metadata.uid, status?.name, status?.restartCount, status?.state?.running?.startedAt].join();
      if (!status || this.#seen.has(run)) continue;
      this.#seen.add(run);
      const reading = await readOutput(this.#keeper.api, containerOf(pod, status.name));
      if (!reading.gap || !this.#latest) this.#latest = reading;
    }
  }

  async addTo(finding: Finding): Promise<Finding> {
    const fresh = finding.container && (await readOutput(this.#keeper.api, finding.container));
    const reading = fresh && !fresh.gap ? fresh : (this.#latest ?? fresh);
    return withLog(this.#keeper, { workload: `job/${this.#name}` }, finding, reading);
  }
}
