import type { TimedRequest } from '../../activities/index.js';
import type { Reports } from '../../model/extensions.js';
import type { Run } from '../shared/run.js';
import type { Extensions, FencedCall } from './parts.js';

interface Attachment extends Pick<Run, 'journal' | 'steering'> {
  request: TimedRequest;
  call: FencedCall;
  /** What the extensions' own pre-flight has found. */
  reports: Reports;
}

/** The workflow's half of an extension. `workflows/extensions.ts` lists them. */
export interface Extension {
  /** `fromParent` is the workflow's third argument. */
  amendInput?(input: unknown, fromParent: unknown): unknown;
  amendRequest?(request: TimedRequest, fromParent: unknown): TimedRequest;
  /** Names a larger change that this rollout is part of. Its gates then ask for an approval of that. */
  changeToApprove?(request: TimedRequest): string | undefined;
  /** Returns what the extension adds to this rollout, which is nothing if the request is not one of its own. */
  attach(rollout: Attachment): Partial<Extensions>;
}

/** Calls the extensions in their order. */
export function combine(attached: Partial<Extensions>[]): Extensions {
  const inTurn = async <T>(act: (extension: Partial<Extensions>) => Promise<T> | undefined): Promise<T | undefined> => {
    let answer: T | undefined;
    for (const extension of attached) answer = (await act(extension)) ?? answer;
    return answer;
  };
  return {
    prepare: () => inTurn((extension) => extension.prepare?.()),
    verify: (direction) => inTurn((extension) => extension.verify?.(direction)),
    onVerifying: () => inTurn((extension) => extension.onVerifying?.()),
    beforeRollback: (cause) => inTurn((extension) => extension.beforeRollback?.(cause)),
  };
}
