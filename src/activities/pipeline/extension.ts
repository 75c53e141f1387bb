import { info } from '../../model/findings.js';
import type { Manifest } from '../../model/request.js';
import { formatTarget } from '../../model/target.js';
import { someOf } from '../../model/wording.js';
import { versionOf } from '../../workloads/common.js';
import { driverFor } from '../../workloads/index.js';
import { objectsOf } from '../release/source.js';
import type { Extension } from '../rollout/extension.js';
import { changedConfigOf } from './config-restart.js';
import { noteRollout } from './later-requests.js';
import { checkStillOurs, restoreConfigFor, reversalOf, saveStampedVersion } from './workload-snapshot.js';
import { takeSnapshot } from './take-snapshot.js';

/** A stage's rollout keeps a snapshot, and its undo takes its change from there. Other rollouts tell the pipelines. */
export const pipelineStage: Extension = {
  async resolve({ api, request, lock, isResumed }) {
    const { errand: parent, namespace, target } = request;
    if (parent?.undo && !isResumed) await checkStillOurs(api, { namespace, key: parent.key });
    if (!parent?.restartOnConfig || !parent.configs?.length || isResumed) return {};
    const { live, wanted } = await driverFor(target).propose(api, { ...request, force: true }, lock);
    const changed =
      live && versionOf(live) === versionOf(wanted) ? await changedConfigOf(api, live, parent.configs) : [];
    if (changed.length === 0) return {};
    const message = `${formatTarget(target)} is restarted: ${someOf(changed, 5)}, which it reads as it starts, has changed.`;
    return { resolution: { restartsForConfig: true }, findings: [info('Restarted', message)] };
  },
  async amendRequest(api, request, { restartsForConfig }) {
    const { errand: parent } = request;
    if (parent?.undo) return { ...(await reversalOf(api, request, parent)), isUndo: true };
    const { part } = parent ?? {};
    if (part?.workload) return { manifest: (await objectsOf(api, part))(part.workload.object) as Manifest };
    return restartsForConfig ? { restart: true } : {};
  },
  afterPreflight: noteRollout,
  async beforeBegin(session, request) {
    if (request.isVetted) await takeSnapshot(session, request);
  },
  async afterBegin(api, { errand: parent, namespace }) {
    if (parent && !parent.undo) await saveStampedVersion(api, { namespace, key: parent.key });
  },
  beforeRevert: async (api, { restoration }) =>
    restoration ? (await restoreConfigFor({ api }, restoration)).findings : [],
};
