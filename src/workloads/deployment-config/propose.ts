import type { KubeApi } from '../../kubernetes/api.js';
import { liveSource } from '../../kubernetes/source.js';
import { withoutToken } from '../../lock/fence.js';
import type { LockRecord } from '../../lock/lease.js';
import { isTriggered } from '../../manifests/blank-images.js';
import { type DeploymentConfig, strategyOf } from '../../manifests/deployment-config.js';
import { editsBetween } from '../../manifests/edits.js';
import { encodeSnapshot, isUnfinished, numberOf, OPENSHIFT, phaseOf } from '../../manifests/numbered-controller.js';
import { type Finding, info, warning } from '../../model/findings.js';
import { annotate, type Controller, containersOf, withSpec } from '../../model/kubernetes.js';
import { formatTarget, sameTarget } from '../../model/target.js';
import type { Observation } from '../../planning/scaling/observation.js';
import { tallyOf } from '../../planning/scaling/tally.js';
import { type Member, oldSides, survivors } from '../bare/state.js';
import { targetOf } from '../bare/successor.js';
import { sideOf, versionOf } from '../common.js';
import type { Proposal, TimedRequest } from '../driver.js';
import { type ConfigFacts, readConfigFacts } from './facts.js';
import { type ConfigState, replicasOf } from './state.js';

export async function proposeConfig(
  api: KubeApi,
  request: TimedRequest,
  lock?: LockRecord<ConfigState>,
): Promise<Proposal<ConfigState>> {
  const { namespace, target } = request;
  const source = liveSource(api, namespace);
  const found = await readConfigFacts(api, request, lock?.state);
  const { served, history, live, wanted, successor } = found;
  const strategy = strategyOf(wanted.spec);
  const exists = history.includes(successor);
  const stable = history.findLast((controller) => phaseOf(controller) === 'Complete');

  const before = lock?.state.object;
  const edits = live ? editsBetween(live, wanted, ['paused']) : [];
  const state: ConfigState = {
    name: target.name,
    members: gatherMembers(
      [...(await survivors(source, lock?.state.members ?? [])).keys()],
      found,
      stable,
      edits.length > 0,
    ),
    stable: stable && targetOf(stable),
    successor: targetOf(successor),
    size: { replicas: replicasOf(wanted), keepOld: 0 },
    leaveOld: true,
    object: served
      ? {
          uid: live?.metadata.uid,
          earlier: before ? before.earlier : live && versionOf(live),
          found: live && versionOf(live),
          wanted: versionOf(wanted),
          wasPaused: before ? before.wasPaused : found.paused || undefined,
          edits: [...(before?.edits ?? []), ...edits],
        }
      : undefined,
  };

  const minReadySeconds = wanted.spec.minReadySeconds ?? 0;
  const observation: Observation = {
    size: state.size,
    old: await oldSides(source, state, state.successor, 'forward'),
    new: exists ? await sideOf(source, successor) : undefined,
    minReadySeconds,
    growsItself: false,
  };
  const { tally, whole } = tallyOf(observation, Date.now());
  const { start } = tally;
  const newVersion = successor !== stable;
  const { maxSurge, maxUnavailable, timeoutSeconds, updatePeriodSeconds, hooks } = strategy;
  const resumed =
    exists && newVersion ? [info('Resumed', `Continuing with existing controller ${successor.metadata.name}.`)] : [];
  return {
    facts: {
      ...tally,
      replacesPods: start.old > 0 || (newVersion && stable !== undefined),
      newVersion,
      strategy: strategy.type === 'Recreate' ? { type: 'recreate' } : { type: 'rolling', maxSurge, maxUnavailable },
      // OpenShift fills in 1 s by itself, as the pace at which its deployer polls.
      rollDelayMs: updatePeriodSeconds > 1 ? updatePeriodSeconds * 1000 : undefined,
      hooks,
      template: successor.spec.template,
      progressDeadlineSeconds: timeoutSeconds,
    },
    observation,
    live,
    wanted,
    podTemplate: successor.spec.template,
    hookSetting: {
      name: successor.metadata.name,
      family: formatTarget(target),
      adoptsExisting: exists,
      openShiftRules: true,
      labels: { ...wanted.spec.strategy?.labels, [OPENSHIFT.deployerFor]: successor.metadata.name },
      annotations: wanted.spec.strategy?.annotations ?? undefined,
    },
    targets: [target, ...state.members.map(({ kind, name }) => ({ kind, name }))],
    unchanged: live !== undefined && !newVersion && edits.length === 0 && whole,
    canRollBack:
      stable !== undefined && (newVersion || edits.length > 0 || (before?.edits.length ?? 0) > 0 || start.old > 0),
    findings: [...resumed, ...strategy.findings, ...remarkOnConfig(found)],
    state: () => state,
  };
}

/** What a change that needs no new version still changes on the controller that is serving. */
export function refreshed(controller: Controller, config: DeploymentConfig, served: boolean): Controller {
  const sized = withSpec(controller, { minReadySeconds: config.spec.minReadySeconds });
  return served ? sized : annotate(sized, { [OPENSHIFT.snapshot]: encodeSnapshot(config, numberOf(controller)) });
}

function gatherMembers(
  inherited: Member[],
  found: ConfigFacts,
  stable: Controller | undefined,
  edited: boolean,
): Member[] {
  const { history, live, wanted, successor, served } = found;
  const involved = history.filter(
    (controller) => controller === stable || controller.spec.replicas > 0 || isUnfinished(controller),
  );
  const members = [...inherited];
  for (const controller of new Set([...involved, successor])) {
    if (members.some((member) => sameTarget(member, targetOf(controller)))) continue;
    const own = withoutToken(controller);
    members.push({
      ...targetOf(controller),
      uid: controller.metadata.uid,
      version: versionOf(controller),
      // A rollback ends as OpenShift's does: the last complete version has every pod.
      startSize: controller === stable ? replicasOf(live ?? stable) : 0,
      edits:
        controller === stable && controller === successor && edited
          ? editsBetween(own, refreshed(own, wanted, served), ['template'])
          : [],
    });
  }
  return members;
}

function remarkOnConfig({ served, live, wanted }: ConfigFacts): Finding[] {
  const findings: Finding[] = [];
  const liveImages = new Map(containersOf(live?.spec.template ?? {}).map(({ name, image }) => [name, image]));
  for (const { name, image } of containersOf(wanted.spec.template)) {
    if (!isTriggered(wanted, name, { automatic: true }) || image === liveImages.get(name)) continue;
    findings.push(
      served
        ? warning(
            'OtherWriter',
            `An ImageChange trigger owns the image of container ${name}, and may replace ${image ?? ''}.`,
            'Set its automatic to false.',
          )
        : warning(
            'SettingOverridden',
            `The ImageChange trigger of container ${name} does nothing, because this cluster is not OpenShift.`,
          ),
    );
  }
  if (wanted.spec.strategy?.rollingParams?.updatePercent) {
    findings.push(
      warning(
        'SettingOverridden',
        'The live spec.strategy.rollingParams.updatePercent does nothing.',
        'Pass it as --update-percent.',
      ),
    );
  }
  return findings;
}
