import { sameValue } from '../../model/digest.js';
import type { Finding } from '../../model/findings.js';
import type { ApiObject, SourceObject } from '../objects.js';
import { liftAnnotations } from './annotations.js';
import { retargetAutoscaler, upgradeVersion } from './api-versions.js';
import { Draft } from './draft.js';
import { cleanExport } from './exported.js';
import { podTemplatePath } from './pod-template.js';
import { toKubernetes15 } from './to-1-5.js';
import { toDeployment } from './to-deployment.js';
import { replaceUpdatePercent } from './update-percent.js';

export interface Goal {
  toKubernetes?: '1.5';
  toDeployment?: boolean;
}

export interface Converted {
  object: ApiObject;
  findings: Finding[];
  /** The `updatePercent` that was taken out of the object, if it was in force. */
  updatePercent?: number;
}

/** Gives an object in today's form, or in the one that `goal` asks for. Throws a `Problem` that names the place. */
export function convertObject(source: SourceObject, goal: Goal = {}): Converted {
  const draft = new Draft(source);
  let updatePercent: number | undefined;
  cleanExport(draft);
  // The way to 1.5 leads through today's form, but only for the kinds that have a way back.
  if ((!goal.toKubernetes || podTemplatePath(draft.object)) && upgradeVersion(draft)) {
    liftAnnotations(draft);
    updatePercent = replaceUpdatePercent(draft);
    if (goal.toDeployment) toDeployment(draft);
    retargetAutoscaler(draft, goal.toDeployment ?? false);
  }
  if (goal.toKubernetes) toKubernetes15(draft);

  const cameBack = goal.toKubernetes && sameValue(draft.object, source.value);
  return cameBack
    ? { object: source.value, findings: draft.findings.filter(({ severity }) => severity !== 'info') }
    : { object: draft.object, findings: draft.findings, updatePercent };
}
