import { MARK_ANNOTATIONS } from '../../lock/fence.js';
import { type LockRecord, leasesOf } from '../../lock/lease.js';
import { formatTarget } from '../../model/target.js';
import { routerOf } from '../../traffic/index.js';
import { driverFor } from '../../workloads/index.js';
import { DRAINING_LABEL } from '../../traffic/drain/note.js';
import { wayOutOfStandIns } from '../../traffic/drain/stand-ins.js';

/** `kubectl describe` cuts an annotation's lines at 138 characters. */
const WIDTH = 120;

/** How to free a workload that no worker will come back to. It has only names that the API server has validated. */
export function wayOutOf(record: LockRecord, namespace: string): string {
  const [target] = record.targets;
  const here = `-n ${namespace}`;
  const unmark = MARK_ANNOTATIONS.map((name) => `${name}-`).join(' ');
  return [
    '# Rollward holds this workload. While no worker runs, other changes to it may not roll out. To end that, run',
    `#   rollward recover ${formatTarget(target)} ${here} --finish`,
    '# or the same with --revert. With kubectl alone, which drops every gate and bound of the rollout:',
    ...[
      `kubectl delete lease ${leasesOf(record).join(' ')} ${here} --ignore-not-found`,
      ...(routerOf(record)?.wayOut(record, namespace) ?? []),
      ...wayOutOfStandIns(record, namespace),
      ...driverFor(target).wayOut(record.state, namespace),
      ...(record.resolution.drain ? [`kubectl delete pod -l ${DRAINING_LABEL}=${record.id} ${here}`] : []),
      ...record.targets.map((locked) => `kubectl annotate ${formatTarget(locked)} ${here} ${unmark}`),
    ].map(fold),
  ].join('\n');
}

/** Breaks a command where a shell reads it the same: after a space with a backslash, and in quoted JSON after a comma. */
function fold(command: string): string {
  const lines = [''];
  for (const piece of command.split(/(?<=[ ,])/)) {
    const line = lines.pop() ?? '';
    if (line.length + piece.length <= WIDTH) lines.push(line + piece);
    else lines.push(line.endsWith(' ') ? `${line}\\` : line, piece);
  }
  return lines.join('\n');
}
