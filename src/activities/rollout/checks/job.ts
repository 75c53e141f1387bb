import { jobPod } from '../../../manifests/hook-pod.js';
import { containerOf } from '../../../model/findings.js';
import { HOOK_CONTAINER, type Hook, hookExit } from '../../../model/hooks.js';
import type { Pod } from '../../../model/kubernetes.js';
import { judgeJob } from '../../../planning/checks/job.js';
import { inconclusive, type Reading } from '../../../planning/checks/reading.js';
import { isSlow, unhealthyAmong } from '../../../planning/diagnosis/unhealthy.js';
import { statusesOf } from '../../../planning/scaling/readiness.js';
import type { Context } from '../../shared/context.js';
import { EvidenceReader } from '../../shared/evidence.js';
import { homeOf, keepOutput, readOutput } from '../../shared/keep-log.js';
import { discard, startCheckPod } from '../check-pods.js';
import { confirmWatched } from '../observe.js';
import { withResolution } from '../resolve-request.js';
import type { OpenSession } from '../session.js';
import type { MeasureTask } from './task.js';

/** However often the activity is repeated, it starts at most one pod. */
export async function runJob(context: Context, session: OpenSession, task: MeasureTask, job: Hook): Promise<Reading> {
  const { fence, driver, record, view } = session;
  const { check, number, lock } = task;
  const run = await startCheckPod(session, check.name, number, async (mark) => {
    const request = await withResolution(fence.api, task.request, record.resolution);
    const { facts, hookSetting } = await driver.propose(fence.api, request, record);
    const pod = jobPod({ check: check.name, mark }, job, facts.template, hookSetting, lock.namespace);
    return { pod, family: hookSetting.family };
  });
  const evidenceReader = new EvidenceReader(fence);
  for (; ; await view.changed(500)) {
    await confirmWatched(session);
    const watched = await view.get<Pod>('Pod', run.pod);
    const pod = watched ?? (await fence.live.get<Pod>('Pod', run.pod));
    if (!pod || pod.metadata.uid !== run.uid)
      return inconclusive(`Pod ${run.pod} was deleted before its outcome was known.`);
    const now = Date.now();
    const { progressDeadlineMs } = record.timing;
    const clock = { now, elapsedMs: now - Date.parse(run.startedAt), progressDeadlineMs };
    const reading = judgeJob(pod, job, clock, evidenceReader.gathered);
    if (reading) {
      const told = reading.verdict === 'passed' ? reading : await withOutput(context, session, pod, reading);
      // One that has exited stays until the next, so that a retry reaches the same verdict.
      if (!hookExit(pod)) await discard(session, pod);
      return told;
    }
    if (pod.status?.phase === 'Pending' && isSlow(pod, now)) evidenceReader.follow(() => unhealthyAmong([pod]));
    context.report({ message: `Waiting for pod ${run.pod}, of check ${check.name}.` });
  }
}

/** Adds the output of the check's command, or else of the sidecar that kept the command from starting. */
async function withOutput(
  context: Context,
  { fence, record }: OpenSession,
  pod: Pod,
  reading: Reading,
): Promise<Reading> {
  const begun = statusesOf(pod).filter(({ state, restartCount }) => restartCount > 0 || (state && !state.waiting));
  const status = begun.find(({ name }) => name === HOOK_CONTAINER) ?? begun.at(-1);
  if (!status) return reading;
  const output = await readOutput(context.api, containerOf(pod, status.name));
  const { log, note } = await keepOutput(context, homeOf(fence.ref.target, record.canRollBack), output);
  return { ...reading, message: [reading.message, note].filter(Boolean).join(' '), ...(log && { log }) };
}
