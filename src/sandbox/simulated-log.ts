import type { Pod } from '../model/kubernetes.js';
import { ContainerLog } from './container-log.js';
import { OUTPUT } from './container-run.js';

/** What a simulated container is taken to have printed: a line as it starts, and another if it fails. */
export function simulatedLogs(pod: Pod, container: string): Partial<Record<'current' | 'previous', ContainerLog>> {
  const statuses = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  const { image = '', state, lastState } = statuses.find(({ name }) => name === container) ?? {};
  const logOf = ({ running, terminated }: NonNullable<typeof state> = {}): ContainerLog | undefined => {
    if (!running && !terminated) return undefined;
    const log = new ContainerLog();
    if (terminated?.reason !== 'StartError') log.add(`starting ${image}`);
    if (terminated?.reason === 'Error') log.add(OUTPUT);
    return log;
  };
  // While a container waits to restart, a kubelet gives its last run for both.
  return { current: logOf(state) ?? logOf(lastState), previous: logOf(lastState) };
}
