import { type Finding, warning } from '../../model/findings.js';
import { isHandedOn } from '../../pipeline/inheritance.js';
import type { Instance } from '../../pipeline/stored.js';
import type { Conclusion } from '../shared/run.js';
import { stopOrRethrow } from '../shared/stops.js';
import type { PipelineRun } from './context.js';
import { unlock } from './lock.js';

/** Deletes the undo snapshots that nobody needs any more, and the lock. A failure here does not change the outcome. */
export async function tidyUp(run: PipelineRun, conclusion: Conclusion & { findings: Finding[] }): Promise<Conclusion> {
  const { journal, steering, call, state } = run;
  const { successor } = state.stored;
  const isKept = (instance: Instance): boolean =>
    instance.state === 'left' || (successor !== undefined && isHandedOn(instance));
  journal.find(...conclusion.findings);
  steering.close('the pipeline is ending');
  journal.doing('lock', 'Deleting what was kept for an undo.');
  const clusters = new Set(
    state.instances().flatMap(({ cluster, memories }) => (memories.length > 0 ? [cluster] : [])),
  );
  const forget = async (cluster: string): Promise<void> => {
    const refs = state.instances().flatMap((each) => (each.cluster === cluster && !isKept(each) ? each.memories : []));
    await call('forgetStages', `forget what was replaced on ${cluster}`, { refs }, cluster).catch((thrown: unknown) => {
      const message = `The Secrets rollward-undo-${state.token}-* are left on ${cluster}.`;
      const evidence = stopOrRethrow(thrown).findings.map((finding) => finding.message);
      journal.find(warning('NotUndone', message, 'Delete them.', evidence));
    });
  };
  await Promise.all([...[...clusters].map(forget), unlock(run, successor)]);
  return conclusion;
}
