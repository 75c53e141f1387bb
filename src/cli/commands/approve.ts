import { decide, readFromWorker } from '../../client/steer.js';
import { error } from '../../model/findings.js';
import type { SteerOptions } from '../options.js';
import type { Output } from '../views/output.js';
import { changeLines } from '../views/plan.js';
import { printDecision } from '../views/status.js';
import { openRun } from './shared/open-run.js';

export async function approve(
  options: SteerOptions & { step?: string; all?: boolean },
  output: Output,
  ref: string,
): Promise<number> {
  const reader = await openRun(options, output, ref);
  const { change, gates, stages = [] } = await readFromWorker(reader, options.cluster);
  if (change) output.say(...changeLines(change));
  const step = options.step ?? (gates?.length === 1 ? gates[0] : undefined);
  for (const { name, cluster, gate, message } of stages)
    if (gate !== undefined && gate === step) output.say(`Stage ${name} on ${cluster}: ${message}`);
  const answer = await decide(reader, 'approve', options, { step, all: options.all });
  const { gate } = answer.status;
  const remedy = gate ? `To open that one, pass --step ${gate.name}.` : 'Approve a gate when it is waiting.';
  return printDecision(output, 'approval', answer, (message) => error('ApprovalRefused', message, remedy));
}
