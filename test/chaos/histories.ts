import { replay } from '../support/replay.js';
import type { Lab } from './lab.js';

/** A history that does not replay shows only if its rollout changes worker afterwards, so each is tried. */
export async function replayHistories({ client }: Lab) {
  const histories: { workflowId: string; history: unknown }[] = [];
  for await (const history of client.workflow.list().intoHistories()) histories.push(history);
  const errors = await replay(histories);
  const faults = errors.flatMap((error, index) => (error ? `${histories[index]!.workflowId}: ${error.message}` : []));
  return { replayed: histories.length, faults };
}
