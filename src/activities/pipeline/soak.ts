import { setTimeout as sleep } from 'node:timers/promises';
import { error, Problem } from '../../model/findings.js';
import type { SnapshotRef } from '../../model/pipeline.js';
import { formatTarget, parseTarget } from '../../model/target.js';
import { NO_EVIDENCE } from '../../planning/diagnosis/evidence.js';
import { diagnose } from '../../planning/diagnosis/index.js';
import { allSides } from '../../planning/scaling/observation.js';
import { isReady } from '../../planning/scaling/readiness.js';
import type { Context } from '../shared/context.js';
import { lookAt, readWorkloadSnapshot } from './workload-snapshot.js';

export interface Soak {
  ref: SnapshotRef;
  /** For a stage that changed nothing, and so has no undo snapshot. */
  target: string;
  until: number;
}

const LOOK_EVERY_MS = 5000;
/** How long past its end a soak waits for pods that happen to be starting. */
const GRACE_MS = 30_000;

/** Returns when the time is up and every pod is ready. Throws as soon as a pod has failed for good. */
export async function watchSoak({ api, signal, report }: Context, soak: Soak): Promise<object> {
  const { namespace } = soak.ref;
  const target = (await readWorkloadSnapshot(api, soak.ref))?.target ?? parseTarget(soak.target);
  for (;;) {
    const { observation } = await lookAt(api, namespace, target);
    const diagnosis = diagnose(observation, NO_EVIDENCE, Date.now());
    if (diagnosis?.final) throw new Problem(diagnosis.finding);
    const pods = allSides(observation).flatMap((side) => side.pods);
    const [ready, { replicas }] = [pods.filter(isReady).length, observation.size];
    const state = `${formatTarget(target)} has ${ready} of ${replicas} pods ready.`;
    const left = soak.until - Date.now();
    if (left <= 0 && ready >= replicas) return {};
    if (left <= -GRACE_MS)
      throw new Problem(error('NotReady', `After the soak, ${state}`), ...(diagnosis ? [diagnosis.finding] : []));
    report({ message: `Soaking: ${state}` });
    await sleep(Math.min(LOOK_EVERY_MS, Math.max(1000, left)), undefined, { signal });
  }
}
