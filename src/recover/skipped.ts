import { EXTENSIONS } from '../activities/extensions.js';
import type { LockRecord } from '../lock/lease.js';
import { type Finding, warning } from '../model/findings.js';
import type { Direction } from '../model/plan.js';

/** What the workflow would have done, and `recover` does not. */
export function skippedIn(record: LockRecord, direction: Direction): Finding[] {
  if (record.ending) return [];
  const forward = direction === 'forward' ? [...skippedHooks(record), ...skippedGates(record)] : [];
  return [...forward, ...EXTENSIONS.flatMap((extension) => extension.skippedByRecover?.(record) ?? [])];
}

/** The lock does not hold a hook's command, which may hold secrets. */
function skippedHooks(record: LockRecord): Finding[] {
  const phases = Object.keys(record.hooks).filter((phase) => phase !== 'pre');
  if (phases.length === 0) return [];
  return [
    warning(
      'HookFailed',
      `recover runs no hooks, so the ${phases.join(' and ')} hook may not have run.`,
      'Check, and run it by hand.',
    ),
  ];
}

function skippedGates(record: LockRecord): Finding[] {
  const names = record.stages.flatMap((step) => ('name' in step ? [`${step.kind} ${step.name}`] : []));
  if (names.length === 0) return [];
  return [warning('SettingOverridden', `recover does not wait for ${names.join(' or ')}.`)];
}
