/** The input's scalar fields, each of which is also a flag. Kept apart from the schema so that `--help` is quick. */
export const SCALAR_FIELDS = {
  image: ['<image>', 'new image, for a workload with one container'],
  restart: ['', 'replace every pod and change nothing else'],
  toRevision: ['<number>', 'go back to this revision; 0 is the one before the latest'],
  newController: ['<name>', 'existing ReplicationController or ReplicaSet that takes over'],
  replicas: ['<count>', 'size at the end'],
  strategy: ['<name>', "rolling or recreate (default: the workload's own)"],
  maxSurge: ['<amount>', 'extra pods allowed, as a count or a percentage'],
  maxUnavailable: ['<amount>', 'missing pods allowed, as a count or a percentage'],
  updatePercent: ['<percent>', 'whole batches of this share; negative scales down first'],
  minimumReplicas: ['<count>', 'ready pods that must exist throughout'],
  leaveOld: ['', 'keep the old bare controller'],
  rollDelay: ['<duration>', 'wait between steps'],
  settle: ['<duration>', 'how long the first new pod must run before any counts as ready'],
  progressDeadline: ['<duration>', 'longest time without progress'],
  onFailure: ['<action>', 'rollback (default) or hold'],
  onConflict: ['<action>', 'refuse (default), wait or replace'],
  dryRun: ['', 'return the plan and change nothing'],
  force: ['', 'go ahead although the plan has an error'],
  reason: ['<text>', 'why, for the audit trail'],
  actor: ['<name>', 'who, for the audit trail'],
} as const satisfies Record<string, readonly [argument: string, help: string]>;

/** Names that the interface reserves and this version cannot honour. They are refused, never ignored. */
export const UNBUILT_FIELDS = ['steps', 'checks', 'blueGreen'];
