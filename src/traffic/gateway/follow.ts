// Brings a route into line with the lock and the pods. Every attempt works out the same, so any may write it.
import type { Source } from '../../kubernetes/source.js';
import { sameValue } from '../../model/digest.js';
import { problem } from '../../model/findings.js';
import { sum } from '../../model/json.js';
import type { Controller } from '../../model/kubernetes.js';
import type { Sizes } from '../../model/plan.js';
import { isBare } from '../../model/target.js';
import type { Split } from '../../model/traffic.js';
import { isReady } from '../../planning/scaling/readiness.js';
import { describePush } from '../../planning/scaling/stand.js';
import type { Resize } from '../../planning/scaling/verdict.js';
import { objectionTo } from '../../planning/routing/acceptance.js';
import {
  copiesOf,
  hasLostSplit,
  isSplit,
  type Route,
  servicesIn,
  split as splitRoute,
  unsplit,
} from '../../planning/routing/rules.js';
import { nextRouted, type Routed, type Scene, withOverwrite } from '../../planning/routing/weights.js';
import { sideOf } from '../../workloads/common.js';
import { changed } from '../../workloads/pushes.js';
import { POLL_MS, readyEndpoints } from '../endpoints.js';
import type { Hindrance, RouterSession } from '../router.js';
import { ensureCopy } from './copies.js';

/** No watch says that a route has changed, or that a drain is over. */
const LONGEST_LOOK_MS = 1000;
const UNROUTED: Routed = { version: 1, asked: 0, headers: [], servingSince: {}, weights: [] };

export interface Wish {
  /** The workload's own size. */
  size: number;
  /** The new version's controller, where the caller has seen it. */
  fresh?: Controller;
  ask?: (routed: Routed) => Partial<Routed>;
  resizes?: Resize[];
}

export function versionOf({ spec }: Controller, { label }: Split): string | undefined {
  return spec.template.metadata?.labels?.[label];
}

/** Returns nothing once the route is as it should be, and the gateway has had its time to follow. */
export async function followPods(session: RouterSession, split: Split, wish: Wish): Promise<Hindrance | undefined> {
  const { fence } = session;
  // A watch may trail, so whatever leads to a write is read afresh.
  for (let source: Source = session.view; ; source = fence.live) {
    // First, so that its resourceVersion stands for all that is read after it.
    const route = await fence.live.get<Route>(split.kind, split.route);
    if (source === fence.live) session.record = (await fence.confirm()).record;
    const before = session.record.routed;
    if (!session.record.resolution.split) return undefined;
    if (!route || !servicesIn(unsplit(route, split.service)).includes(split.service)) {
      if (before?.back) return undefined;
      const deed = route ? `took Service ${split.service} out of` : 'deleted';
      throw problem(
        'OtherWriter',
        `Someone ${deed} ${split.kind} ${split.route} during the rollout.`,
        'Apply it again.',
      );
    }
    const isAs = ({ shares }: Routed): boolean => !shares || isSplit(route, split.service, shares);

    let asked = await withCanary(
      session,
      split,
      { ...UNROUTED, ...before, ...wish.ask?.(before ?? UNROUTED) },
      wish.fresh,
    );
    if (!isAs(asked) && (asked.acceptedAt !== undefined || hasLostSplit(route, split.service)))
      asked = withOverwrite(asked, changed(route, 'rules'), Date.now());
    const pods = await podsBehindCopies(session, source, split, asked);
    const next = nextRouted(asked, { ...pods, size: wish.size, propagationMs: split.propagationMs, now: Date.now() });
    const isWritten = isAs(next.routed);
    const objection = isWritten ? objectionTo(route)?.finding : undefined;
    const stands = isWritten && next.routed.shares && sameValue(next.routed.shares, before?.shares);
    const acceptedAt = stands ? (before?.acceptedAt ?? (objection ? undefined : Date.now())) : undefined;
    const routed: Routed = { ...next.routed, acceptedAt };
    if (isWritten && sameValue(routed, before)) return hindranceOf(split, routed, wish, next.isEarly, objection);
    if (source !== fence.live) continue;

    // Before the route, so that no attempt can take an earlier acceptance for this write's.
    session.record = await fence.amend((lock) => (sameValue(lock.routed, before) ? { ...lock, routed } : lock));
    if (!sameValue(session.record.routed, routed)) continue;
    if (
      isWritten ||
      !routed.shares ||
      (await fence.write(splitRoute(unsplit(route, split.service), split.service, routed.shares)))
    )
      return hindranceOf(split, routed, wish, next.isEarly, objection);
  }
}

