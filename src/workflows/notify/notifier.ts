import { ActivityFailure, CancellationScope, condition, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { NotifyActivities } from '../../activities/notify/index.js';
import { warning } from '../../model/findings.js';
import { isObject, valueAt } from '../../model/json.js';
import { type NamedRun, type Notification, STORY_KEY, type Story } from '../../model/notifications.js';
import type { Outcome } from '../../model/outcomes.js';
import { clusterOf } from '../../model/workflow-contract.js';
import {
  abridged,
  endingOf,
  type Draft,
  draftsIn,
  planOf,
  type Seen,
  type Told,
} from '../../planning/notifications/events.js';
import { originOf } from '../../planning/standing.js';
import type { Gates } from '../shared/gates.js';
import type { Journal } from '../shared/journal.js';
import { readSender } from '../shared/sender.js';
import type { Steering } from '../shared/steering.js';

/** It talks only to Temporal, and gives up soon, since the end of a run waits for it. */
const { postNotifications } = proxyActivities<NotifyActivities>({
  startToCloseTimeout: '5s',
  retry: { initialInterval: '100ms', maximumInterval: '1s', maximumAttempts: 8 },
  summary: 'hand notifications to the outbox',
});

/** A run that learns only now that there are receivers tells what has just happened, and nothing older. */
const STILL_NEWS_MS = 60_000;
/** A stage's start and end are part of its pipeline's or release's. */
const FROM_A_STAGE: readonly Draft['event'][] = ['gate-waiting', 'approved', 'held'];

/** A stored format. */
export interface NotifierState {
  /** A worker has said that it has receivers. Until then the run adds nothing to its history for them. */
  notifies: boolean;
  told: Told;
  /** Those that the outbox is not known to have. */
  notifications: Notification[];
  origin: Pick<Story, 'actor' | 'reason' | 'namespaces'>;
  /** Of a pipeline, whose stages say what they will do only until they start. */
  plan?: Draft['change'];
  /** Of a stage. */
  story?: Story;
}

interface Needs {
  journal: Journal;
  steering: Steering;
  gates: Gates;
}

/** Notices a run's events, and hands them to the outbox beside the run's own work. No decision reads it. */
export class Notifier {
  readonly #run: Needs;
  readonly #state: NotifierState;
  readonly #isDryRun: boolean;
  readonly #posting: Promise<void>;
  #namespaces: () => (string | undefined)[] = () => [];
  #heard = { news: false, wait: false, plan: false };
  #count = 0;
  #isEnding = false;

  /** `carried` is what the run before has handed on, which has no `notifier` if release 0.1.0 made it. */
  constructor(run: Needs, input: unknown, carried?: { notifier?: NotifierState }) {
    this.#run = run;
    this.#isDryRun = valueAt(input, ['dryRun']) === true;
    this.#state = carried?.notifier ?? startingState(input, carried !== undefined);
    run.journal.listen((news) => {
      if ('type' in news && news.type === 'planned') {
        this.#heard.plan = true;
        this.#state.plan = planOf(run.journal.status());
      }
      // A run that continues another shows no hold until it has taken up that one's wait.
      this.#heard.news = this.#heard.wait ||= 'waitingFor' in news;
      // A hold may end and begin again between two looks.
      const { told } = this.#state;
      if ('held' in news && !news.held && told.failedStages?.length === 0) told.failedStages = undefined;
    });
    void CancellationScope.nonCancellable(() => this.#noticeEach());
    this.#posting = CancellationScope.nonCancellable(() => this.#postEach());
  }

  get isOn(): boolean {
    return this.#state.notifies;
  }

  /** Every activity's result says whether its worker has receivers. The history has that, so a replay needs no patch. */
  sawResult(result: unknown): void {
    if (this.isOn || valueAt(result, ['notifies']) !== true) return;
    this.#forgetOldNews();
    this.#state.notifies = true;
  }

  /** For a pipeline or a release, whose plan says where its stages act. */
  actsIn(namespaces: () => (string | undefined)[]): void {
    this.#namespaces = namespaces;
  }

  memoForStage(): Record<string, Story> {
    const { type, change } = this.#run.journal.status();
    const release = this.isOn && type === 'release' && change && { ...this.#thisRun(), change: abridged(change) };
    return { [STORY_KEY]: { ...this.#story(), notifies: this.isOn, ...(release && { release }) } };
  }

  save(): NotifierState {
    this.#notice();
    return this.#state;
  }

  /** Returns when the outbox has every notification. It does not wait for any receiver. */
  async end(outcome: Outcome, message: string): Promise<void> {
    const { told } = this.#state;
    // What the run waited for is over. Only an approval, or the start of a run that did its work at once, can be left.
    const isQuiet = !told.started && (outcome === 'refused' || outcome === 'unchanged');
    if (!isQuiet) this.#notice();
    this.#add(endingOf(this.#seen(), this.#state.told, outcome, message));
    this.#isEnding = true;
    await this.#posting;
  }

  /** A condition is met only once the workflow has nothing left to do, so each look sees a settled state. */
  async #noticeEach(): Promise<void> {
    for (;;) {
      await condition(() => this.#heard.news);
      if (this.#isEnding) return;
      this.#notice();
    }
  }

  #notice(): void {
    if (!this.#heard.news) return;
    this.#heard.news = false;
    const { drafts, told } = draftsIn(this.#seen(), this.#state.told);
    this.#state.told = told;
    this.#add(drafts);
  }

  #add(drafts: Draft[]): void {
    const { journal, steering } = this.#run;
    if (drafts.length === 0 || this.#isDryRun || journal.status().dryRun || steering.leader) return;
    if (!this.isOn) this.#forgetOldNews();
    const stage = this.#state.story && this.#thisRun();
    for (const draft of drafts) {
      if (stage && !FROM_A_STAGE.includes(draft.event)) continue;
      const [id, at] = [`${workflowInfo().runId}-${++this.#count}`, new Date().toISOString()];
      this.#state.notifications.push({ version: 1, id, at, story: this.#story(), stage, ...draft });
    }
  }

  #forgetOldNews(): void {
    const state = this.#state;
    state.notifications = state.notifications.filter(({ at }) => Date.now() - Date.parse(at) < STILL_NEWS_MS);
  }

  /** One activity at a time, so that the outbox gets them in order. */
  async #postEach(): Promise<void> {
    const state = this.#state;
    for (;;) {
      await condition(() => this.#isEnding || (this.isOn && state.notifications.length > 0));
      const [notifications, isLastTry] = [[...state.notifications], this.#isEnding];
      if (notifications.length === 0) return;
      try {
        await postNotifications({ notifications });
        state.notifications.splice(0, notifications.length);
      } catch (thrown) {
        if (!(thrown instanceof ActivityFailure)) throw thrown;
        if (isLastTry) return this.#run.journal.find(NOT_POSTED);
        await condition(() => this.#isEnding, '1m');
      }
    }
  }

  #seen(): Seen {
    const { journal, gates } = this.#run;
    return { ...journal.status(), gates: gates.save(), isPlanned: this.#heard.plan, stagePlan: this.#state.plan };
  }

  #thisRun(): NamedRun {
    const { workflowId, runId, taskQueue } = workflowInfo();
    const { type, namespace, target } = this.#run.journal.status();
    return { workflowId, runId, type, cluster: clusterOf(taskQueue), namespace, target };
  }

  #story(): Story {
    const { story, origin } = this.#state;
    if (story) return story;
    const run = this.#thisRun();
    const planned = this.#namespaces().filter((name) => name !== undefined);
    // A pipeline's own namespace is only a default for its stages.
    const own = run.type === 'pipeline' && planned.length > 0 ? planned : [run.namespace ?? [], planned].flat();
    const namespaces = [...new Set([...own, ...origin.namespaces])];
    const firstRunId = workflowInfo().firstExecutionRunId;
    return { version: 1, ...run, firstRunId, ...origin, namespaces, notifies: true };
  }
}

const NOT_POSTED = warning(
  'NotDelivered',
  'Temporal would not start the outbox, so the last notifications of this run were not sent.',
  "The worker's log has the reason. The worker needs the right to start and signal workflows.",
);

function startingState(input: unknown, hasStarted: boolean): NotifierState {
  const { parent, memo } = workflowInfo();
  // Anyone can give a memo. It counts only where Temporal says that this run has a parent.
  const given = parent && memo?.[STORY_KEY];
  const story = isObject(given) && given.version === 1 ? (given as unknown as Story) : undefined;
  const reason = isObject(input) ? (readSender(input).reason ?? null) : null;
  return {
    notifies: story?.notifies ?? false,
    told: { started: hasStarted, names: [] },
    notifications: [],
    origin: { ...originOf(input), reason },
    story,
  };
}
