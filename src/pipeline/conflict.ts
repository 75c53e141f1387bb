import { error, type Finding } from '../model/findings.js';

export type Stance = 'held' | 'children-held' | 'ending' | 'working';

/** An open pipeline that has the name of a new one, or writes one of its objects. */
export interface Conflict {
  workflowId: string;
  namespace: string;
  sameName: boolean;
  /** `unknown`: it runs on another Temporal server, if at all. */
  stance: Stance | 'unknown';
}

export interface Verdict {
  /** `supersede` it if it is still held, or `replace` it whatever it is doing. */
  action: 'supersede' | 'replace' | 'busy';
  /** For when it has to be waited for, or refused. */
  finding: Finding;
  /** What to wait for: the rival to end (`ended`), to end or be held (`held`), or to lose its reservation (`gone`). */
  until: 'ended' | 'held' | 'gone';
}

export function judgeRival({ workflowId, namespace, sameName, stance }: Conflict, replaces: boolean): Verdict {
  const shares = sameName ? 'has the same name' : 'writes some of the same objects';
  const busy = (state: string, remedy: string): Finding =>
    error('Busy', `Workflow ${workflowId} ${shares}, and ${state}. Its lock is in namespace ${namespace}.`, remedy);
  if (stance === 'unknown') {
    const remedy = 'If that server is gone, set onConflict to replace.';
    return { action: 'busy', finding: busy('was started on another Temporal server', remedy), until: 'gone' };
  }
  if (stance === 'ending') {
    const remedy = 'Try again later, or set onConflict to wait.';
    return { action: 'busy', finding: busy('is ending or being undone', remedy), until: 'ended' };
  }
  const until = sameName ? 'held' : 'ended';
  const state = stance === 'working' ? 'has not ended' : 'is held after a failure';
  const finding = busy(state, 'Try again when it has ended, or set onConflict to wait or replace.');
  if (replaces || (sameName && stance === 'children-held')) return { action: 'replace', finding, until };
  return { action: sameName && stance === 'held' ? 'supersede' : 'busy', finding, until };
}
