import { error, type Finding } from './findings.js';

/** The type of the activity failure with which a worker turns down another cluster's work. */
export const WRONG_CLUSTER = 'WrongCluster';

/** A stored format: uids that no other cluster has. Each is absent where the worker could not read it. */
export interface ClusterIdentity {
  /** For people. An address may change, or come to lead elsewhere, so it is never compared. */
  server: string;
  namespace: string;
  namespaceUid?: string;
  /** Of the namespace `kube-system`, which cannot be deleted. */
  systemUid?: string;
  /** Of the FlowSchema that the worker's requests fall under. Another account may fall under another. */
  flowUid?: string;
}

/** An error if the worker's cluster (`here`) is not, or may not be, the one on which the run `began`. */
export function mismatchOf(began: ClusterIdentity, here: ClusterIdentity, worker: string): Finding | undefined {
  const remedy = 'It stays open, and goes on when a worker for the first cluster runs.';
  if (began.systemUid && here.systemUid) {
    if (began.systemUid === here.systemUid) return undefined;
    return error(
      'WrongCluster',
      `Worker ${worker} is pointed at another cluster (${here.server}) than the one where this began (${began.server}), and does not continue it.`,
      `${remedy} If that cluster is gone, terminate the workflow.`,
      [`The uid of kube-system was ${began.systemUid}, and is ${here.systemUid} for this worker.`],
    );
  }
  // Either of these proves that it is the same cluster, but neither proves that it is another.
  const marks = (['namespaceUid', 'flowUid'] as const).filter((mark) => began[mark]);
  if (marks.some((mark) => began[mark] === here[mark])) return undefined;
  if (marks.length === 0 && !began.systemUid) return undefined;
  return error(
    'WrongCluster',
    `Worker ${worker} seems to be pointed at another cluster (${here.server}) than the one where this began (${began.server}), and does not continue it.`,
    `${remedy} If this is that cluster, give the worker the account that began it, or let it get namespace ${began.namespace}. If the namespace or the cluster is gone, terminate the workflow.`,
    [
      `The uid of namespace ${began.namespace} was ${began.namespaceUid ?? 'not known'}, and is ${here.namespaceUid ?? 'not known'} for this worker.`,
    ],
  );
}
