import { formatPath, type Path } from '../../model/json.js';
import type { Draft } from './draft.js';

const BLOCKS = new Map<string, Path>([
  ['apps.openshift.io/v1 DeploymentConfig', ['spec', 'strategy', 'rollingParams']],
  ['apps/v1 Deployment', ['spec', 'strategy', 'rollingUpdate']],
]);

/** Replaces `updatePercent`, which servers drop, as OpenShift last did. Gives its value if it was in force. */
export function replaceUpdatePercent(draft: Draft): number | undefined {
  const block = BLOCKS.get(draft.form);
  if (!block) return undefined;
  const at = [...block, 'updatePercent'];
  const percent = draft.get(at);
  if (percent === undefined) return undefined;
  if (typeof percent !== 'number' || !Number.isInteger(percent) || percent === 0 || Math.abs(percent) > 100)
    throw draft.fault(at, 'expected a whole number from 1 to 100, or from -1 to -100', 'Correct it.');

  if (draft.get(['spec', 'strategy', 'type']) === 'Recreate') {
    draft.prune(at);
    draft.warn('SettingOverridden', at, 'is left out, because the strategy is Recreate', 'Remove it from the file.');
    return undefined;
  }
  const share = `${Math.abs(percent)}%`;
  const [maxSurge, maxUnavailable] = percent > 0 ? [share, 0] : [0, share];
  const overridden = ['maxSurge', 'maxUnavailable'].filter((field) => draft.get([...block, field]) !== undefined);
  draft.set(at, undefined);
  draft.set([...block, 'maxSurge'], maxSurge);
  draft.set([...block, 'maxUnavailable'], maxUnavailable);
  draft.note(
    `${formatPath(at)}, which today's servers drop, becomes maxSurge ${maxSurge} and maxUnavailable ${maxUnavailable}` +
      (overridden.length > 0 ? `, in place of the ${overridden.join(' and ')} that it overrode` : '') +
      `; its exact batches are --update-percent=${percent}`,
  );
  return percent;
}
