import type { Extension } from '../rollout/extension.js';
import { noteRollout } from './later-requests.js';
import { checkStillOurs, restoreConfigFor, reversalOf, saveStampedVersion } from './workload-snapshot.js';

/** A stage's rollout keeps a snapshot, and its undo takes its change from there. Other rollouts tell the pipelines. */
export const pipelineStage: Extension = {
  async resolve({ api, request: { errand: parent, namespace }, isResumed }) {
    if (parent?.undo && !isResumed) await checkStillOurs(api, { namespace, key: parent.key });
    return {};
  },
  amendRequest: async (api, request) =>
    request.errand?.undo ? { ...(await reversalOf(api, request, request.errand)), isUndo: true } : {},
  afterPreflight: noteRollout,
  async afterBegin(api, { errand: parent, namespace }) {
    if (parent && !parent.undo) await saveStampedVersion(api, { namespace, key: parent.key });
  },
  beforeRevert: async (api, { restoration }) =>
    restoration ? (await restoreConfigFor({ api }, restoration)).findings : [],
};
