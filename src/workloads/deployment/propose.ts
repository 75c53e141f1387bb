import type { KubeApi } from '../../kubernetes/api.js';
import { dryRun } from '../../kubernetes/dry-run.js';
import { liveSource } from '../../kubernetes/source.js';
import { hasToken, withoutToken } from '../../lock/fence.js';
import type { LockRecord } from '../../lock/lease.js';
import { applyChange } from '../../manifests/change.js';
import { editsBetween } from '../../manifests/edits.js';
import { sameValue } from '../../model/digest.js';
import { type Finding, info, invalidInput, problem } from '../../model/findings.js';
import { withValueAt } from '../../model/json.js';
import { type Deployment, type LabelSelector, withSpec } from '../../model/kubernetes.js';
import { formatTarget } from '../../model/target.js';
import { allSides, type Observation, type Side } from '../../planning/scaling/observation.js';
import { isReady } from '../../planning/scaling/readiness.js';
import { tallyOf } from '../../planning/scaling/tally.js';
import { checkNotDeleted, isTheOneLocked, missingWorkload, versionOf } from '../common.js';
import type { Proposal, TimedRequest } from '../driver.js';
import {
  BORROWED_FIELDS,
  borrowedOf,
  type DeploymentState,
  giveBack,
  HELD_MIN_READY_SECONDS,
  holdFor,
  NO_DEADLINE_SECONDS,
  ownStrategy,
  releaseCommand,
  withSurge,
} from './hold.js';
import { sidesOf } from './observe.js';

export async function proposeDeployment(
  api: KubeApi,
  request: TimedRequest,
  lock?: LockRecord<DeploymentState>,
): Promise<Proposal<DeploymentState>> {
  const { namespace, target } = request;
  const live = await api.get<Deployment>('Deployment', namespace, target.name);
  if (!live && !request.manifest) throw await missingWorkload(api, namespace, target);

  const before = lock && isTheOneLocked(live, lock.state) ? lock.state : undefined;
  const base = live && withoutToken(before ? giveBack(live, before, 'finish') : live);
  if (base) checkRollable(base, request);
  const changed = applyChange(base, request);
  if (changed.spec.paused && !request.force)
    throw problem('Paused', 'manifest: spec.paused is true, so no pod would move.', 'Remove it.');
  const wanted = await dryRun(api, withSpec(changed, { paused: undefined }), request);

  const observation: Observation = {
    ...(live ? await sidesOf(liveSource(api, namespace), live, versionOf(wanted)) : { old: [] }),
    size: { replicas: wanted.spec.replicas, keepOld: 0 },
    minReadySeconds: wanted.spec.minReadySeconds ?? 0,
    growsItself: true,
  };
  const { tally, whole } = tallyOf(observation, Date.now());
  const { start: sizes } = tally;
  const sides = allSides(observation);
  const replacesPods = live !== undefined && (versionOf(live) !== versionOf(wanted) || sizes.old > 0);

  // Once a person has released the hold, what the old lock knew of versions is out of date.
  const inherited = live && lock && isStillOnLoan(live, lock) ? before : undefined;
  const earlier = inherited ? inherited.earlier : live && servingVersion(live, sides);
  const own = { finish: borrowedOf(wanted), revert: inherited?.own.revert ?? borrowedOf(base ?? wanted) };
  const edits = [
    ...(inherited?.edits ?? []),
    ...(base ? editsBetween(base, wanted, ['template', 'paused', ...BORROWED_FIELDS]) : []),
  ];
  const changesSettings = edits.length > 0 || !sameValue(own.finish, own.revert);
  const { progressDeadlineSeconds } = own.finish;
  const active = sides.filter(({ controller }) => controller.spec.replicas > 0).length;

  return {
    facts: {
      ...tally,
      // The controller first brings a lone ReplicaSet to the new size, whichever version it has.
      start: active === 1 && sizes.old > 0 ? { old: wanted.spec.replicas, new: 0 } : sizes,
      replacesPods,
      newVersion: replacesPods || !live || earlier?.version !== versionOf(wanted),
      strategy: ownStrategy(own.finish),
      template: wanted.spec.template,
      progressDeadlineSeconds: progressDeadlineSeconds === NO_DEADLINE_SECONDS ? undefined : progressDeadlineSeconds,
    },
    observation,
    live: base,
    wanted,
    podTemplate:
      observation.new?.controller.spec.template ??
      withValueAt(wanted.spec.template, ['metadata', 'labels', 'pod-template-hash'], 'new'),
    hookSetting: { name: target.name, family: formatTarget(target), openShiftRules: false },
    targets: [target],
    unchanged: live !== undefined && !replacesPods && !changesSettings && whole,
    canRollBack: earlier !== undefined && (earlier.version !== versionOf(wanted) || changesSettings),
    findings: replacesPods ? continuing(observation.new) : [],
    state(bounds, ceiling) {
      const first = ceiling === undefined ? bounds : withSurge(bounds, ceiling - bounds.replicas);
      const hold = replacesPods ? holdFor(first) : undefined;
      const [from = 0, to] = [live?.spec.replicas, wanted.spec.replicas];
      const lateShrink = active > 1 && to < from && bounds.minAvailable > 0 ? { from, to } : undefined;
      if (lateShrink && ceiling !== undefined)
        throw invalidInput(
          `deployment/${target.name} has pods of several versions, and cannot shrink during steps.`,
          'Lower replicas afterwards.',
        );
      return {
        name: target.name,
        uid: live?.metadata.uid,
        found: live && versionOf(live),
        wanted: versionOf(wanted),
        earlier,
        own,
        hold,
        halts: replacesPods && ceiling !== undefined,
        lent: [...(before ? [...before.lent, before.own.finish] : []), ...(hold ? [hold] : [])],
        parked: before?.parked ?? false,
        historyLimit: before?.historyLimit,
        lateShrink,
        edits,
      };
    },
  };
}

