import { setTimeout as sleep } from 'node:timers/promises';
import type { Crew } from './crew.js';
import type { Draw } from './draw.js';
import { Faults, type Hit } from './faults.js';
import type { Lab } from './lab.js';
import { judgeCourse, judgeEnd } from './referee/index.js';
import type { Entry } from './referee/ledger.js';
import { hasEnded, type Story, type Violation, workflowsOf } from './referee/story.js';
import { Stage } from './stage.js';

export interface Report {
  story: Story;
  entries: Entry[];
  startedAt: number;
  endedAt: number;
  hits: Hit[];
  violations: Violation[];
}

/** Time for a deadline each way, and less than the five minutes for which etcd keeps what the ledger may need. */
const LONGEST_RUN_MS = 200_000;
/** For a worker that has just woken to do its worst. */
const AFTERMATH_MS = 700;
/** For Kubernetes to replace a pod that was deleted at the last moment. Its controllers back off for up to 30 s. */
const SETTLING_MS = 40_000;

export async function runOnce(lab: Lab, crew: Crew, draw: Draw, { settlingMs = SETTLING_MS } = {}): Promise<Report> {
  const stage = new Stage(lab, crew, draw);
  const faults = new Faults(lab, crew, stage);
  const { story, ledger } = stage;
  try {
    await stage.setUp();
    crew.interceptors.set(stage.namespace, faults.intercept);
    const startedAt = Date.now();
    await stage.start(draw.image);
    faults.begin();
    while (!hasEnded(story) && Date.now() - startedAt < LONGEST_RUN_MS) await sleep(100);
    const endedAt = Date.now();
    const hung: Violation[] = [];
    for (const attempt of workflowsOf(story).filter(({ result }) => !result)) {
      const doing = (await stage.status(attempt))?.message ?? 'It does not answer.';
      const events = await stage.lastEvents(attempt);
      hung.push({
        promise: 2,
        message: `Rollout ${attempt.id} has not ended in ${LONGEST_RUN_MS / 1000} s. ${doing}${events}`,
      });
    }
    for (const log of crew.hands.flatMap((hand) => hand.crash() ?? []))
      throw new Error(`A worker has crashed:\n${log}`);
    await faults.end();
    if (stage.failure) throw stage.failure;
    await lab.calm();

    for (const deadline = Date.now() + settlingMs; ; ) {
      await sleep(AFTERMATH_MS);
      const entries = await ledger.entries();
      const lasting = [...hung, ...judgeCourse(story, entries)];
      const violations = [...lasting, ...(hung.length > 0 ? [] : judgeEnd(story, entries))];
      if (violations.length === 0 || lasting.length > 0 || Date.now() > deadline)
        return { story, entries, startedAt, endedAt, hits: faults.hits, violations };
    }
  } finally {
    crew.interceptors.delete(stage.namespace);
    await stage.close();
  }
}
