import { condition, upsertMemo, workflowInfo } from '@temporalio/workflow';
import { STANDING_KEY, type Standing } from '../../model/open-run.js';
import { isOnlyStarting, originOf, standingOf } from '../../planning/standing.js';
import type { Gates } from './gates.js';
import type { Journal } from './journal.js';
import { postsStanding } from './patches.js';

/** Keeps the memo's field `rollwardStanding` current, so that `rollward list` needs neither a worker nor a history. */
export class StandingPoster {
  #posted: Standing | undefined;
  #hasNews = false;
  #stopped = false;

  constructor(input: unknown, journal: Journal, gates: Gates, carried: Standing | undefined) {
    this.#posted = carried;
    const origin = carried ?? originOf(input);
    // Until a run says what it does, it is only reading its input, or taking up the wait of the run before it.
    let isUnderWay = false;
    journal.listen((news) => {
      this.#hasNews = isUnderWay ||= 'waitingFor' in news;
    });
    void this.#postEach(() => {
      const seen = { ...journal.status(), progress: journal.progress(), gates: gates.save().waiting };
      return standingOf(origin, seen, new Date().toISOString(), this.#posted);
    });
  }

  save(): Standing | undefined {
    return this.#posted;
  }

  stop(): void {
    this.#stopped = true;
  }

  /** A condition is met only once the workflow has nothing left to do, so several pieces of news cost one event. */
  async #postEach(current: () => Standing): Promise<void> {
    // A run that continues another posts once in any case, for its own memo.
    for (let written: string | undefined; ; ) {
      await condition(() => this.#hasNews);
      if (this.#stopped) return;
      this.#hasNews = false;
      const now = current();
      // Each post is a write to Temporal's index, and a release starts all its stages at once.
      if (!this.#posted && workflowInfo().parent && isOnlyStarting(now)) continue;
      const standing = JSON.stringify(now);
      if (standing === written) continue;
      written = standing;
      // A copy, since the gates go on changing their own objects.
      this.#posted = JSON.parse(standing) as Standing;
      if (postsStanding()) upsertMemo({ [STANDING_KEY]: this.#posted });
    }
  }
}
