// Which part of a release an object is.
import { membersOf } from '../draw.js';
import type { Entry } from './ledger.js';
import { replay } from './replay.js';
import type { Story } from './story.js';

export const nameOf = ({ kind, metadata }: any) => `${kind} ${metadata.name}`;
export const isIn = (revision: any[], object: any) => revision.some((each) => nameOf(each) === nameOf(object));
export const appOf = ({ metadata, spec }: any): string | undefined =>
  (spec?.selector?.matchLabels ?? metadata.labels)?.app;
export const hasFinished = ({ status }: any) => ['Succeeded', 'Failed'].includes(status.phase);

/** Each workload with its own events, and a story in which it is the only one, for the judges of a rollout. */
export function workloadsIn(story: Story, entries: Entry[]) {
  return Object.entries(membersOf(story.draw)).map(([name, member]) => ({
    name,
    ...member,
    story: { ...story, draw: { ...story.draw, ...member } },
    frames: replay(entries.filter(({ object }) => appOf(object) === name)),
  }));
}

/** By uid, what ConfigMap `settings` had when each pod that reads it was first seen running. */
export function modesAtStart(entries: Entry[]) {
  const modes = new Map<string, string | undefined>();
  let mode: string | undefined;
  for (const { object } of entries) {
    if (nameOf(object) === 'ConfigMap settings') mode = object.data.mode;
    const runs = object.kind === 'Pod' && appOf(object) === 'reader' && object.status.phase === 'Running';
    if (runs && !modes.has(object.metadata.uid)) modes.set(object.metadata.uid, mode);
  }
  return modes;
}
