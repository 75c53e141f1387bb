// Delivers the notifications of one run, or of one pipeline or release with its stages. It outlives that run, and each
// receiver has a queue of its own, so a receiver that is down holds up nothing else.
import {
  ActivityFailure,
  ApplicationFailure,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import type { NotifyActivities } from '../../activities/notify/index.js';
import {
  DELIVERIES_KEY,
  type Deliveries,
  type Notification,
  OUTBOX_QUERY,
  OUTBOX_SIGNAL,
  type Refusal,
} from '../../model/notifications.js';
import { count } from '../../model/wording.js';
import {
  emptyQueue,
  failingIn,
  GIVE_UP_AFTER_MS,
  letsLaterOnesPass,
  type Queue,
  withAdded,
  withDelivered,
  withRefusal,
} from '../../planning/notifications/queue.js';
import { type Passed, type SharedGate, settled, withNews } from '../../planning/notifications/shared-gates.js';
import { isHistoryLong } from '../shared/run.js';

const { chooseReceivers } = proxyLocalActivities<NotifyActivities>({ startToCloseTimeout: '10s' });
/** The retries are the workflow's own, since a new notification or a `Retry-After` changes their times. */
const { deliver } = proxyActivities<NotifyActivities>({ startToCloseTimeout: '20s', retry: { maximumAttempts: 1 } });

/** A run may hand a notification over twice, as when it continues as new. An outbox that is still open drops the repeat. */
const LINGER_MS = 60_000;
const KEPT_IDS = 200;

/** A stored format: what an outbox hands on when it continues as new. */
interface Stored {
  version: 1;
  /** Of the story. */
  workflowId: string;
  /** Those whose receivers have not been chosen yet. */
  arrived: Notification[];
  knownIds: string[];
  queues: Queue[];
  gates: SharedGate[];
  /** The story has ended, so nothing more will come. */
  isComplete: boolean;
}

export async function outbox(continued?: Stored): Promise<void> {
  const carried = workflowInfo().continuedFromExecutionRunId ? continued : undefined;
  const blank = { workflowId: '', arrived: [], knownIds: [], queues: [], gates: [], isComplete: false };
  const state: Stored = carried ?? { version: 1, ...blank };
  const queues = new Map(state.queues.map((queue) => [queue.receiver, queue]));
  const queueOf = (receiver: string): Queue => queues.get(receiver) ?? emptyQueue(receiver);
  /** The receivers that are being sent to. */
  const busy = new Set<string>();
  let shown = '[]';

  setHandler(defineSignal<[Notification[]]>(OUTBOX_SIGNAL), (notifications) => {
    const fresh = notifications.filter(({ id }) => !state.knownIds.includes(id));
    state.arrived.push(...fresh);
    state.knownIds = [...state.knownIds, ...fresh.map(({ id }) => id)].slice(-KEPT_IDS);
  });
  setHandler(
    defineQuery<boolean>(OUTBOX_QUERY),
    () => state.arrived.length > 0 || [...queues.values()].some(({ notifications }) => notifications.length > 0),
  );

  async function sortArrivals(): Promise<void> {
    for (let next = state.arrived[0]; next; next = state.arrived[0]) {
      state.workflowId = next.story.workflowId;
      state.isComplete ||= next.outcome !== undefined;
      await queueUp(withNews(state.gates, next, Date.now()));
      state.arrived.shift();
    }
    await queueUp(settled(state.gates, Date.now()));
  }

  async function queueUp({ gates, passed }: Passed): Promise<void> {
    state.gates = gates;
    for (const notification of passed)
      for (const receiver of await chooseReceivers({ event: notification.event, story: notification.story }))
        queues.set(receiver, withAdded(queueOf(receiver), notification, Date.now()));
  }

  async function sendInOrder(receiver: string): Promise<void> {
    for (const notification of queueOf(receiver).notifications) {
      if (!queueOf(receiver).notifications.includes(notification)) continue;
      const refusal = await attempt(receiver, notification);
      const queue = queueOf(receiver);
      queues.set(receiver, refusal ? withRefusal(queue, refusal, Date.now()) : withDelivered(queue, notification));
      if (refusal && !letsLaterOnesPass(refusal)) return;
    }
  }

  function showFailing(): void {
    const deliveries: Deliveries = { version: 1, workflowId: state.workflowId, failing: failingIn(queues.values()) };
    const failing = JSON.stringify(deliveries.failing);
    if (failing !== shown) upsertMemo({ [DELIVERIES_KEY]: deliveries });
    shown = failing;
  }

  // The memo of a run that continues another may still name a failure that is over.
  if (carried) shown = '';
  for (;;) {
    await sortArrivals();
    showFailing();
    if (isHistoryLong()) {
      await condition(() => busy.size === 0);
      return continueAsNew<typeof outbox>({ ...state, queues: [...queues.values()] });
    }

    const waiting = [...queues.values()].filter((queue) => queue.notifications.length > 0 && !busy.has(queue.receiver));
    for (const { receiver } of waiting.filter(({ dueAt }) => dueAt <= Date.now())) {
      busy.add(receiver);
      void sendInOrder(receiver).then(() => busy.delete(receiver));
    }

    const sending = busy.size;
    const hasNews = (): boolean => state.arrived.length > 0 || busy.size < sending;
    const delays = waiting.map(({ dueAt }) => dueAt - Date.now()).filter((delay) => delay > 0);
    for (const { settlesAt } of state.gates) if (settlesAt) delays.push(Math.max(1, settlesAt - Date.now()));
    if (delays.length > 0) await condition(hasNews, Math.min(...delays));
    else if (sending > 0) await condition(hasNews);
    else {
      // A later outbox would not know that people have been told of a gate.
      if (!state.isComplete) await condition(hasNews, state.gates.length > 0 ? GIVE_UP_AFTER_MS : LINGER_MS);
      if (!hasNews()) return failIfLost([...queues.values()]);
    }
  }
}

async function attempt(receiver: string, notification: Notification): Promise<Refusal | undefined> {
  try {
    return (await deliver({ receiver, notification })).refusal;
  } catch (thrown) {
    if (!(thrown instanceof ActivityFailure)) throw thrown;
    return { why: 'may not have been reached, because the worker did not finish the attempt' };
  }
}

/** So that Temporal's CLI and UI show the loss, and `doctor` finds it. */
function failIfLost(queues: Queue[]): void {
  const losses = failingIn(queues).map(
    ({ receiver, why, lost }) => `Gave up ${count(lost, 'notification')} for receiver ${receiver}, which ${why}.`,
  );
  if (losses.length === 0) return;
  const failure = ApplicationFailure.nonRetryable(losses.join(' '), 'NotDelivered');
  // It is no fault in the code.
  failure.stack = '';
  throw failure;
}
