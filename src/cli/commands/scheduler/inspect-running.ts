import pLimit from 'p-limit';
import { KubeApi } from '../../../kubernetes/api.js';
import { reachCluster } from '../../../kubernetes/cluster-check.js';
import type { KubeconfigOptions } from '../../../kubernetes/kubeconfig.js';
import { invalidInput, isError } from '../../../model/findings.js';
import { omit } from '../../../model/json.js';
import type { Pod } from '../../../model/kubernetes.js';
import { EXIT } from '../../../model/result.js';
import type { Weights } from '../../../model/scheduler.js';
import { parseTarget } from '../../../model/target.js';
import { parseAccount } from '../../../scheduler/configz-rights.js';
import { findSchedulerPods, type Reading, readScheduler } from '../../../scheduler/live/read.js';
import { judgeReplicas, prevailingProfiles } from '../../../scheduler/replicas.js';
import type { Output } from '../../views/output.js';
import { weightLines } from '../../views/scheduler.js';
import { throwAsProblem } from '../shared/api-problem.js';

export interface RunningOptions extends KubeconfigOptions {
  namespace?: string;
  selector?: string;
  configzAccount?: string;
}

interface Question {
  target?: string;
  version?: string;
  expected: Weights;
}

const SOURCES: Record<Reading['source'], string> = {
  log: 'verified from its log',
  configz: 'verified from its /configz',
  inferred: 'inferred from its image and file, not verified',
  none: 'could not be read',
};
/** So that a selector which matches far too much does not open a connection for each pod. */
const AT_ONCE = 10;

export async function inspectRunning(options: RunningOptions, question: Question, output: Output): Promise<number> {
  const { target, version, expected } = question;
  const account = options.configzAccount === undefined ? undefined : parseAccount(options.configzAccount);
  const { api, pods } = await findPods(options, target);
  const readings = await pLimit(AT_ONCE).map(pods, (pod) => readScheduler(api, pod, { version, account }));

  const findings = judgeReplicas(readings, Object.keys(expected).length > 0 ? expected : undefined);
  const replicas = readings.map((reading) => omit(reading, 'dump', 'findings'));
  const document = { schemaVersion: 1, profiles: prevailingProfiles(readings), replicas, findings };
  output.findings(findings);
  output.print(document, readings.flatMap(replicaLines));
  return findings.some(isError) ? EXIT.badInput : EXIT.ok;
}

async function findPods(options: RunningOptions, named: string | undefined): Promise<{ api: KubeApi; pods: Pod[] }> {
  const { namespace = 'default', selector } = options;
  if (named && selector) throw invalidInput('Both a TARGET and a selector are given.', 'Give one of them.');
  const target = named ? parseTarget(named, 'TARGET') : undefined;
  const api = KubeApi.connect(options);
  await reachCluster(api);
  const pods = await findSchedulerPods(api, { namespace, selector, target }).catch(throwAsProblem);
  if (pods.length > 0) return { api, pods };
  const subject = named ? `belongs to ${named}` : `matches ${selector ?? ''}`;
  throw invalidInput(`No pod in namespace ${namespace} ${subject}.`, 'Check that, and the namespace (-n).');
}

function replicaLines({ pod, image, ready, source, profiles }: Reading): string[] {
  const heading = `Pod ${pod} (${image}${ready ? '' : ', not ready'}): ${SOURCES[source]}`;
  return [heading, ...profiles.flatMap(weightLines).map((line) => `  ${line}`)];
}
