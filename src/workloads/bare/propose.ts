import type { KubeApi } from '../../kubernetes/api.js';
import { asLabelSelector, liveSource } from '../../kubernetes/source.js';
import type { LockRecord } from '../../lock/lease.js';
import { editsBetween } from '../../manifests/edits.js';
import { sameValue } from '../../model/digest.js';
import { type Finding, info, problem, warning } from '../../model/findings.js';
import { sum } from '../../model/json.js';
import { type Controller, containersOf } from '../../model/kubernetes.js';
import { formatTarget, sameTarget } from '../../model/target.js';
import { type Observation, type Side, sizesOf } from '../../planning/scaling/observation.js';
import { BARE_STRATEGY } from '../../planning/scaling/pace.js';
import { isActive } from '../../planning/scaling/readiness.js';
import { tallyOf } from '../../planning/scaling/tally.js';
import { sideOf, versionOf } from '../common.js';
import type { Proposal, TimedRequest } from '../driver.js';
import { type BareState, type Member, oldSides, survivors } from './state.js';
import { findPair, lineageOf, type Successor, targetOf } from './successor.js';

export async function proposeBare(
  api: KubeApi,
  request: TimedRequest,
  lock?: LockRecord<BareState>,
): Promise<Proposal<BareState>> {
  const source = liveSource(api, request.namespace);
  const inherited = await survivors(source, lock?.state.members ?? []);
  const { current, ...successor } = await findPair(api, request, [...inherited.values()], lock?.state.stable);
  const { wanted, live } = successor;
  if (current && !request.force && !sameTarget(targetOf(current), targetOf(wanted))) checkSelectors(current, wanted);

  const members = gatherMembers([...inherited.keys()], current, successor);
  const earlier = lock?.state.stable;
  const stable =
    earlier && members.some((member) => sameTarget(member, earlier)) ? earlier : current && targetOf(current);
  // An earlier owner's request to create one may still be on its way.
  const unborn = (lock?.state.members ?? []).filter(
    (member) => member.uid === undefined && !members.some((known) => sameTarget(known, member)),
  );
  const state: BareState = {
    members: [...members, ...unborn],
    stable,
    successor: targetOf(wanted),
    size: { replicas: 0, keepOld: 0 },
    leaveOld: request.leaveOld ?? false,
  };
  const old = await oldSides(source, state, state.successor, 'forward');
  const fresh = live && (await sideOf(source, live));
  const start = sizesOf({ old, new: fresh });
  // Half way through a rollout the sizes include its surge, so the total comes from its lock.
  const total = lock && inherited.size > 0 ? lock.state.size.replicas + lock.state.size.keepOld : start.old + start.new;
  const replicas =
    request.replicas ??
    (request.keepsSize ? undefined : request.manifest?.spec.replicas) ??
    (current ? total : wanted.spec.replicas);
  const stableSize = sum(
    old
      .filter(({ controller }) => stable && sameTarget(targetOf(controller), stable))
      .map(({ controller }) => controller.spec.replicas),
  );
  state.size = { replicas, keepOld: request.leaveOld ? Math.max(0, Math.min(stableSize, total - replicas)) : 0 };

  const minReadySeconds = wanted.spec.minReadySeconds ?? 0;
  const observation: Observation = { size: state.size, old, new: fresh, minReadySeconds, growsItself: false };
  const { tally, whole } = tallyOf(observation, Date.now());
  const replacesPods = old.length > 0;
  const lineage = lineageOf(current ?? wanted);
  const edited = members.some(({ edits }) => edits.length > 0);
  const resized = members.some((member) => member.startSize !== replicas);
  return {
    facts: {
      ...tally,
      replacesPods,
      newVersion: replacesPods || !stable,
      strategy: BARE_STRATEGY,
      template: wanted.spec.template,
    },
    observation,
    live: current,
    wanted,
    podTemplate: wanted.spec.template,
    hookSetting: { name: lineage.name, family: formatTarget(lineage), openShiftRules: false },
    targets: [...members.map(({ kind, name }) => ({ kind, name })), lineage],
    unchanged: live !== undefined && !edited && (!replacesPods || state.leaveOld) && whole,
    canRollBack: stable !== undefined && (replacesPods || edited || resized),
    findings: fresh ? remarkOnExisting(fresh, replacesPods) : [],
    state: () => state,
  };
}

function gatherMembers(inherited: Member[], current: Controller | undefined, { wanted, live }: Successor): Member[] {
  const members = [...inherited];
  const include = (controller: Controller, existing: Controller | undefined): Member => {
    const known = members.find((member) => sameTarget(member, targetOf(controller)));
    if (known) return known;
    const member = {
      ...targetOf(controller),
      uid: existing?.metadata.uid,
      version: versionOf(controller),
      startSize: existing?.spec.replicas ?? 0,
      edits: [],
    };
    members.push(member);
    return member;
  };
  if (current) include(current, current);
  const successor = include(wanted, live);
  if (live) successor.edits = [...successor.edits, ...editsBetween(live, wanted, ['template', 'replicas'])];
  return members;
}

function checkSelectors(current: Controller, successor: Controller): void {
  const selector = asLabelSelector(current);
  if (!sameValue(selector, asLabelSelector(successor))) return;
  throw problem(
    'SelectorConflict',
    `spec.selector of ${formatTarget(targetOf(successor))} is the same as that of ${formatTarget(targetOf(current))}, so their pods cannot be told apart.`,
    "Add a label, such as version: v2, to the new controller's selector and pod template.",
    [JSON.stringify(selector)],
  );
}

function remarkOnExisting({ controller, pods }: Side, replacesPods: boolean): Finding[] {
  const { name } = controller.metadata;
  const findings = replacesPods ? [info('Resumed', `Continuing with existing controller ${name}.`)] : [];
  // A bare controller does not replace its pods when its template is edited. A webhook may also rewrite images.
  const stale = pods
    .filter(isActive)
    .find((pod) =>
      containersOf(controller.spec.template).some((wanted) =>
        containersOf(pod).some((running) => running.name === wanted.name && running.image !== wanted.image),
      ),
    );
  if (stale) {
    const message = `Pod ${stale.metadata.name} runs another image than the template of ${name} names.`;
    findings.push(
      warning('OtherWriter', message, 'If the template was edited in place, replace the pods with restart.'),
    );
  }
  return findings;
}