function isStillOnLoan(live: Deployment, { id, state }: LockRecord<DeploymentState>): boolean {
  if (!state.hold) return hasToken(live, id);
  const { paused, minReadySeconds, progressDeadlineSeconds } = live.spec;
  if (state.parked) return paused === true || minReadySeconds === HELD_MIN_READY_SECONDS;
  // A rollback borrows only the deadline, and one from extensions/v1beta1 has that same value as its own.
  return (
    minReadySeconds === HELD_MIN_READY_SECONDS ||
    (progressDeadlineSeconds === NO_DEADLINE_SECONDS && hasToken(live, id))
  );
}

function checkRollable(deployment: Deployment, { force, manifest }: TimedRequest): void {
  const { metadata, spec } = deployment;
  checkNotDeleted(deployment);
  if (spec.minReadySeconds === HELD_MIN_READY_SECONDS) {
    throw problem(
      'OtherWriter',
      `deployment/${metadata.name} is held by minReadySeconds ${HELD_MIN_READY_SECONDS}, but there is no lock that knows its own settings.`,
      `If no other tool is rolling it, apply its manifest again, or go back to the defaults with: ${releaseCommand(deployment, {})}`,
    );
  }
  const { selector }: Partial<Deployment['spec']> = manifest?.spec ?? {};
  if (selector && !sameSelector(selector, spec.selector)) {
    throw problem(
      'SelectorConflict',
      `manifest: spec.selector differs from that of deployment/${metadata.name}, which cannot be changed.`,
      'Put the live selector in the manifest, or create the workload under another name.',
      [`live ${JSON.stringify(spec.selector)}`, `manifest ${JSON.stringify(selector)}`],
    );
  }
  if (spec.paused && !force) {
    throw problem(
      'Paused',
      `deployment/${metadata.name} is paused, so no pod would move.`,
      `Run: kubectl rollout resume deployment/${metadata.name} -n ${metadata.namespace ?? ''}`,
    );
  }
}

/** The template of a Deployment that is stuck half way is the broken one. Its good version has the ready pods. */
function servingVersion(live: Deployment, sides: Side[]): DeploymentState['earlier'] {
  const score = ({ controller, pods }: Side): number =>
    pods.filter(isReady).length + (versionOf(controller) === versionOf(live) ? 0.5 : 0);
  const best = sides.filter((side) => score(side) > 0).sort((a, b) => score(b) - score(a))[0]?.controller;
  return { version: versionOf(best ?? live), replicaSetUid: best?.metadata.uid };
}

function continuing(side: Side | undefined): Finding[] {
  return side && side.controller.spec.replicas > 0
    ? [info('Resumed', `Continuing with existing controller ${side.controller.metadata.name}.`)]
    : [];
}

function sameSelector(a: LabelSelector, b: LabelSelector): boolean {
  return (
    sameValue(a.matchLabels ?? {}, b.matchLabels ?? {}) && sameValue(a.matchExpressions ?? [], b.matchExpressions ?? [])
  );
}
