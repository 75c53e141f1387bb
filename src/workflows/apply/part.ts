import type { TidyTask } from '../../activities/apply/steps.js';
import type { Part, PartStep } from '../../model/release.js';
import { formatTarget } from '../../model/target.js';
import { count } from '../../model/wording.js';
import { INTERRUPTED, unless } from '../shared/interrupt.js';
import type { Conclusion } from '../shared/run.js';
import { type Apply, finish, listed, mayGoOn, tidy, withGrace } from './stage.js';

function describe(step: PartStep): string {
  if (step.action === 'write') return `apply ${count(step.objects.length, 'object')}`;
  return step.action === 'await' ? `wait for ${listed(step.objects.map(formatTarget))}` : `run ${step.label}`;
}

/**
 * Takes the steps of a release's part, whose plan was its pre-flight. With `only`, it writes those objects again and does
 * nothing else. Once a run can no longer be steered, as in its rollback, a pause or an abort does not stop the steps.
 */
export async function applyPart(
  stage: Apply,
  { steps = [], ...part }: Part,
  only: string[] | undefined,
  onFailure: (thrown: unknown) => Promise<Conclusion>,
): Promise<Conclusion> {
  const { journal, steering, call, base } = stage;
  const { steerable } = steering;
  const started: TidyTask['started'] = [];
  const changed: string[] = [];
  let [slot, failed] = [0, false];
  let conclusion: Conclusion;
  try {
    for (const step of steps.filter(({ action }) => !only || action === 'write')) {
      if (steerable) await mayGoOn(stage);
      const summary = describe(step);
      journal.doing(
        step.action === 'write' ? null : 'pods',
        `${summary.replace(/^apply/, 'Applying').replace(/^(wait for|run)/, 'Waiting for')}.`,
      );
      if (step.action === 'job' || step.action === 'hook') started.push(step);
      const take = () => call('applyStep', summary, { ...base, slot, part, step, only });
      failed = true;
      const outcome = await (step.action === 'write'
        ? withGrace(stage, take)
        : unless(() => steerable && steering.aborted, take));
      if (outcome === INTERRUPTED) throw steering.abortion();
      failed = false;
      slot += outcome.slots;
      changed.push(...outcome.changed);
      if (outcome.changed.length > 0) journal.record('applied', `Applied ${listed(outcome.changed)}.`);
    }
    const onlyWaited = steps.every(({ action }) => action === 'await');
    conclusion = steerable ? finish(stage, changed, onlyWaited) : { outcome: 'succeeded', message: '' };
  } catch (thrown) {
    conclusion = await onFailure(thrown);
  }
  if (started.length > 0) {
    const tidying = call('tidySteps', 'let Jobs expire, and delete spent hooks', { ...base, part, started, failed });
    await tidy(
      stage,
      tidying.then(({ findings }) => journal.find(...findings)),
    );
  }
  return conclusion;
}
