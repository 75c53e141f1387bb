import type { Output } from '../views/output.js';
import { start, type StartOptions } from './start.js';

export function undo(options: StartOptions, output: Output, target: string): Promise<number> {
  return start({ ...options, toRevision: options.toRevision ?? '0' }, output, target);
}
