import { error } from '../../model/findings.js';
import { askWorker, decide } from './shared/decide.js';
import type { Output } from '../views/output.js';
import { changeLines } from '../views/plan.js';
import type { SteerOptions } from './steer.js';

export async function approve(
  options: SteerOptions & { step?: string; all?: boolean },
  output: Output,
  ref: string,
): Promise<number> {
  const asked = await askWorker(options, output, ref);
  const { change, gates } = asked.before;
  if (change) output.say(...changeLines(change));
  const step = options.step ?? (gates?.length === 1 ? gates[0] : undefined);
  for (const { name, cluster, gate, message } of asked.before.stages ?? [])
    if (gate !== undefined && gate === step) output.say(`Stage ${name} on ${cluster}: ${message}`);
  return decide(asked, 'approve', { step, all: options.all }, (message, { gate }) =>
    error(
      'ApprovalRefused',
      message,
      gate ? `To open that one, pass --step ${gate.name}.` : 'Approve a gate when it is waiting.',
    ),
  );
}
