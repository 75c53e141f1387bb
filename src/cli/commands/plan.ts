import { reviewChecks } from '../../activities/rollout/checks/vet.js';
import { reportPlan } from '../../activities/rollout/dry-run.js';
import { KubeApi } from '../../kubernetes/api.js';
import { checkVersion, reachCluster } from '../../kubernetes/cluster-check.js';
import type { KubeconfigOptions } from '../../kubernetes/kubeconfig.js';
import { isError } from '../../model/findings.js';
import { NO_PLAN } from '../../model/plan.js';
import { foretell, narrowedTo, policiesFor } from '../../model/policy.js';
import { EXIT } from '../../model/result.js';
import { formatTarget } from '../../model/target.js';
import { type RequestOptions, requestFrom } from '../files/request.js';
import { type ConfigOptions, readWorkerConfig } from '../files/worker-config.js';
import type { Output } from '../views/output.js';
import { planLines } from '../views/plan.js';
import { throwAsProblem } from './shared/api-problem.js';

export async function plan(
  options: RequestOptions & KubeconfigOptions & ConfigOptions,
  output: Output,
  target: string | undefined,
): Promise<number> {
  output.subject = NO_PLAN;
  const { request, findings: fromFiles } = await requestFrom(options, target);
  const subject = { namespace: request.namespace, target: formatTarget(request.target) };
  output.subject = { ...NO_PLAN, ...subject };
  const config = await readWorkerConfig(options);
  const api = KubeApi.connect(options);
  output.say(`Cluster at ${api.server}, namespace ${subject.namespace}, ${subject.target}`);
  output.keep(fromFiles);

  checkVersion(await reachCluster(api).catch(throwAsProblem));
  const requestedAt = new Date().toISOString();
  const { report, findings } = await reportPlan(api, { ...request, requestedAt }).catch(throwAsProblem);
  findings.push(...(await reviewChecks(request, config)));
  const written = report.unchanged ? [] : [request.namespace];
  const policies = policiesFor(config?.approvals?.policies ?? [], written);
  findings.push(...foretell(policies.map((policy) => narrowedTo(policy, written))));
  const document = { schemaVersion: 1, ...subject, ...report, findings };
  output.print(document, planLines(report));
  output.findings(findings);
  return findings.some(isError) ? EXIT.badInput : EXIT.ok;
}