async function withCanary(session: RouterSession, split: Split, routed: Routed, fresh?: Controller): Promise<Routed> {
  const canary = fresh && versionOf(fresh, split);
  if (canary === undefined || canary === routed.canary || routed.back) return routed;
  if (routed.canary !== undefined)
    throw problem(
      'UnsafeRouting',
      `The new pods' label ${split.label} has changed, so the route cannot follow them. A webhook may stamp each write of the template.`,
      'Roll without traffic, or make the webhook leave an unchanged template alone.',
    );
  await ensureCopy(session, split, 'new', canary);
  return { ...routed, canary };
}

async function podsBehindCopies(
  session: RouterSession,
  source: Source,
  split: Split,
  { canary }: Routed,
): Promise<Pick<Scene, 'ready' | 'listed'>> {
  const { fence, driver, record } = session;
  const copies = copiesOf(split.service);
  const endpoints = await readyEndpoints(fence.api, fence.ref.namespace, Object.values(copies));
  const controllers = (await driver.writable(source, record.state)).filter(isBare) as Controller[];
  const count = async (side: keyof Sizes, version: string | undefined): Promise<number> => {
    if (version === undefined) return 0;
    if (!endpoints.has(copies[side])) await ensureCopy(session, split, side, version);
    const own = controllers.filter((controller) => versionOf(controller, split) === version);
    const sides = await Promise.all(own.map((controller) => sideOf(source, controller)));
    return sum(sides.map(({ controller, pods }) => Math.min(controller.spec.replicas, pods.filter(isReady).length)));
  };
  const ready = { old: await count('old', split.old), new: await count('new', canary) };
  const ifListed = (side: keyof Sizes): number => (endpoints.get(copies[side])?.length ? ready[side] : 0);
  return { ready, listed: { old: ifListed('old'), new: ifListed('new') } };
}

function hindranceOf(
  split: Split,
  { shares, acceptedAt, overwritten, overwrittenAt, canary, servingSince }: Routed,
  { resizes = [], size }: Wish,
  isEarly: boolean,
  objection: Hindrance['cause'],
): Hindrance | undefined {
  const { kind, route, propagationMs } = split;
  const usualMs = 2 * propagationMs;
  const isDisturbed = overwritten && Date.now() - (overwrittenAt?.at(-1) ?? 0) < usualMs;
  const cause = isDisturbed ? describePush(overwritten) : objection;
  const after = (since: number): number =>
    Math.min(LONGEST_LOOK_MS, Math.max(POLL_MS, since + propagationMs - Date.now()));
  const latest = Math.max(servingSince.old ?? 0, servingSince.new ?? 0);
  if (!shares || isEarly)
    return { what: 'the gateway to learn of the ready pods', usualMs, lookAgainMs: after(latest) };
  const what = `the gateway to follow weight ${shares.weight} on ${kind} ${route}`;
  if (acceptedAt === undefined) return { what, cause, usualMs };
  if (Date.now() - acceptedAt < propagationMs) return { what, cause, usualMs, lookAgainMs: after(acceptedAt) };

  const carrying = [
    ...(shares.weight < 100 && servingSince.old ? [split.old] : []),
    ...(shares.weight > 0 || shares.headers.length > 0 ? [canary] : []),
  ];
  const emptied = resizes.find(
    ({ controller, replicas }) => replicas === 0 && carrying.includes(versionOf(controller, split)),
  );
  return emptied && size > 0
    ? { what: `the requests to leave ${emptied.controller.metadata.name}`, usualMs }
    : undefined;
}
