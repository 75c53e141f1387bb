import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';
import { invalidInput } from '../../model/findings.js';
import type { DaemonSet } from '../../model/in-place.js';
import { withValueAt } from '../../model/json.js';
import type { Pod, PodTemplate } from '../../model/kubernetes.js';
import { lineUpNodes, silentNodes } from '../../planning/in-place/nodes.js';
import { isDown } from '../../planning/preflight/advice.js';
import { exclusion } from '../../planning/preflight/selectors.js';
import type { ClusterNode } from '../../planning/preflight/situation.js';
import { inPlaceDriver } from '../in-place/index.js';
import type { InPlaceKind } from '../in-place/state.js';
import { findDaemonSetSlip } from './slip.js';

const DAEMON_SET: InPlaceKind<DaemonSet> = {
  kind: 'DaemonSet',
  perNode: true,
  immutableFields: ['selector'],
  checkChange({ replicas }) {
    if (replicas !== undefined)
      throw invalidInput('replicas has no meaning for a DaemonSet, which has one pod a node.', 'Leave it out.');
  },
  podTemplate: (set) => ({ template: withControllersTolerations(set), ownClaims: [] }),
  readNodes,
  findSlip: findDaemonSetSlip,
  lineUp: ({ set, pods, isNew }, { downNodes }) => lineUpNodes(set, pods, isNew, downNodes),
};

/** Paces a DaemonSet node by node, under a borrowed OnDelete. */
export const daemonSetDriver = inPlaceDriver(DAEMON_SET);

function withControllersTolerations({ spec: { template } }: DaemonSet): PodTemplate {
  const tolerate = (effect: string, conditions: string[]): object[] =>
    conditions.map((condition) => ({ key: `node.kubernetes.io/${condition}`, operator: 'Exists', effect }));
  return withValueAt(
    template,
    ['spec', 'tolerations'],
    [
      ...(template.spec?.tolerations ?? []),
      ...tolerate('NoExecute', ['not-ready', 'unreachable']),
      ...tolerate('NoSchedule', ['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable']),
      ...tolerate('NoSchedule', template.spec?.hostNetwork ? ['network-unavailable'] : []),
    ],
  );
}

/** Without the right to list nodes, which the pre-flight reports, the pods alone show which are down. */
async function readNodes(
  api: KubeApi,
  wanted: DaemonSet,
  pods: Pod[],
): Promise<{ downNodes: string[]; places: number }> {
  const nodes = (await unless([403], api.list<ClusterNode>({ kind: 'Node' })))?.items ?? [];
  const pod = { ...wanted, spec: withControllersTolerations(wanted).spec, status: undefined };
  const eligible = nodes.filter((node) => !exclusion(pod, node));
  const holders = new Set(pods.map(({ spec }) => spec?.nodeName));
  const down = nodes.filter((node) => isDown(node) && (holders.has(node.metadata.name) || eligible.includes(node)));
  return {
    downNodes: [...new Set([...down.map(({ metadata }) => metadata.name), ...silentNodes(pods)])].sort(),
    places: eligible.filter((node) => !isDown(node)).length,
  };
}
