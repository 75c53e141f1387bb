import type { Collection, KubeApi } from '../../kubernetes/api.js';
import { ApiError, hasStatus, unless } from '../../kubernetes/api-error.js';
import { pathOf, RESOURCES } from '../../kubernetes/resources.js';
import { type Finding, warning } from '../../model/findings.js';
import type { ConfigMap, KubeObject, Pod, PodTemplate } from '../../model/kubernetes.js';
import { digestNode, podDigester } from '../../planning/preflight/digests.js';
import { poolAskedBy } from '../../planning/preflight/node-pools.js';
import { amountsOf, hostPortsOf, withDefaults } from '../../planning/preflight/pod-needs.js';
import { asQuota } from '../../planning/preflight/quota.js';
import { referencesOf } from '../../planning/preflight/references.js';
import { requiredTerms } from '../../planning/preflight/selectors.js';
import type {
  Budget,
  Claim,
  ClusterNode,
  ClusterQuota,
  LimitRange,
  Quota,
  Service,
  Surroundings,
} from '../../planning/preflight/situation.js';
import { claimsOf } from '../../planning/preflight/volumes.js';

/** On a cluster this small, reading every pod costs little, and finds a node that is at its limit of pods. */
const FEW_NODES = 20;
const STAND_IN_OWNER = {
  apiVersion: 'apps/v1',
  kind: 'ReplicaSet',
  name: 'rollward-preflight',
  uid: '00000000-0000-0000-0000-000000000000',
  controller: true,
};
const NOT_ENDED = 'status.phase!=Succeeded,status.phase!=Failed';
const SCALING_MARK =
  /^(karpenter\.sh|cluster-autoscaler\.kubernetes\.io|cluster\.x-k8s\.io|machine\.openshift\.io|virtual-kubelet\.io)\/|^eks\.amazonaws\.com\/compute-type$/;

/** Reads what a pre-flight wants to see. What it may not read is noted, and never stops it. */
export class PreflightReader {
  readonly #api: KubeApi;
  readonly #namespace: string;
  readonly #askedAt: number | undefined;
  readonly #unchecked = new Map<string, string>();
  #namespacePods: Promise<Pod[] | undefined> | undefined;

  /** With `askedAt`, it accepts any list that was read for someone else since then. */
  constructor(api: KubeApi, namespace: string, askedAt?: number) {
    this.#askedAt = askedAt;
    this.#api = api;
    this.#namespace = namespace;
  }

