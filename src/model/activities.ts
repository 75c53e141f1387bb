import type { EventType } from './events.js';

export interface ActivitySpec {
  /**
   * How Temporal runs it. `workflows/shared/calls.ts` has the timeouts and retries of each policy.
   *
   * - `local`: it takes no time and needs no cluster.
   * - `preparing`: nothing has changed yet, so it gives up after a few tries.
   * - `writing`: it outwaits any outage, and a cancellation waits for it to stop.
   * - `moving`: the same, and an abort cancels it.
   * - `watching`: it may last for days, and nobody waits for it to stop.
   * - `planning`, `tidying`: as `preparing`, on a cluster that may have no worker.
   */
  policy: 'local' | 'preparing' | 'writing' | 'moving' | 'watching' | 'planning' | 'tidying';
  /** The event that its completion adds to the audit record, or `null` if people need not hear of it. */
  event: EventType | null;
}

/** Every activity but those of notifications. `call` takes no other, so none can go missing from the record unnoticed. */
export const ACTIVITIES = {
  findSignalTime: { policy: 'writing', event: null },
  verifySignal: { policy: 'writing', event: null },
  announceGate: { policy: 'tidying', event: null },

  readInput: { policy: 'local', event: null },
  checkCluster: { policy: 'preparing', event: null },
  vetChecks: { policy: 'preparing', event: null },
  plan: { policy: 'preparing', event: null },
  takeLock: { policy: 'preparing', event: 'planned' },
  awaitOwner: { policy: 'watching', event: null },
  runHook: { policy: 'writing', event: 'hook' },
  begin: { policy: 'moving', event: 'began' },
  planLeg: { policy: 'moving', event: null },
  advance: { policy: 'writing', event: 'step' },
  moveTraffic: { policy: 'moving', event: 'traffic' },
  measure: { policy: 'watching', event: 'measurement' },
  park: { policy: 'moving', event: null },
  keepWatch: { policy: 'watching', event: null },
  unpark: { policy: 'moving', event: null },
  setCourse: { policy: 'writing', event: 'rollback' },
  release: { policy: 'writing', event: null },
  unlock: { policy: 'writing', event: null },

  readApplyInput: { policy: 'local', event: null },
  checkApply: { policy: 'preparing', event: null },
  applyObject: { policy: 'writing', event: 'applied' },
  runJob: { policy: 'writing', event: 'applied' },
  settleJob: { policy: 'writing', event: null },
  awaitObjects: { policy: 'writing', event: null },
  applyStep: { policy: 'writing', event: 'applied' },
  tidySteps: { policy: 'writing', event: null },
  undoApply: { policy: 'writing', event: 'rollback' },
  forgetApply: { policy: 'writing', event: null },

  readSchedulerInput: { policy: 'local', event: null },
  checkSchedulerAccess: { policy: 'preparing', event: null },
  locateScheduler: { policy: 'preparing', event: null },
  writeSchedulerConfig: { policy: 'moving', event: 'config-written' },
  verifyScheduler: { policy: 'writing', event: 'verified' },
  noteSchedulers: { policy: 'preparing', event: null },
  awaitWeights: { policy: 'watching', event: 'verified' },

  readPipelineInput: { policy: 'local', event: null },
  findOpening: { policy: 'local', event: null },
  vetRetry: { policy: 'local', event: null },
  planStages: { policy: 'planning', event: null },
  reserve: { policy: 'preparing', event: null },
  awaitRival: { policy: 'watching', event: null },
  awaitChild: { policy: 'watching', event: 'stage-ended' },
  watchSoak: { policy: 'watching', event: null },
  reviewConfig: { policy: 'writing', event: null },
  rememberWorkload: { policy: 'moving', event: null },
  restoreConfigFor: { policy: 'writing', event: null },
  prepareUndo: { policy: 'writing', event: null },
  forgetStages: { policy: 'tidying', event: null },
  unreserve: { policy: 'tidying', event: null },

  readReleaseInput: { policy: 'local', event: null },
  storeManifests: { policy: 'preparing', event: null },
  planRelease: { policy: 'preparing', event: 'planned' },
  openRevision: { policy: 'writing', event: null },
  findRollbackHooks: { policy: 'writing', event: null },
  prune: { policy: 'writing', event: 'pruned' },
  closeRevision: { policy: 'writing', event: null },
  discardContent: { policy: 'tidying', event: null },
} as const satisfies Record<string, ActivitySpec>;

export type ActivityName = keyof typeof ACTIVITIES;

/** The failures by which an activity ends a rollout's direction. Temporal does not retry them. */
export const VERDICTS = ['Problem', 'Superseded', 'Undone', 'LockLost'] as const;

/** The failure of an activity that threw something which Rollward does not expect. */
export const BUG = 'Bug';
