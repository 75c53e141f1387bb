import { judgeCeiling, judgeFloor } from './bounds.js';
import { judgeContinuity } from './continuity.js';
import { judgeDrains } from './drains.js';
import { judgeClaims, judgePipeline, judgeQueries, judgeTasks } from './features.js';
import { judgeGates } from './gates.js';
import type { Entry } from './ledger.js';
import { judgeLeftovers } from './leftovers.js';
import { judgeEndState, judgeVerdicts } from './outcome.js';
import { judgeReleaseCourse } from './release-course.js';
import { judgeReleaseEnd } from './release-end.js';
import { replay } from './replay.js';
import { judgeBackends, judgeRoutingEnd } from './routes.js';
import type { Story } from './story.js';

/** What no later event can put right. */
export function judgeCourse(story: Story, entries: Entry[]) {
  if (story.revisions) return judgeReleaseCourse(story, entries);
  const frames = replay(entries);
  return [
    judgeFloor,
    judgeCeiling,
    judgeContinuity,
    judgeVerdicts,
    judgeGates,
    judgeBackends,
    judgeDrains,
    judgeClaims,
    judgeQueries,
    judgePipeline,
  ].flatMap((judge) => judge(story, frames));
}

/** What has to hold once Kubernetes has come to rest. */
export function judgeEnd(story: Story, entries: Entry[]) {
  if (story.revisions) return judgeReleaseEnd(story, entries);
  const frames = replay(entries);
  return [
    ...judgeEndState(story, frames),
    ...judgeLeftovers(story, frames),
    ...judgeRoutingEnd(story, frames),
    ...judgeTasks(story, entries),
  ];
}
