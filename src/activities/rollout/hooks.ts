import type { KubeApi } from '../../kubernetes/api.js';
import { ApiError, unless } from '../../kubernetes/api-error.js';
import { checkPermissions } from '../../kubernetes/cluster-check.js';
import { dryRun } from '../../kubernetes/dry-run.js';
import { asLabelSelector, type Owner } from '../../kubernetes/source.js';
import { Superseded } from '../../lock/interruptions.js';
import type { HookRun } from '../../lock/lease.js';
import { hookPod, settingFor } from '../../manifests/hook-pod.js';
import { error, type Finding, Problem } from '../../model/findings.js';
import type { HookPhase } from '../../model/hooks.js';
import type { Pod } from '../../model/kubernetes.js';
import { isSlow, unhealthyAmong } from '../../planning/diagnosis/unhealthy.js';
import { judgeHook } from '../../planning/hooks.js';
import { checkHookLabels } from '../../planning/preflight/hook-labels.js';
import type { Service } from '../../planning/preflight/situation.js';
import { hasEnded } from '../../planning/scaling/readiness.js';
import type { Proposal, TimedRequest } from '../../workloads/driver.js';
import { EvidenceReader } from '../shared/evidence.js';
import { homeOf, withLog } from '../shared/keep-log.js';
import { startHookPod, stopHookPods } from './hook-pods.js';
import { confirmWatched } from './observe.js';
import { withResolution } from './resolve-request.js';
import { type FencingToken, fenced, type OpenSession } from './session.js';

/** A hook that could not even be created must not be found out half way. */
export async function checkHooks(
  api: KubeApi,
  namespace: string,
  pods: Pod[],
  proposal: Proposal<unknown>,
): Promise<void> {
  await checkLabels(api, namespace, pods, proposal);
  if (pods.length > 0) await checkPermissions(api, namespace, { Pod: ['get', 'create', 'delete'] });
  // A conflict means that it passed every check, and only its name is taken, by an earlier hook.
  for (const pod of pods) {
    await unless([409], dryRun(api, pod)).catch((thrown: unknown) => {
      // Whether quota is short depends on when the hook runs, which the quota check works out.
      if (!(thrown instanceof ApiError && thrown.toFinding().code === 'QuotaExceeded')) throw thrown;
    });
  }
}

async function checkLabels(api: KubeApi, namespace: string, pods: Pod[], proposal: Proposal<unknown>): Promise<void> {
  // Every hook of a DeploymentConfig has the labels of OpenShift's deployer, and no workload selects by those.
  const labelled = pods.filter(({ metadata }) =>
    Object.keys(metadata.labels ?? {}).some((key) => !key.startsWith('openshift.io/')),
  );
  if (labelled.length === 0) return;
  const workloads = [proposal.wanted, ...(proposal.live ? [proposal.live] : [])];
  const claimants = {
    selectors: workloads.flatMap((workload) =>
      'selector' in workload.spec ? asLabelSelector(workload as unknown as Owner) : [],
    ),
    templates: [proposal.podTemplate, ...workloads.map(({ spec }) => spec.template)],
    services: (await api.list<Service>({ kind: 'Service', namespace })).items,
  };
  const findings = labelled.flatMap((pod) => checkHookLabels(pod, claimants));
  if (findings.length > 0) throw new Problem(...findings);
}

export interface HookTask extends FencingToken {
  phase: HookPhase;
  request: TimedRequest;
}

/** One try of a hook. However often the activity is repeated, it starts at most one pod. */
export const runHook = fenced(async (session, task: HookTask, context): Promise<{ failure?: Finding }> => {
  const { fence, record, view } = session;
  let run: HookRun;
  try {
    run = await startOnce(session, task);
  } catch (thrown) {
    if (!(thrown instanceof ApiError) || !['QuotaExceeded', 'AdmissionDenied'].includes(thrown.toFinding().code))
      throw thrown;
    return {
      failure: error(
        'HookFailed',
        `The API server refuses the ${task.phase} hook's pod.`,
        'Change what it objects to.',
        [thrown.message],
      ),
    };
  }
  const timeout = record.hooks[task.phase]?.timeout;
  const { progressDeadlineMs } = record.timing;
  const evidenceReader = new EvidenceReader(fence);
  for (;;) {
    await confirmWatched(session);
    const watched = await view.get<Pod>('Pod', run.pod);
    const pod = watched?.metadata.uid === run.uid ? watched : await fence.live.get<Pod>('Pod', run.pod);
    if (!pod || pod.metadata.uid !== run.uid || (pod.metadata.deletionTimestamp && !hasEnded(pod))) {
      const message = `The ${task.phase} hook, pod ${run.pod}, was deleted before its outcome was known.`;
      return { failure: error('HookFailed', message, 'Find out how far it got before you run it again.') };
    }
    const now = Date.now();
    const clock = { now, elapsedMs: now - Date.parse(run.startedAt), progressDeadlineMs };
    let state = judgeHook(task.phase, pod, { timeout }, clock, evidenceReader.gathered);
    if (pod.status?.phase === 'Pending' && state.kind === 'failed') {
      await evidenceReader.gather(unhealthyAmong([pod]));
      state = judgeHook(task.phase, pod, { timeout }, clock, evidenceReader.gathered);
    }
    if (pod.status?.phase === 'Pending' && isSlow(pod, now)) evidenceReader.follow(() => unhealthyAmong([pod]));
    if (state.kind === 'succeeded') return {};
    if (state.kind === 'failed') {
      const failure = await withLog(context, homeOf(task.lock.target, record.canRollBack), state.finding);
      await stopHookPods(session);
      return { failure: evidenceReader.qualify(failure) };
    }
    context.report({ message: state.message });
    await view.changed(500);
  }
});

async function startOnce(session: OpenSession, { phase, request, lock, step }: HookTask): Promise<HookRun> {
  const { fence, driver, record } = session;
  const { hookRun } = record;
  if (hookRun?.uid && hookRun.epoch === lock.epoch && hookRun.step === step) return hookRun;

  // The hook and the template are worked out again, because they may hold secrets and so stay out of Temporal.
  const { facts, hookSetting } = await driver.propose(
    fence.api,
    await withResolution(fence.api, request, record.resolution),
    record,
  );
  const hook = request.hooks?.[phase] ?? facts.hooks?.[phase];
  if (!hook) throw new Superseded(`Someone removed the ${phase} hook during the rollout.`);
  const setting = settingFor(hookSetting, request.hooks?.[phase]);
  return startHookPod(session, hookPod(phase, hook, facts.template, setting, lock.namespace), hookSetting);
}
