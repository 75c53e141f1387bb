import { type Notice as KeyedNotice, recordEvent } from '../../kubernetes/events.js';
import type { OpenSession } from './session.js';

export type Notice = Omit<KeyedNotice, 'key'>;

/** Records an Event on each locked workload, where `kubectl describe` shows it. */
export async function announce({ fence, record }: OpenSession, notice: Notice | undefined): Promise<void> {
  if (!notice) return;
  for (const { kind, name } of record.targets) {
    const workload = await fence.live.get(kind, name);
    if (workload) await recordEvent(fence.api, workload, { ...notice, key: `${record.id}/${record.epoch}` });
  }
}
