import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../../kubernetes/api.js';
import { ApiError } from '../../kubernetes/api-error.js';
import { digest } from '../../model/digest.js';
import { type Finding, invalidInput, Problem } from '../../model/findings.js';
import type { Pod, Workload } from '../../model/kubernetes.js';
import type { SchedulerRequest } from '../../model/scheduler-request.js';
import { formatTarget } from '../../model/target.js';
import { count } from '../../model/wording.js';
import { isReady } from '../../planning/scaling/readiness.js';
import { findSchedulerPods, type Reading, readScheduler } from '../../scheduler/live/read.js';
import { type Baseline, faultsOf, judgeOutsideUpgrade } from '../../scheduler/outside-upgrade.js';
import type { Context } from '../shared/context.js';

/** Longer than any step of a cluster's upgrade that leaves the scheduler alone. */
const DEFAULT_PATIENCE_MS = 24 * 3_600_000;
/** After the last replica is replaced. An operator may roll the image first, and the file just after. */
const AFTERMATH_MS = 30_000;

export async function podsOf(api: KubeApi, request: SchedulerRequest): Promise<[Pod, ...Pod[]]> {
  const [first, ...others] = await findSchedulerPods(api, request);
  if (first) return [first, ...others];
  const subject = request.target ? `belongs to ${formatTarget(request.target)}` : `matches ${request.selector ?? ''}`;
  throw invalidInput(`No pod in namespace ${request.namespace} ${subject}.`, 'Check that, and the namespace (-n).');
}

/** Says at once if the weights are unlikely to be readable at the end. */
export async function noteSchedulers(
  { api }: Context,
  { request }: { request: SchedulerRequest },
): Promise<{ baseline: Baseline; findings: Finding[] }> {
  const { target, namespace } = request;
  const readings = await Promise.all((await podsOf(api, request)).map((pod) => readScheduler(api, pod)));
  const workload = target && (await api.get<Workload>(target.kind, namespace, target.name));
  const unreadable = faultsOf(readings, {}).filter(({ code }) => code === 'Unverified');
  return {
    baseline: {
      replicas: workload?.spec.replicas ?? readings.length,
      images: [...new Set(readings.map(({ image }) => image))],
    },
    findings: unreadable.map((fault) => ({ ...fault, severity: 'warning', message: `So far: ${fault.message}` })),
  };
}

/** Waits while something else upgrades the scheduler. The API server is often part of that, so its errors only delay. */
export async function awaitWeights(
  { api, signal, report, earlier }: Context,
  { request, baseline }: { request: SchedulerRequest; baseline: Baseline },
): Promise<{ message: string; findings: Finding[] }> {
  const patienceMs = request.progressDeadline ?? DEFAULT_PATIENCE_MS;
  const readReplicas = cachingReader(api);
  let { stalledMs = 0 } = earlier ?? {};
  for (let seen: string | undefined, pauseMs = 0; ; await sleep(pauseMs, undefined, { signal })) {
    const lastPauseMs = pauseMs;
    pauseMs = stalledMs < 60_000 ? 1000 : 10_000;
    let replicas: Reading[];
    try {
      replicas = await readReplicas(await findSchedulerPods(api, request));
    } catch (thrown) {
      if (!(thrown instanceof ApiError)) throw thrown;
      // An outage may be part of the upgrade. A refusal that lasts is not.
      if (!thrown.isTransient || thrown.status === 401) stalledMs += lastPauseMs;
      if (stalledMs >= patienceMs) throw new Problem(thrown.toFinding());
      report({ message: `Retrying: ${thrown.message}`, stalledMs });
      continue;
    }
    const state = digest(replicas.map(({ pod, image, profiles }) => [pod, image, profiles]));
    stalledMs = (seen ?? state) === state ? stalledMs + lastPauseMs : 0;
    seen = state;

    const standing = judgeOutsideUpgrade(replicas, request.expect ?? {}, baseline, stalledMs >= patienceMs);
    if (standing.kind === 'passed')
      return {
        message: describePass(replicas, baseline),
        findings: standing.findings,
      };
    if (stalledMs >= Math.min(patienceMs, standing.over ? AFTERMATH_MS : Infinity))
      throw new Problem(...standing.findings.slice(0, 20));
    report({ message: `Waiting for the cluster's own upgrade. ${standing.findings[0]?.message ?? ''}`, stalledMs });
  }
}

function describePass(replicas: Reading[], baseline: Baseline): string {
  const images = [...new Set(replicas.map(({ image }) => image))];
  const same = images.every((image) => baseline.images.includes(image)) ? ', as when the wait began' : '';
  return `${count(replicas.length, 'replica')} verified to run the weights, with ${images.join(' and ')}${same}.`;
}

/** A process never changes its configuration, so each is read once. */
function cachingReader(api: KubeApi): (pods: Pod[]) => Promise<Reading[]> {
  let known = new Map<string, Reading>();
  const read = async (pod: Pod): Promise<[string, Reading]> => {
    const processes = pod.status?.containerStatuses?.map(({ containerID, restartCount }) => [
      containerID,
      restartCount,
    ]);
    const key = digest([pod.metadata.uid, processes]);
    return [key, { ...(known.get(key) ?? (await readScheduler(api, pod))), ready: isReady(pod) }];
  };
  return async (pods) => {
    const entries = await Promise.all(pods.map(read));
    known = new Map(entries.filter(([, { verified }]) => verified));
    return entries.map(([, reading]) => reading);
  };
}
