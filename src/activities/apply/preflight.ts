import pLimit from 'p-limit';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { checkVersion, missingPermissions, reachCluster } from '../../kubernetes/cluster-check.js';
import type { ApplyRequest } from '../../manifests/apply-request.js';
import { type Finding, findingsOf, invalidInput } from '../../model/findings.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { isA } from '../../model/object-kinds.js';
import { stubOf } from '../../model/release.js';
import { count } from '../../model/wording.js';
import { SNAPSHOT_PERMISSIONS } from '../shared/undo-snapshot.js';
import {
  checkReach,
  forbidden,
  preflightAwaited,
  preflightObject,
  type Setting,
  settingFor,
} from './object-preflight.js';

export interface ApplyPreflight {
  findings: Finding[];
  message: string;
  /** The places in `request.objects` of those that would be written. */
  changing: number[];
}

const AT_ONCE = 8;

/** What applying would do, and what would go wrong. It changes nothing. `namespaces` are the worker's, if it is limited. */
export async function preflightApply(
  api: KubeApi,
  request: ApplyRequest,
  earlier: KubeObject[],
  namespaces?: string[],
): Promise<ApplyPreflight> {
  const { objects, helmSecrets, waitFor = [] } = request;
  const setting = settingFor(api, objects, { earlier, namespaces, helmSecrets });
  try {
    checkVersion(await reachCluster(api));
    await checkStageNamespace(setting, request.namespace);
  } catch (thrown) {
    return { findings: findingsOf(thrown), message: 'Nothing can be applied.', changing: [] };
  }
  const results = await pLimit(AT_ONCE).map(objects, (object) => preflightObject(setting, object));
  const unreadable = await pLimit(AT_ONCE).map(waitFor, (ref) => preflightAwaited(setting, stubOf(ref)));
  const changing = results.flatMap(({ changes }, index) => (changes ? [index] : []));
  const message = [
    objects.length > 0 && `Would change ${changing.length} of ${count(objects.length, 'object')}.`,
    waitFor.length > 0 && `Would wait for ${count(waitFor.length, 'object')}.`,
  ];
  const findings = [...results.flatMap((result) => result.findings), ...unreadable.flat()];
  return { findings, message: message.filter(Boolean).join(' '), changing };
}

/** The stage's own namespace has to take its undo snapshots. */
async function checkStageNamespace(setting: Setting, namespace: string): Promise<void> {
  checkReach(setting, namespace);
  const { api } = setting;
  const missing = await missingPermissions(api, namespace, SNAPSHOT_PERMISSIONS);
  if (missing.length > 0) throw forbidden(missing, namespace);
  if (setting.coming.some((other) => isA(other, 'Namespace') && other.metadata.name === namespace)) return;
  // An account that is confined to one namespace may not read it, and its rights there show that it exists.
  const found = await unless([403], api.get('Namespace', undefined, namespace).then(Boolean));
  if (found === false)
    throw invalidInput(`Namespace ${namespace} does not exist.`, 'Create it, or add it to the manifests.');
}