  /** One warning for all that went unchecked. */
  findings(): Finding[] {
    if (this.#unchecked.size === 0) return [];
    const subjects = [...new Set(this.#unchecked.values())].sort().join(', ');
    const evidence = [...this.#unchecked.keys()].sort().map((permission) => `may not ${permission}`);
    return [
      warning(
        'Unchecked',
        `For lack of permission, these went unchecked: ${subjects}.`,
        'Grant it; docs/reference/workers.md lists the roles.',
        evidence,
      ),
    ];
  }

  noteUnchecked(permission: string, subject: string): void {
    this.#unchecked.set(permission, subject);
  }

  /** A kind that the cluster does not serve has no objects. Of pods and nodes it gives only what a prediction reads. */
  async list<T extends KubeObject>(subject: string, collection: Collection): Promise<T[] | undefined> {
    const permission = `list ${RESOURCES[collection.kind].plural}${collection.namespace || collection.kind === 'Node' ? '' : ' in all namespaces'}`;
    const keep = collection.kind === 'Pod' ? podDigester() : collection.kind === 'Node' ? digestNode : undefined;
    return this.permitted(permission, subject, async () => {
      const listing = this.#api.listShared<T>(collection, this.#askedAt, keep as ((object: T) => T) | undefined);
      return (await unless([404], listing)) ?? [];
    });
  }

  listHere<T extends KubeObject>(subject: string, kind: Collection['kind']): Promise<T[] | undefined> {
    return this.list(subject, { kind, namespace: this.#namespace });
  }

  budgets(): Promise<Budget[] | undefined> {
    const list = (kind: Collection['kind']): Promise<Budget[] | undefined> =>
      unless([404], this.#api.listShared<Budget>({ kind, namespace: this.#namespace }, this.#askedAt));
    // In the beta form an empty selector matches no pod, and not every pod.
    const selectsAny = ({ spec }: Budget): boolean =>
      Object.keys({ ...spec?.selector?.matchLabels }).length + (spec?.selector?.matchExpressions?.length ?? 0) > 0;
    return this.permitted(
      'list poddisruptionbudgets',
      'disruption budgets',
      async () => (await list('PodDisruptionBudget')) ?? (await list('BetaDisruptionBudget'))?.filter(selectsAny),
    );
  }

  namespacePods(): Promise<Pod[] | undefined> {
    return (this.#namespacePods ??= this.listHere<Pod>('quota', 'Pod'));
  }

  /** Without `neighbours` it is quick in a cluster of any size, and sees room that other workloads have taken. */
  async surroundings(template: PodTemplate, oldPods: Pod[], { neighbours = true } = {}): Promise<Surroundings> {
    const draft: Pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      // With an owner, since a policy may forbid pods that have none.
      metadata: {
        ...template.metadata,
        name: `rollward-preflight-${Date.now()}`,
        namespace: this.#namespace,
        ownerReferences: [STAND_IN_OWNER],
      },
      spec: template.spec,
    };
    const [admission, nodes, quotas, limitRanges, services] = await Promise.all([
      this.#admit(draft),
      this.list<ClusterNode>('room on the nodes', { kind: 'Node' }),
      this.#quotas(),
      this.listHere<LimitRange>('quota', 'LimitRange'),
      this.listHere<Service>('Services', 'Service'),
    ]);
    const pod = admission.pod ?? (await this.#admitLocally(draft, limitRanges, oldPods));
    const [clusterPods, namespacePods, configuration, claims, nodeAutoscaler] = await Promise.all([
      neighbours && nodes && (nodes.length <= FEW_NODES || competesForNodes(pod, oldPods))
        ? this.list<Pod>("other workloads' share of the nodes", { kind: 'Pod', fieldSelector: NOT_ENDED })
        : undefined,
      quotas?.length ? this.namespacePods() : undefined,
      this.#configuration(pod),
      this.#claims(pod),
      nodes && this.#nodeAutoscaler(pod, nodes),
    ]);
    return {
      pod,
      denial: admission.denial,
      nodes,
      nodeAutoscaler,
      clusterPods,
      namespacePods,
      quotas,
      limitRanges,
      services,
      configuration,
      claims,
    };
  }

  /** Discovery needs no permission. Without the right to list a kind, a list gives 403 even if it is not served. */
  async serves(api: string): Promise<boolean> {
    return (await unless([403, 404], this.#api.call({ method: 'GET', path: `/apis/${api}` }))) !== undefined;
  }

  async #quotas(): Promise<Quota[] | undefined> {
    const kind = 'AppliedClusterResourceQuota';
    const [own, shared = []] = await Promise.all([
      this.listHere<Quota>('quota', 'ResourceQuota'),
      this.serves(RESOURCES[kind].apiVersion).then((served) =>
        served ? this.listHere<ClusterQuota>('quota', kind) : [],
      ),
    ]);
    return shared.length > 0 ? [...(own ?? []), ...shared.map((quota) => asQuota(quota, this.#namespace))] : own;
  }

  async permitted<T>(permission: string, subject: string, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (thrown) {
      if (!hasStatus(thrown, 403)) throw thrown;
      this.noteUnchecked(permission, subject);
      return undefined;
    }
  }

  /** The controller's own dry run says nothing about its pods: webhooks, Pod Security and LimitRanges act on those. */
  async #admit(draft: Pod): Promise<{ pod?: Pod; denial?: string }> {
    try {
      return {
        pod: await this.#api.call<Pod>({
          method: 'POST',
          path: pathOf('Pod', this.#namespace),
          query: { dryRun: 'All' },
          body: draft,
        }),
      };
    } catch (thrown) {
      if (!(thrown instanceof ApiError)) throw thrown;
      if (thrown.isTransient && !thrown.message.includes('webhook')) throw thrown;
      const unanswerable =
        thrown.toFinding().code === 'Forbidden' || thrown.message.includes('does not support dry run');
      if (!unanswerable) return { denial: thrown.message.replaceAll(draft.metadata.name, '(new)') };
      this.noteUnchecked('create pods, as a dry run', 'admission');
      return {};
    }
  }

  /** What admission might add is assumed, so that a good rollout is never refused for the lack of it. */
  async #admitLocally(draft: Pod, limitRanges: LimitRange[] | undefined, oldPods: Pod[]): Promise<Pod> {
    const pod = withDefaults(draft, limitRanges);
    if (!pod.spec) return pod;
    const { priorityClassName: name, runtimeClassName, tolerations = [] } = pod.spec;
    const special =
      runtimeClassName !== undefined ||
      Object.keys(amountsOf(pod, 'requests')).some((resource) => resource.includes('/'));
    const added = special ? [{ operator: 'Exists' }] : (oldPods[0]?.spec?.tolerations ?? []);
    const priorityClass = name
      ? await unless([403], this.#api.get<KubeObject & { value: number }>('PriorityClass', undefined, name))
      : { value: 0 };
    return {
      ...pod,
      spec: {
        ...pod.spec,
        tolerations: [...tolerations, ...added],
        priority: priorityClass?.value ?? Number.MAX_SAFE_INTEGER,
      },
    };
  }

  /** Only the keys are kept. */
  async #configuration(pod: Pod): Promise<Surroundings['configuration']> {
    const configuration: Surroundings['configuration'] = new Map();
    const distinct = new Map(referencesOf(pod).map((reference) => [`${reference.kind}/${reference.name}`, reference]));
    await Promise.all(
      [...distinct].map(([id, { kind, name }]) =>
        this.permitted(`get ${RESOURCES[kind].plural}`, `${kind}s`, async () => {
          const object = await this.#api.get<ConfigMap>(kind, this.#namespace, name);
          configuration.set(id, object ? Object.keys({ ...object.data, ...object.binaryData }) : null);
        }),
      ),
    );
    return configuration;
  }

  async #claims(pod: Pod): Promise<Surroundings['claims']> {
    const claims: Surroundings['claims'] = new Map();
    for (const name of claimsOf(pod)) {
      await this.permitted('get persistentvolumeclaims', 'volumes', async () =>
        claims.set(name, (await this.#api.get<Claim>('PersistentVolumeClaim', this.#namespace, name)) ?? null),
      );
    }
    return claims;
  }

  async #nodeAutoscaler(pod: Pod, nodes: ClusterNode[]): Promise<string | undefined> {
    if (nodes.length === 0) return 'the cluster has none yet';
    const pool = poolAskedBy(pod);
    if (pool) return `the pod asks for a node pool by ${pool}`;
    for (const { metadata } of nodes) {
      const mark = Object.keys({ ...metadata.labels, ...metadata.annotations }).find((key) => SCALING_MARK.test(key));
      if (mark) return `node ${metadata.name} has ${mark}`;
    }
    if (await this.serves('karpenter.sh')) return 'Karpenter is installed';
    try {
      return (
        (await this.#api.get('ConfigMap', 'kube-system', 'cluster-autoscaler-status')) &&
        'the cluster autoscaler is running'
      );
    } catch (thrown) {
      if (!hasStatus(thrown, 403)) throw thrown;
      return nodes.some(({ spec }) => spec?.providerID)
        ? "the nodes are a cloud's, and Rollward may not look for an autoscaler"
        : undefined;
    }
  }
}

function competesForNodes(pod: Pod, oldPods: Pod[]): boolean {
  const hasAffinity = (other: Pod): boolean =>
    requiredTerms(other, 'podAffinity').length + requiredTerms(other, 'podAntiAffinity').length > 0;
  return (
    Object.keys(amountsOf(pod, 'requests')).length > 0 ||
    hostPortsOf(pod).length > 0 ||
    [pod, ...oldPods].some(hasAffinity)
  );
}
