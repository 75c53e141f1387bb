// A policy's gate in each kind of run, a gate with approvers, and a signed rejection.
import { abortAs, approve, FIRST, SECOND } from '../support/approvers.js';
import { chain, configMap } from '../support/pipelines.js';
import { V2, V3 } from '../support/workloads.js';
import type { Scenarios, Take } from './scene.js';

const NEW_NAMESPACE = 'approved-new';
export const POLICIES = [{ namespaces: ['approved', NEW_NAMESPACE], approvers: { groups: ['sre'] } }];

const gateOf = async (take: Take, name: string) =>
  (await take.until(`gate ${name} waits`, ({ gate }) => gate?.name.startsWith(name))).gate!;
const open = async (take: Take, name: string, who = FIRST) =>
  approve(take.client, take.handle.workflowId, await gateOf(take, name), who);

export const approvals: Scenarios = {
  async approved(scene) {
    const target = await scene.workload({ replicas: 1 });
    const steps = [{ approval: 'qa', approvers: { groups: ['sre'], count: 2 } }];
    const rollout = await scene.start({ target, image: V2, verifyFor: 0, steps });
    await gateOf(rollout, 'policy');
    await rollout.signal('approve');
    await scene.keep("at a policy's gate");
    await open(rollout, 'policy');
    await open(rollout, 'qa');
    await scene.keep('with one of two approvals');
    await open(rollout, 'qa', SECOND);
    await rollout.ends('succeeded');

    const manifests = [configMap('settings', { mode: 'new' })];
    const release = await scene.start(
      { name: 'shop', namespace: NEW_NAMESPACE, createNamespace: true, manifests },
      'release',
    );
    await open(release, 'policy');
    await release.ends('succeeded');

    const stages = chain(
      { name: 'settings', apply: { manifests } },
      { name: 'web', approval: 'go', approvers: { users: [FIRST.email] }, rollout: { target, image: V3 } },
    );
    const pipeline = await scene.start({ name: 'shop', stages }, 'pipeline');
    await open(pipeline, 'policy');
    await gateOf(pipeline, 'go');
    await pipeline.continueAsNew();
    await scene.keep('with a permit');
    await abortAs(pipeline.client, pipeline.handle.workflowId, 'rejected at gate go');
    await pipeline.ends('aborted');
  },
};
