import type { Kind } from '../../kubernetes/resources.js';
import { verdictOf } from '../../lock/interruptions.js';
import { type Controller, withSpec } from '../../model/kubernetes.js';
import type { Service } from '../../planning/preflight/situation.js';
import type { Observation } from '../../planning/scaling/observation.js';
import { isActive, isReady } from '../../planning/scaling/readiness.js';
import type { Slip } from '../../workloads/driver.js';
import { changed } from '../../workloads/pushes.js';
import { hasMoved, type RouterSession } from '../router.js';
import { pinned, servicesOf, versionLabel } from './pins.js';

/** A sync gives a Service its own selector back, and with it both versions. This narrows it again. */
export async function keepPins(session: RouterSession, observation: Observation): Promise<Slip | undefined> {
  const { fence, record } = session;
  const { pins } = record.resolution;
  if (!pins || !hasMoved(record, 'pin')) return undefined;
  for (const move of ['active', 'preview'] as const) {
    const name = pins[move];
    const service = name === undefined ? undefined : await fence.live.get<Service>('Service', name);
    if (!service || service.spec?.selector?.[pins.label] !== undefined) continue;
    if ((await fence.confirm()).record.stand?.step !== record.stand?.step) return undefined;
    const value = hasMoved(record, move) && observation.new ? versionLabel(observation.new, pins) : pins.old;
    await fence.write(pinned(service, pins.label, value));
    return { push: changed(service, 'selector') };
  }
  return undefined;
}

/**
 * A webhook that stamps the earlier template gives it a new ReplicaSet, whose pods the narrowed Services would miss. So
 * they are widened, once the rejected version has gone, if the earlier one can serve alone.
 */
export async function widenForRestamp(session: RouterSession): Promise<void> {
  const { fence, driver, record } = session;
  const { pins } = record.resolution;
  if (!pins) return;
  const { new: earlier, old, size } = await driver.observe(fence.live, record.state, 'back');
  if (earlier && versionLabel(earlier, pins) === pins.old) return;

  const serving = old.find((side) => versionLabel(side, pins) === pins.old);
  if ((serving?.pods.filter(isReady).length ?? 0) >= size.replicas) {
    for (const { controller } of old.filter((side) => side !== serving && side.controller.spec.replicas > 0))
      await fence.update<Controller>(controller.kind as Kind, controller.metadata.name, (live) =>
        withSpec(live, { replicas: 0 }),
      );
    await session.briefly(async (source) => {
      const { old: sides } = await driver.observe(source, record.state, 'back').catch((thrown: unknown) => {
        // A watch may still show the rejected template.
        if (!verdictOf(thrown)) throw thrown;
        return { old };
      });
      return sides.every((side) => versionLabel(side, pins) === pins.old || !side.pods.some(isActive));
    });
  }
  for (const name of servicesOf(pins))
    await fence.update<Service>('Service', name, (live) => pinned(live, pins.label, undefined));
}
