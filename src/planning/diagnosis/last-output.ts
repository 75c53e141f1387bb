import type { ContainerStatus } from '../../model/kubernetes.js';
import { asText } from '../../model/text.js';

/** What a kubelet has of a container. A log that could not be read is absent. */
export interface LastOutput {
  current?: string;
  previous?: string;
  status?: ContainerStatus;
}

const LONGEST_LINE = 1000;
/** A kubelet sends this as if it were the log, once the runtime has removed the container. */
const REMOVED = /^unable to retrieve container logs for \S+\s*$/;

/** Each part under a heading, and cut to its last `mostCharacters`. */
export function outputLines({ current, previous, status }: LastOutput, mostCharacters: number): string[] {
  const { state, lastState } = status ?? {};
  const parts = {
    // While a container waits to restart, both logs are of the same run.
    'the run before': previous === current ? undefined : previous,
    'the last run': current,
    'termination message': (state?.terminated ?? lastState?.terminated)?.message,
    'postStart hook': state?.waiting?.reason === 'PostStartHookError' ? state.waiting.message : undefined,
  };
  return Object.entries(parts).flatMap(([heading, text = '']) =>
    text.trim() === '' || REMOVED.test(text) ? [] : [`--- ${heading} ---`, ...lastLines(text, mostCharacters)],
  );
}

function lastLines(text: string, mostCharacters: number): string[] {
  const kept: string[] = [];
  let room = mostCharacters;
  for (const raw of text.trimEnd().split(/\r?\n/).reverse()) {
    const line = asText(raw.slice(0, LONGEST_LINE + 1));
    const cut = line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line;
    room -= cut.length + 1;
    if (room < 0) break;
    kept.unshift(cut);
  }
  return kept;
}
