import { changed } from '../kubernetes/drivers/pushes.js';
import type { Slip } from '../kubernetes/drivers/driver.js';
import type { LockRecord } from '../kubernetes/lock.js';
import { withValueAt } from '../model/json.js';
import type { TrafficMove } from '../model/steps.js';
import type { Observation } from '../planning/observation.js';
import { versionLabel } from '../planning/pins.js';
import type { Service } from '../planning/preflight/situation.js';
import type { OpenSession } from './context.js';

/** Absent where the stand does not say. */
export function hasMoved({ stages, stand }: LockRecord, move: TrafficMove): boolean | undefined {
  if (stand?.stage === undefined) return undefined;
  return stages.slice(0, stand.stage).some((stage) => stage.kind === 'traffic' && stage.move === move);
}

/** A sync gives a Service its own selector back, and with it both versions. This narrows it again. */
export async function keepPins(session: OpenSession, observation: Observation): Promise<Slip | undefined> {
  const { fence, record } = session;
  const { pins } = record.resolution;
  if (!pins || !hasMoved(record, 'pin')) return undefined;
  for (const move of ['active', 'preview'] as const) {
    const name = pins[move];
    const service = name === undefined ? undefined : await fence.live.get<Service>('Service', name);
    if (!service || service.spec?.selector?.[pins.label] !== undefined) continue;
    if ((await fence.confirm()).record.stand?.step !== record.stand?.step) return undefined;
    const value = hasMoved(record, move) && observation.new ? versionLabel(observation.new, pins) : pins.old;
    await fence.write(withValueAt(service, ['spec', 'selector', pins.label], value));
    return { push: changed(service, 'selector') };
  }
  return undefined;
}
